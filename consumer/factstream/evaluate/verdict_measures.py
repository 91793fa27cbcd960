"""How good the labels are.

A gold sentence is matched with each of ours that covers half of it, or lies half inside it.

- `coverage` is the share of gold claims that were neither skipped nor `unchecked`.
- `recall.LABEL` is the share of claims with this gold label that got it, and `balanced_accuracy` is
  their mean. `not_enough_info` on a true or false claim is a miss, as is any unverified claim.
- `supported_against_rest` is the same with `refuted` and `not_enough_info` as one class. Published
  figures for two-label sets correspond to it.
- `true_called_refuted` (f) is the rate of false accusations. `false_called_supported` and
  `unknown_called_refuted` are the other two grave mistakes.
- `refuted_precision_at_1_percent` is how often `refuted` is right if 1% of claims are false: 0.01 r
  / (0.01 r + 0.99 f), where r is `recall.refuted`.
- `true_20_sentences_flagged` is 1 − (1 − f)²⁰, which assumes that errors are independent.
- `calibration_error` is the gap between `confidence` and accuracy over ten equal bins (ECE).
- `route.ROUTE` is the share of verified sentences on that route, and `model_inputs.STAGE.STEP`
  counts a step's inputs for each message that reached the stage.
- `accepted` and `corrected_has` are the expectations that were met. `false_called_refuted` and
  `innocent_called_refuted` are the refuted shares of cases that accept only `refuted`, and that do
  not accept it. `called_refuted` is that share of unlabelled messages.
- `checkworthy.recall`, `checkworthy.specificity`, `checkworthy.precision` and
  `checkworthy.balanced_accuracy` count a case as kept if any of its sentences is. The shipped
  filter was trained on Claimify, so that set is no fair test of it.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from factstream.evaluate.bootstrap import Bootstrap, Estimate, average, derive
from factstream.evaluate.case_results import CaseResult
from factstream.evaluate.cases import VERIFIED_LABELS, Case, Kind
from factstream.evaluate.judgements import Judgement
from factstream_schemas import Label

PREVALENCE = 0.01
LONG_MESSAGE_SENTENCES = 20
CALIBRATION_BINS = 10


def verdict_measures(judged: Sequence[Judgement], bootstrap: Bootstrap) -> dict[str, Estimate]:
    claims = [item for item in judged if item.gold in VERIFIED_LABELS]

    def called(gold: Label, predicted: Label) -> Estimate:
        return bootstrap.share(
            (c.group, c.predicted == predicted) for c in claims if c.gold == gold
        )

    measures = {"coverage": bootstrap.share((c.group, c.verified) for c in claims)}
    golds = {claim.gold for claim in claims}
    recalls = {label: called(label, label) for label in VERIFIED_LABELS if label in golds}
    if len(recalls) > 1:
        measures["balanced_accuracy"] = average(*recalls.values())
    # A claim that was dropped or unchecked is a miss on either side.
    rest = bootstrap.share(
        (c.group, c.verified and c.predicted != Label.SUPPORTED)
        for c in claims
        if c.gold != Label.SUPPORTED
    )
    measures["supported_against_rest"] = average(called(Label.SUPPORTED, Label.SUPPORTED), rest)
    measures |= {f"recall.{label}": recall for label, recall in recalls.items()}

    accused = called(Label.SUPPORTED, Label.REFUTED)
    caught = called(Label.REFUTED, Label.REFUTED)
    return measures | {
        "true_called_refuted": accused,
        "false_called_supported": called(Label.REFUTED, Label.SUPPORTED),
        "unknown_called_refuted": called(Label.NOT_ENOUGH_INFO, Label.REFUTED),
        "refuted_precision_at_1_percent": derive(
            lambda tpr, fpr: PREVALENCE * tpr / (PREVALENCE * tpr + (1 - PREVALENCE) * fpr),
            caught,
            accused,
        ),
        "true_20_sentences_flagged": derive(
            lambda fpr: 1 - (1 - fpr) ** LONG_MESSAGE_SENTENCES, accused
        ),
        "calibration_error": calibration_error(_forecasts(claims), bootstrap),
    }


def message_measures(results: Sequence[CaseResult], bootstrap: Bootstrap) -> dict[str, Estimate]:
    """Say how often whole messages are refuted, in a set that has no one gold label for each."""

    def refuted(among: Callable[[Case], object]) -> Estimate:
        return bootstrap.share(
            (result.case.group_id, result.verdict.label == Label.REFUTED)
            for result in results
            if result.verdict and among(result.case)
        )

    return {
        "false_called_refuted": refuted(lambda case: case.is_false),
        "innocent_called_refuted": refuted(lambda c: c.accept and Label.REFUTED not in c.accept),
        "called_refuted": refuted(lambda case: case.kind == Kind.UNLABELLED),
    }


class Forecast(NamedTuple):
    group: str
    probability: float
    came_true: bool
    weight: float = 1


def _forecasts(claims: Sequence[Judgement]) -> list[Forecast]:
    # A set without not_enough_info cannot say when that answer is right.
    scored = {Label.SUPPORTED, Label.REFUTED} | {claim.gold for claim in claims}
    return [
        Forecast(claim.group, claim.confidence, claim.predicted == claim.gold)
        for claim in claims
        if claim.confidence is not None and claim.predicted in scored
    ]


def calibration_error(forecasts: Sequence[Forecast], bootstrap: Bootstrap) -> Estimate:
    """Return the expected calibration error, over bins of equal width."""
    bins: list[list[tuple[str, float]]] = [[] for _ in range(CALIBRATION_BINS)]
    for group, probability, came_true, weight in forecasts:
        position = min(int(probability * CALIBRATION_BINS), CALIBRATION_BINS - 1)
        bins[position].append((group, weight * (probability - came_true)))
    size = bootstrap.total((forecast.group, forecast.weight) for forecast in forecasts)
    return derive(
        lambda size, *gaps: np.abs(gaps).sum(axis=0) / size,
        size,
        *map(bootstrap.total, bins),
        n=size.n,
    )


def checkworthiness_measures(
    judged: Sequence[Judgement], bootstrap: Bootstrap
) -> dict[str, Estimate]:
    def right(among: Callable[[Judgement], bool]) -> Estimate:
        return bootstrap.share((j.group, j.kept == j.checkworthy) for j in judged if among(j))

    recall = right(lambda item: item.checkworthy)
    specificity = right(lambda item: not item.checkworthy)
    return {
        "checkworthy.balanced_accuracy": average(recall, specificity),
        "checkworthy.recall": recall,
        "checkworthy.specificity": specificity,
        "checkworthy.precision": right(lambda item: item.kept),
    }


def precision_recall(judged: Sequence[Judgement], label: Label) -> list[tuple[float, float]]:
    """Return (recall, precision) of a label at each confidence threshold, the highest first."""
    claims = [item for item in judged if item.gold in VERIFIED_LABELS]
    positives = sum(claim.gold == label for claim in claims)
    if not positives:
        return []
    ranked = [(c.confidence or 0.0, c.gold == label) for c in claims if c.predicted == label]
    points = {}
    hits = 0
    for rank, (confidence, hit) in enumerate(sorted(ranked, reverse=True), 1):
        hits += hit
        points[confidence] = (hits / positives, hits / rank)  # No threshold can split a tie.
    return list(points.values())
