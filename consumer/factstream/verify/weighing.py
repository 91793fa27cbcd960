"""Weighs what a model read in each premise into one finding, erring on the side of not knowing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from factstream.language.en.quantities import has_other_value
from factstream.language.en.references import has_unnamed_subject
from factstream.verify.premises import Premise, joined_text
from factstream.verify.relations import may_be_another_occasion
from factstream.verify.staleness import is_stale
from factstream.verify.steps import Finding, Inquiry
from factstream.verify.subject import is_same_subject, is_titled_after_subject
from factstream_schemas import Citation, Label

_MIN_ENTAILMENT = 0.5
_MIN_CONTRADICTION = 0.25
# A false claim shares few words with the truth, so a page on its very subject may score lower.
_MIN_RELEVANCE, _MIN_RELEVANCE_OF_OWN_PAGE = 0.0, -2.0
# A contradiction from a passage so much less relevant than the support is about something else.
_MAX_CONFLICT_GAP = 3.0
_MIN_CONFLICT_CONFIDENCE = 0.8
# A true contradiction holds both ways round, and in a passage that is really about the claim.
_CONVERSE_WEIGHT, _RELEVANCE_WEIGHT = 0.25, 0.25
_TYPICAL_RELEVANCE, _FULL_RELEVANCE = 5.0, 8.0
# Slope and offset that turn the model's overconfident log-odds into measured ones.
_SUPPORT_CALIBRATION = (0.35, 0.7)
_REFUTATION_CALIBRATION = (0.5, 0.9)


@dataclass(frozen=True)
class Reading:
    """What a model made of one premise, or of several read together."""

    premises: tuple[Premise, ...]
    entailment: float
    contradiction: float

    def citations(self) -> tuple[Citation, ...]:
        return tuple(citation for premise in self.premises for citation in premise.citations())


@dataclass(frozen=True)
class Objection:
    """A premise that contradicts the claim, and how far the claim contradicts it in turn."""

    reading: Reading
    converse: float

    @property
    def premise(self) -> Premise:
        return self.reading.premises[0]


def supports(statement: str, reading: Reading) -> bool:
    return reading.entailment >= _MIN_ENTAILMENT and could_support(statement, reading.premises)


def could_support(statement: str, premises: Sequence[Premise]) -> bool:
    # Any passage about any "he" would support "He was born in 1950".
    own_context = all(premise.hit.origin == "context" for premise in premises)
    named = own_context or not has_unnamed_subject(statement)
    return named and not has_other_value(joined_text(premises), statement)


def objects(statement: str, reading: Reading) -> bool:
    [premise] = reading.premises
    return reading.contradiction >= _MIN_CONTRADICTION and _could_object(statement, premise)


def could_matter(inquiry: Inquiry, premise: Premise, readings: Sequence[Reading]) -> bool:
    """Tell whether any reading of the premise could change the label that these would give."""
    statement = inquiry.statement
    support = [r for r in readings if supports(statement, r) and _is_current(inquiry, r)]
    if support:
        return _is_comparable(premise, support[0]) and _could_object(statement, premise)
    return could_support(statement, [premise]) or _could_object(statement, premise)


def vet(inquiry: Inquiry, label: Label, cited: tuple[Premise, ...], certainty: float) -> Finding:
    """Hold a label that a model gave outright to the guards that weighed ones pass.

    `not_enough_info` with premises is a conflict between them. `certainty` is the model's own,
    which nothing has calibrated, so it can stop a refutation but is no confidence.
    """
    reading = Reading(cited, float(label is Label.SUPPORTED), float(label is Label.REFUTED))
    if not cited:
        return _undecided("no_evidence")
    if label is Label.NOT_ENOUGH_INFO:
        return _undecided("conflicting_evidence", reading)
    if not _is_current(inquiry, reading):
        return _undecided("stale_evidence", reading)
    if label is Label.SUPPORTED and not supports(inquiry.statement, reading):
        return _undecided("no_evidence")
    if label is Label.REFUTED and (
        certainty < inquiry.min_refutation_confidence
        or not any(_can_refute(inquiry.statement, premise) for premise in cited)
    ):
        return _undecided("weak_contradiction", reading)
    return Finding(label, citations=reading.citations())


def weigh(
    inquiry: Inquiry,
    readings: Sequence[Reading],
    objections: Sequence[Objection],
    joint: Reading | None,
) -> Finding:
    """`joint` is the premises read together: what one seems to deny, another may explain."""
    is_current = partial(_is_current, inquiry)
    supporting = [r for r in readings if supports(inquiry.statement, r)]
    if joint and not any(map(is_current, supporting)) and supports(inquiry.statement, joint):
        supporting.append(joint)
    current = [objection for objection in objections if is_current(objection.reading)]
    if support := max(filter(is_current, supporting), key=lambda r: r.entailment, default=None):
        return _supported_unless_disputed(support, current, joint)
    joint = joint if joint and is_current(joint) else None
    if best := max(current, key=lambda objection: _confidence(objection, joint), default=None):
        confidence = _confidence(best, joint)
        explained = joint is not None and joint.contradiction < _MIN_CONTRADICTION
        if confidence >= inquiry.min_refutation_confidence and not explained:
            return Finding(Label.REFUTED, None, confidence, best.reading.citations())
        return _undecided("weak_contradiction", best.reading)
    if outdated := [objection.reading for objection in objections] + supporting:
        return _undecided("stale_evidence", outdated[0])
    return _undecided("no_evidence")


def _could_object(statement: str, premise: Premise) -> bool:
    own_page = is_titled_after_subject(statement, premise)
    least = _MIN_RELEVANCE_OF_OWN_PAGE if own_page else _MIN_RELEVANCE
    return premise.relevance >= least and _can_refute(statement, premise)


def _is_comparable(premise: Premise, support: Reading) -> bool:
    relevance = min(max(other.relevance for other in support.premises), _FULL_RELEVANCE)
    return premise.relevance >= relevance - _MAX_CONFLICT_GAP


def _can_refute(statement: str, premise: Premise) -> bool:
    same_occasion = not may_be_another_occasion(statement, premise.body)
    return same_occasion and is_same_subject(statement, premise)


def _is_current(inquiry: Inquiry, reading: Reading) -> bool:
    dates = (premise.hit.date for premise in reading.premises)
    return not any(is_stale(inquiry.statement, inquiry.made_at, date) for date in dates)


def _supported_unless_disputed(
    support: Reading, objections: Sequence[Objection], joint: Reading | None
) -> Finding:
    sources = {premise.hit.url or premise.hit.id for premise in support.premises}
    for objection in objections:
        # Reading two sources together would only pick one of them; one source may explain itself.
        explains = (objection.premise.hit.url or objection.premise.hit.id) in sources
        confidence = _confidence(objection, joint if explains else None)
        if _is_comparable(objection.premise, support) and confidence >= _MIN_CONFLICT_CONFIDENCE:
            return _undecided("conflicting_evidence", support, objection.reading)
    confidence = _calibrated(_log_odds(support.entailment), *_SUPPORT_CALIBRATION)
    return Finding(Label.SUPPORTED, None, confidence, support.citations())


def _undecided(reason: str, *readings: Reading) -> Finding:
    citations = tuple(citation for reading in readings for citation in reading.citations())
    return Finding(Label.NOT_ENOUGH_INFO, reason, citations=citations)


def _confidence(objection: Objection, joint: Reading | None) -> float:
    forward = _log_odds(objection.reading.contradiction)
    if joint:
        forward = (forward + _log_odds(joint.contradiction)) / 2
    relevance = min(objection.premise.relevance, _FULL_RELEVANCE) - _TYPICAL_RELEVANCE
    score = (1 - _CONVERSE_WEIGHT) * forward + _CONVERSE_WEIGHT * _log_odds(objection.converse)
    return _calibrated(score + _RELEVANCE_WEIGHT * relevance, *_REFUTATION_CALIBRATION)


def _log_odds(probability: float) -> float:
    probability = min(max(probability, 1e-4), 1 - 1e-4)
    return math.log(probability / (1 - probability))


def _calibrated(log_odds: float, slope: float, offset: float) -> float:
    return round(1 / (1 + math.exp(-slope * log_odds - offset)), 3)
