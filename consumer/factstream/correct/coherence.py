"""Holds each fix to its message: the author's point must survive, and the whole make sense."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from factstream.correct.steps import ContradictionJudge
from factstream.language.en import changes
from factstream.language.en.references import has_unnamed_subject
from factstream.language.en.words import content_stems, stems, tokenize
from factstream.verify.faults import cited_stems
from factstream_schemas import Label, SentenceCorrection, SentenceVerdict

_VOICE = regex.compile(r"[!?#@]|\p{Extended_Pictographic}")
_OPENER = regex.compile(r"\W*((?:[\w'’]+ ){0,2}[\w'’]+) ?[,:–—] ")
_SENTENCES_COMPARED = 3
_MIN_CONTRADICTION = 0.5


@dataclass(frozen=True)
class Coherence:
    sentences: Sequence[SentenceVerdict]
    is_answer: bool
    """An LLM's answer is to be made right. A post is someone's own words."""
    judge: ContradictionJudge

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
        turns_around = changes.turns_around(fix.text, fix.corrected_text)
        if turns_around and not self.is_answer and _is_authors_point(fix, others):
            return "reverses_author"
        leads_up = _has_lead_in(fix) or any(other.start < fix.start for other in others)
        if (turns_around and leads_up) or await self._contradicts(fix, others):
            return "contradicts_message"
        return None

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


def _is_authors_point(fix: SentenceCorrection, others: Sequence[SentenceVerdict]) -> bool:
    """Only a bare statement of fact is turned around, and no denial is put in anyone's mouth."""
    is_personal = any(
        token.tag.startswith("PRP") and token.lower[:2] != "it" for token in tokenize(fix.text)[:1]
    )
    return (
        bool(others)
        or is_personal
        or _VOICE.search(fix.text) is not None
        or _has_lead_in(fix)
        or changes.adds_negation(fix.text, fix.corrected_text or "")
    )


def _has_lead_in(fix: SentenceCorrection) -> bool:
    """Tell whether it opens like "Yes," or "Good news:", with words that the evidence lacks."""
    opener = _OPENER.match(fix.text)
    cited = cited_stems(fix.evidence)
    return opener is not None and not content_stems(tokenize(opener[1])) & cited
