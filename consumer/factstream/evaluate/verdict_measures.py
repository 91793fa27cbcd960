"""How good the labels are. docs/evaluation.md defines each measure."""

from collections.abc import Callable, Sequence

import numpy as np

from factstream.evaluate.bootstrap import Bootstrap, Estimate, average, derive
from factstream.evaluate.cases import VERIFIED_LABELS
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
        "calibration_error": calibration_error(claims, bootstrap),
    }


def calibration_error(claims: Sequence[Judgement], bootstrap: Bootstrap) -> Estimate:
    """Return the expected calibration error, over bins of equal width."""
    # A set without not_enough_info cannot say when that answer is right.
    scored = {Label.SUPPORTED, Label.REFUTED} | {claim.gold for claim in claims}
    bins: list[list[tuple[str, float]]] = [[] for _ in range(CALIBRATION_BINS)]
    for claim in claims:
        if claim.confidence is not None and claim.predicted in scored:
            position = min(int(claim.confidence * CALIBRATION_BINS), CALIBRATION_BINS - 1)
            bins[position].append((claim.group, claim.confidence - (claim.predicted == claim.gold)))
    size = bootstrap.total((group, 1) for items in bins for group, _ in items)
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
