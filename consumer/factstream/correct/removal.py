"""Deletes from an LLM's answer what its context does not support."""

from collections.abc import Sequence
from itertools import zip_longest

from factstream.correct.scoring import bears_out
from factstream.correct.steps import GrammarJudge
from factstream.language.edits import apply_edits, carry_over
from factstream.language.en.details import without_details
from factstream.language.en.references import has_unnamed_subject
from factstream.language.layout import is_record
from factstream.language.spans import Span
from factstream.verify.elementcheck import ElementCheck
from factstream_schemas import Citation, Edit, Label, SentenceCorrection, Verdict

_SHORTENINGS_READ = 3
# In nats, against the sentence as it was.
_MAX_FLUENCY_LOSS = 1.5


async def shorten(
    claim: str, at_fault: Sequence[Span], sentence: str, grammar: GrammarJudge, check: ElementCheck
) -> tuple[list[Edit], tuple[Citation, ...]] | None:
    """Return the least deletion that leaves the sentence fluent and supported, with its support."""
    shorter = without_details(claim, at_fault)
    losses = await grammar.fluency_loss([(claim, text) for text in shorter])
    fluent = [text for text, loss in zip(shorter, losses, strict=True) if loss <= _MAX_FLUENCY_LOSS]
    for text in fluent[:_SHORTENINGS_READ]:
        edits = carry_over(claim, text, sentence)
        if edits and apply_edits(sentence, edits).strip():
            [outcome] = await check.verify([text])
            if bears_out(outcome.finding, claim, text):
                return edits, outcome.finding.citations
    return None


def without_sentences(
    verdict: Verdict, fixes: Sequence[SentenceCorrection]
) -> list[SentenceCorrection]:
    """Delete each unsupported sentence of prose that has no fix, unless the answer needs it."""
    sentences, unfixed = verdict.sentences, {f.start for f in fixes if f.corrected_text is None}
    is_left = any(s.label is Label.SUPPORTED for s in sentences) or len(unfixed) < len(fixes)
    needless = {
        sentence.start
        for sentence, following in zip_longest(sentences, sentences[1:])
        if is_left and sentence.start in unfixed and sentence.label is Label.NOT_ENOUGH_INFO
        if sentence.text.endswith((".", "!")) and not is_record(sentence.text)
        if following is None or not has_unnamed_subject(following.text)
    }
    removed = {"corrected_text": "", "reason": None, "removal": True}
    return [
        fix.model_copy(update=removed | {"edits": [_deletion(verdict, fix, needless)]})
        if fix.start in needless
        else fix
        for fix in fixes
    ]


def _deletion(verdict: Verdict, fix: SentenceCorrection, needless: set[int]) -> Edit:
    """A sentence goes with one of its spaces. A line that loses them all goes, bullet and all."""
    text = verdict.text
    first, last = text.rfind("\n", 0, fix.start) + 1, (text + "\n").index("\n", fix.end)
    line = [s for s in verdict.sentences if s.end > first and s.start < last]
    before, after = [s for s in line if s.end <= fix.start], [s for s in line if s.start >= fix.end]
    if any(s.start not in needless for s in before):
        return Edit(start=len(text[: fix.start].rstrip()), end=fix.end, replacement="")
    loses_all = all(s.start in needless for s in line)
    start = first if loses_all and not before else fix.start
    return Edit(
        start=start, end=after[0].start if after else min(last + 1, len(text)), replacement=""
    )
