"""Weighs what a model read in each premise into one finding, erring on the side of not knowing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from factstream.text.quantities import has_other_value
from factstream.verify.premises import Premise, joined_text
from factstream.verify.staleness import is_stale
from factstream.verify.steps import Finding, Inquiry
from factstream.verify.subject import is_same_subject
from factstream_schemas import Citation, Label

MIN_ENTAILMENT = 0.5
MIN_CONTRADICTION = 0.9
MIN_REFUTING_RELEVANCE = 0.0


@dataclass(frozen=True)
class Reading:
    """What a model made of one premise, or of several read together."""

    premises: tuple[Premise, ...]
    entailment: float
    contradiction: float

    def citations(self) -> tuple[Citation, ...]:
        return tuple(citation for premise in self.premises for citation in premise.citations())


def weigh(inquiry: Inquiry, readings: Sequence[Reading]) -> Finding:
    supporting = [reading for reading in readings if _supports(inquiry, reading)]
    refuting = [reading for reading in readings if _refutes(inquiry, reading)]
    support = max(_current(inquiry, supporting), key=lambda r: r.entailment, default=None)
    refutation = max(_current(inquiry, refuting), key=lambda r: r.contradiction, default=None)
    if support and refutation:
        citations = support.citations() + refutation.citations()
        return Finding(Label.NOT_ENOUGH_INFO, "conflicting_evidence", citations=citations)
    if support:
        return Finding(Label.SUPPORTED, None, support.entailment, support.citations())
    if refutation:
        return Finding(Label.REFUTED, None, refutation.contradiction, refutation.citations())
    if outdated := refuting + supporting:
        return Finding(Label.NOT_ENOUGH_INFO, "stale_evidence", citations=outdated[0].citations())
    return Finding(Label.NOT_ENOUGH_INFO, "no_evidence")


def _supports(inquiry: Inquiry, reading: Reading) -> bool:
    return reading.entailment >= MIN_ENTAILMENT and not has_other_value(
        joined_text(reading.premises), inquiry.statement
    )


def _refutes(inquiry: Inquiry, reading: Reading) -> bool:
    premise = reading.premises[0]
    return (
        len(reading.premises) == 1
        and reading.contradiction >= MIN_CONTRADICTION
        and premise.relevance >= MIN_REFUTING_RELEVANCE
        and is_same_subject(inquiry.statement, premise)
    )


def _current(inquiry: Inquiry, readings: Sequence[Reading]) -> list[Reading]:
    return [
        reading
        for reading in readings
        if not any(
            is_stale(inquiry.statement, inquiry.made_at, premise.hit.date)
            for premise in reading.premises
        )
    ]
