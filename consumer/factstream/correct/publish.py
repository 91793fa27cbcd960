"""Turns M2C+'s winner into edits of a sentence, or withholds it."""

import asyncio
import itertools

from factstream.correct import notes
from factstream.correct.coherence import Coherence
from factstream.correct.m2c import M2C
from factstream.correct.removal import shorten, without_sentences
from factstream.correct.scoring import bears_out
from factstream.correct.search import Objection
from factstream.correct.settings import CorrectSettings
from factstream.correct.steps import CorrectSteps, FillingFailed
from factstream.language.edits import apply_edits, borrowed, carry_over, locate, shifted
from factstream.language.en.casing import in_sentence_case
from factstream.language.en.clauses import closest_clause, split_clauses
from factstream.language.en.questions import is_yes_or_no
from factstream.language.en.words import content_stems, stems, tokenize
from factstream.language.layout import is_field, is_record
from factstream.language.spans import Span
from factstream.runtime.tasks import concurrently
from factstream.verify.conversation import Conversation
from factstream.verify.details import Details
from factstream.verify.elementcheck import ElementCheck
from factstream.verify.faults import cited_stems
from factstream.verify.steps import Finding
from factstream_schemas import (
    Citation,
    Edit,
    Label,
    Message,
    SentenceCorrection,
    SentenceVerdict,
    Verdict,
)

_STILL_CONTRADICTED = 0.5


class Corrector:
    def __init__(self, steps: CorrectSteps, settings: CorrectSettings, check: ElementCheck) -> None:
        self.m2c = M2C(steps, settings, check.evidence)
        self._steps = steps
        self._check = check

    async def correct(self, sentence: SentenceVerdict) -> SentenceCorrection:
        """Only a fix that ElementCheck finds supported, as a whole, is published."""
        correction = SentenceCorrection(
            start=sentence.start, end=sentence.end, text=sentence.text, corrected_text=None
        )
        if _has_no_wording_to_fix(sentence):
            return _withheld(correction, "no_candidate")
        if sentence.label is Label.REFUTED:
            return await self._rewritten(sentence, correction)
        claim = sentence.claim or sentence.text
        at_fault = _at_fault(sentence, claim)
        found = await shorten(claim, at_fault, sentence.text, self._steps.grammar, self._check)
        if found is None:
            return _withheld(correction, "no_candidate")
        return _edited(correction, *found).model_copy(update={"removal": True})

    async def in_message(
        self, message: Message, verdict: Verdict, fixes: list[SentenceCorrection]
    ) -> list[SentenceCorrection]:
        """Withhold the fixes that do not suit the message, and add a note where there is no fix."""
        is_answer = message.prompt is not None or message.evidence is not None
        coherence = Coherence(
            verdict.sentences, is_answer, self._steps.opposition, self._steps.voice
        )
        if (context := self._check.evidence.context) is not None:
            details = Details(context, Conversation.of(message).said)
            fixes = await asyncio.to_thread(lambda: [_held_to(details, fix) for fix in fixes])
        sentences = {sentence.start: sentence for sentence in verdict.sentences}

        async def finished(fix: SentenceCorrection) -> SentenceCorrection:
            sentence = sentences[fix.start]
            if reason := await coherence.objection(fix, fixes):
                fix = _withheld(fix, reason)
            if fix.corrected_text is not None or sentence.label is not Label.REFUTED:
                return fix
            return await self._with_note(fix, sentence, verdict)

        return without_sentences(verdict, await concurrently(map(finished, fixes)))

    async def _rewritten(
        self, sentence: SentenceVerdict, correction: SentenceCorrection
    ) -> SentenceCorrection:
        claim = sentence.claim or sentence.text
        parts = list(map(in_sentence_case, _refuted_clauses(sentence, claim)))
        try:
            rewrites = await concurrently(
                self.m2c.rewrite(part, _objection(sentence, part), borrowed(part, sentence.text))
                for part in parts
            )
        except FillingFailed as failure:
            return _withheld(correction, failure.reason)
        changes = [(part, rewrite.text) for part, rewrite in zip(parts, rewrites, strict=True)]
        voters = min((rewrite.votes for rewrite in rewrites), key=len)
        correction.votes = {name: " ".join(r.votes[name] for r in rewrites) for name in voters}
        if all(before == after for before, after in changes):
            return _withheld(correction, _why_unchanged(sentence, claim))
        claim_edits, edits = _edits(changes, claim), _edits(changes, sentence.text)
        if not claim_edits or not edits:
            return _withheld(correction, "error_outside_sentence")
        fixed = apply_edits(claim, claim_edits)
        [outcome] = await self._check.verify([fixed])
        finding = outcome.finding
        if finding.label is Label.UNCHECKED:
            return _withheld(correction, finding.reason)
        is_borne_out = bears_out(finding, claim, fixed)
        if not is_borne_out or await self._is_still_refuted(claim, fixed, sentence, finding):
            return _withheld(correction, "not_supported")
        return _edited(correction, edits, finding.citations)

    async def _is_still_refuted(
        self, claim: str, fixed: str, sentence: SentenceVerdict, own: Finding
    ) -> bool:
        """Another passage may bear out the new words, and say nothing of a second error."""
        backing = {citation.id for citation in own.citations}
        if any(citation.id in backing for citation in sentence.evidence):
            return False
        quotes = " ".join(f"{c.title}: {c.quote}".removeprefix(": ") for c in sentence.evidence)
        # A fact-check's quote is the false claim itself, which any true fix contradicts.
        pairs = [(quotes, fixed), (quotes, claim)] if quotes else []
        return (
            min(await self._steps.opposition.contradiction(pairs), default=0) >= _STILL_CONTRADICTED
        )

    async def _with_note(
        self, fix: SentenceCorrection, sentence: SentenceVerdict, verdict: Verdict
    ) -> SentenceCorrection:
        documents = [c for c in sentence.evidence if not verdict.fact_check_for(c)]
        claim = in_sentence_case(sentence.claim or sentence.text)
        note = await notes.from_evidence(claim, documents, self._check.evidence, self._steps)
        checks = filter(None, map(verdict.fact_check_for, sentence.evidence))
        return fix.model_copy(
            update={"note": note or next(map(notes.from_fact_check, checks), None)}
        )


