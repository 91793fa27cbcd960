"""Deletes from an LLM's answer what its context does not support."""

from collections.abc import Sequence

from factstream.correct.steps import GrammarJudge
from factstream.language.edits import apply_edits, carry_over
from factstream.language.en.details import without_details
from factstream.language.spans import Span
from factstream.verify.elementcheck import ElementCheck
from factstream_schemas import Citation, Edit, Label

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
            if outcome.finding.label is Label.SUPPORTED:
                return edits, outcome.finding.citations
    return None
