"""Fits the heads that refute and support a claim, from cached readings."""

from collections.abc import Sequence
from pathlib import Path

from factstream.engines.local.decision import Head
from fit.collect import Part, collect
from fit.heads import Signs, fit_head, inference_signs, signed
from fit.models import CachedModels
from fit.sets import EXAMPLES, Case

STATE_SCALES = {"refuted": 0.02, "supported": 0.01}
"""How freely a head may use the NLI model's state. More fits these sets, and no others."""


def mix(data: Path) -> list[Part]:
    """A stream is mostly innocent, so innocent claims weigh more than their share of these sets."""
    fever, fool_me_twice = data / "fever-correction", data / "fool-me-twice"
    news, reference = EXAMPLES / "news", EXAMPLES / "reference"
    return [
        Part(reference),
        Part(news, false_weight=2),
        Part(fever, false_weight=3),
        Part(data / "scifact"),
        # Its third label holds for one abstract, and not for the corpus.
        Part(data / "check-covid", 300, labels=("supported", "refuted")),
        Part(fool_me_twice, 600, false_weight=0.7, innocent_weight=5),
        Part(data / "chatter-tweets", corpus=data / "wikipedia-leads"),
        *(Part(folder, uncovered=True) for folder in (fever, reference, news)),
        Part(fool_me_twice, 150, uncovered=True),
    ]


async def read_claims(models: CachedModels, data: Path) -> list[Case]:
    return [
        claim
        | {"weight": part.false_weight if claim["label"] == "refuted" else part.innocent_weight}
        for part in mix(data)
        for claim in await collect(models, part)
        if claim["label"] in part.labels
        and claim["kind"] != "conflict"  # The verifier settles those.
    ]


SAME_MATTER = signed(
    "relevance similarity has_verb has_names words_covered subject_covered predicate_covered "
    "only_subject_differs names_shared title_in_claim title_is_subject",
    "relevance_gap few_words unnamed_subject vague_subject first_person points_away words_missing "
    "subject_name_missing names_missing longer_name",
    "has_title length",
)
CONTRADICTS = inference_signs(1, "", "joint_", "other_") | signed(
    "other_value name_swapped relevance", "same_values", "negated premise_negated length"
)
ENTAILS = inference_signs(-1, "", "joint_", "other_") | signed(
    "same_values relevance", "other_value name_swapped number_missing", "joint negated length"
)


def fit_verdicts(claims: Sequence[Case], *, generic: bool) -> dict[str, Head]:
    return {
        "refuted": fit_verdict(claims, "refuted", [CONTRADICTS, SAME_MATTER], generic=generic),
        "supported": fit_verdict(claims, "supported", [ENTAILS, SAME_MATTER], generic=generic),
    }


def fit_verdict(
    claims: Sequence[Case], label: str, factors: Sequence[Signs], *, generic: bool = False
) -> Head:
    readings = [
        [r for r in claim["readings"] if (r.can_support if label == "supported" else r.can_refute)]
        for claim in claims
    ]
    read = [(claim, own) for claim, own in zip(claims, readings, strict=True) if own]
    if label == "supported":
        # A true claim may well be supported by a page that was not hidden.
        read = [
            (claim, own)
            for claim, own in read
            if claim["label"] != "uncovered" or all(r.features["entailment"] < 0.9 for r in own)
        ]
    return fit_head(
        [own for _, own in read],
        [claim["label"] == label for claim, _ in read],
        [claim["weight"] if label == "refuted" else 1 for claim, _ in read],
        factors,
        STATE_SCALES[label],
        generic=generic,
    )
