"""Holds each fix to its message: the author's point must survive, and the whole make sense."""

from collections.abc import Sequence
from dataclasses import dataclass

from factstream.correct.steps import ContradictionJudge, VoiceJudge
from factstream.language.en import changes
from factstream.language.en.references import has_unnamed_subject
from factstream.language.en.words import content_stems, stems, tokenize
from factstream_schemas import Label, SentenceCorrection, SentenceVerdict

_SENTENCES_COMPARED = 3
_MIN_CONTRADICTION = 0.5


@dataclass(frozen=True)
class Coherence:
    sentences: Sequence[SentenceVerdict]
    is_answer: bool
    """An LLM's answer is to be made right. A post is someone's own words."""
    judge: ContradictionJudge
    voice: VoiceJudge

    async def objection(
        self, fix: SentenceCorrection, fixes: Sequence[SentenceCorrection]
    ) -> str | None:
        """Return the reason to withhold the fix, if there is one."""
        if not fix.corrected_text or fix.removal:
            return None
        fixed = {other.start for other in fixes if other.corrected_text is not None}
        # What the evidence bears out cannot be at odds with a fix that it bears out too.
        others = [
            s for s in self.sentences if s.start not in fixed and s.label is not Label.SUPPORTED
        ]
        if changes.turns_around(fix.text, fix.corrected_text) and await self._is_point(fix, others):
            return "contradicts_message" if self.is_answer else "reverses_author"
        return "contradicts_message" if await self._contradicts(fix, others) else None

    async def _is_point(self, fix: SentenceCorrection, others: Sequence[SentenceVerdict]) -> bool:
        """Tell whether other words rest on what the sentence said, and would be left stranded."""
        if self.is_answer:
            is_bare = all(other.start > fix.start for other in others)
        else:
            # No denial is put in anyone's mouth, and no evidence speaks for an unnamed "they".
            [claim] = [s.claim or s.text for s in self.sentences if s.start == fix.start]
            denies = changes.adds_negation(fix.text, fix.corrected_text or "")
            is_bare = not (others or denies or has_unnamed_subject(claim))
        return not is_bare or any(await self.voice.opinionated([fix.text]))

    async def _contradicts(
        self, fix: SentenceCorrection, others: Sequence[SentenceVerdict]
    ) -> bool:
        """Compare it with the sentences that share the most words with it, or else are nearest."""
        words = content_stems(tokenize(f"{fix.text} {fix.corrected_text}"))
        # The NLI model often takes a sentence on another matter for a contradiction.
        related = (s for s in others if words & stems(s.text) or has_unnamed_subject(s.text))
        closest = sorted(
            related, key=lambda s: (-len(words & stems(s.text)), abs(s.start - fix.start))
        )
        for other in closest[:_SENTENCES_COMPARED]:
            [now] = await self.judge.contradiction([(str(fix.corrected_text), other.text)])
            if now >= _MIN_CONTRADICTION:
                [before] = await self.judge.contradiction([(fix.text, other.text)])
                if before < _MIN_CONTRADICTION:
                    return True
        return False