def _withheld(correction: SentenceCorrection, reason: str | None) -> SentenceCorrection:
    undone: dict[str, object] = {"corrected_text": None, "edits": [], "evidence": []}
    return correction.model_copy(update={**undone, "reason": reason, "removal": False})


def _held_to(details: Details, fix: SentenceCorrection) -> SentenceCorrection:
    """A right price must not vouch for the invented link or phone number beside it."""
    is_lacking = fix.corrected_text and details.lacking(fix.corrected_text, is_code=False)
    return _withheld(fix, "not_supported") if is_lacking else fix


def _edited(
    correction: SentenceCorrection, edits: list[Edit], citations: tuple[Citation, ...]
) -> SentenceCorrection:
    return correction.model_copy(
        update={
            "corrected_text": apply_edits(correction.text, edits),
            "edits": shifted(edits, correction.start),
            "evidence": list(citations),
        }
    )


def _has_no_wording_to_fix(sentence: SentenceVerdict) -> bool:
    """A few new words cannot turn a refusal or a "Yes" around, and could break JSON."""
    is_refusal = sentence.reason == "answer_in_context"
    return (
        is_refusal
        or is_yes_or_no(sentence.text)
        or is_record(sentence.text)
        or is_field(sentence.text)
    )


def _refuted_clauses(sentence: SentenceVerdict, claim: str) -> list[str]:
    """An element's hypothesis is only a part of what the author wrote, so its clause is masked."""
    refuted = [e.hypothesis for e in sentence.elements if e.label is Label.REFUTED]
    if refuted:
        return list(dict.fromkeys(closest_clause(claim, hypothesis) for hypothesis in refuted))
    clauses = split_clauses(claim) if sentence.route == "element" else []
    return [clause for clause in clauses if _at_fault(sentence, clause)] or [claim]


def _objection(sentence: SentenceVerdict, statement: str) -> Objection:
    return Objection(tuple(_at_fault(sentence, statement)), tuple(sentence.evidence))


def _at_fault(sentence: SentenceVerdict, statement: str) -> list[Span]:
    """Return where a statement made from the sentence has the words that the verdict blames."""
    own = [Span(span.start - sentence.start, span.end - sentence.start) for span in sentence.spans]
    # The whole sentence is marked only where no fewer words could be blamed.
    found = [
        locate(span, sentence.text, statement) for span in own if span != (0, len(sentence.text))
    ]
    return [Span(words[0].start, words[-1].end) for words in found if words]


def _why_unchanged(sentence: SentenceVerdict, claim: str) -> str:
    lacking = content_stems(tokenize(claim)) - cited_stems(sentence.evidence)
    is_elsewhere = lacking and lacking.isdisjoint(stems(sentence.text))
    return "error_outside_sentence" if is_elsewhere else "no_candidate"


def _edits(changes: list[tuple[str, str]], text: str) -> list[Edit] | None:
    """Return None if a change has no place in the text, or if two want the same place."""
    edits: list[Edit] = []
    for before, after in changes:
        carried = carry_over(before, after, text)
        if carried is None:
            return None
        edits += [edit for edit in carried if edit not in edits]
    edits.sort(key=lambda edit: (edit.start, edit.end))
    overlap = any(a.end > b.start for a, b in itertools.pairwise(edits))
    return None if overlap else edits
