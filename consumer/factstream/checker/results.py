"""Assembles the records that a Checker returns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from factstream.language.edits import apply_edits
from factstream.language.markup import Sentence
from factstream.records import result_for
from factstream.verify.elementcheck import Outcome
from factstream.verify.faults import spans_at_fault
from factstream.verify.score import message_score
from factstream_schemas import (
    Correction,
    FactCheckMatch,
    Label,
    Message,
    SentenceCorrection,
    SentenceVerdict,
    Source,
    Verdict,
)


@dataclass(frozen=True)
class Assessment:
    """The part of a verdict that another message with the same words can share."""

    sentences: list[SentenceVerdict]
    score: float | None
    fact_checks: list[FactCheckMatch]


def assessment(
    text: str,
    sentences: Sequence[Sentence],
    outcomes: Sequence[Outcome],
    fact_checks: list[FactCheckMatch],
) -> Assessment:
    verdicts = [_sentence_verdict(text, *pair) for pair in zip(sentences, outcomes, strict=True)]
    return Assessment(verdicts, message_score([o.finding for o in outcomes]), fact_checks)


def _sentence_verdict(text: str, sentence: Sentence, outcome: Outcome) -> SentenceVerdict:
    return SentenceVerdict(
        start=sentence.span.start,
        end=sentence.span.end,
        text=sentence.span.of(text),
        claim=outcome.claim,
        label=outcome.finding.label,
        confidence=outcome.finding.confidence,
        reason=outcome.finding.reason,
        spans=spans_at_fault(outcome.finding, outcome.claim, text, sentence.span),
        route=outcome.route,
        elements=outcome.elements,
        refined_claims=outcome.refined_claims,
        evidence=list(outcome.finding.citations),
    )


def verdict(
    message: Message,
    source: Source | None,
    assessed: Assessment,
    provenance: dict[str, Any],
) -> Verdict:
    sentences = assessed.sentences
    counts = Counter(sentence.label for sentence in sentences)
    # Confidence is left out: its last digit depends on what else was in a model's batch.
    outcome = [
        (sentence.start, sentence.end, sentence.label, sentence.reason) for sentence in sentences
    ]
    return result_for(
        Verdict,
        message,
        source,
        [provenance, outcome, *((match.id, match.stance) for match in assessed.fact_checks)],
        text=message.text,
        label=next((label for label in Label if label in counts), Label.NOT_CHECKWORTHY),
        counts={label: counts[label] for label in Label if label in counts},
        sentences=sentences,
        score=assessed.score,
        fact_checks=assessed.fact_checks,
        provenance=provenance,
    )


def correction(
    message: Message, refuted: Verdict, sentences: Sequence[SentenceCorrection]
) -> Correction:
    """The message is corrected only if every refuted sentence is."""
    reason = next((sentence.reason for sentence in sentences if sentence.reason), None)
    edits = [edit for sentence in sentences for edit in sentence.edits]
    notes = dict.fromkeys(sentence.note.describe() for sentence in sentences if sentence.note)
    return result_for(
        Correction,
        message,
        refuted.source,
        [refuted.id, [(sentence.corrected_text, sentence.reason) for sentence in sentences]],
        verdict_id=refuted.id,
        status="withheld" if reason else "corrected",
        reason=reason,
        text=message.text,
        corrected_text=None if reason else apply_edits(message.text, edits),
        sentences=sentences,
        partial_text=apply_edits(message.text, edits) if reason and edits else None,
        note="\n".join(notes) or None,
    )
