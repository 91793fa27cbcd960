"""Fits the head that tells whether a message asserts a claim."""

from collections.abc import Sequence
from pathlib import Path

from factstream.engines.local.decision import Head
from factstream.engines.local.stance import read_stance
from factstream.language.en.casing import in_sentence_case
from factstream.language.en.words import stems, uncapitalized
from factstream.language.markup import find_sentences
from factstream.verify.assertion import MIN_ASSERTION
from factstream.verify.screening import Candidate, screen
from factstream.verify.steps import Claim
from fit.heads import fit_head, frequent_features, inference_signs
from fit.models import CachedModels
from fit.sets import EXAMPLES, Case, digest, group_of, is_held_out, read_cases

_LEAST_CONTRADICTION, _LEAST_ENTAILMENT = 0.3, 0.7
_PLAIN_CLAIMS_PER_SET = 200
_STATE_SCALE = 0.06


async def read_stances(models: CachedModels, data: Path) -> list[Case]:
    nli, plain = models.nli, [EXAMPLES / "news", EXAMPLES / "reference"]
    plain += [data / name for name in ("fever-correction", "fool-me-twice", "scifact")]
    written = _with_claims(read_cases(EXAMPLES / "assertions.jsonl"))
    against = await nli.infer([(c["truth"], in_sentence_case(c["found"].text)) for c in written])
    # Only a sentence that evidence decides is ever asked about. One that agrees with the truth,
    # such as "It is a myth that ...", is asserted as a whole.
    cases: list[Case] = [
        case | {"asserted": case["asserted"] or reading.entailment > _LEAST_ENTAILMENT}
        for case, reading in zip(written, against, strict=True)
        if reading.contradiction > _LEAST_CONTRADICTION or reading.entailment > _LEAST_ENTAILMENT
    ]
    for folder in plain:  # Their claims are simply stated.
        stated = [c for c in read_cases(folder / "cases.jsonl") if c["label"] != "not_enough_info"]
        sample = sorted(stated, key=lambda case: digest(case["text"]))[:_PLAIN_CLAIMS_PER_SET]
        texts = [case["text"] for case in sample]
        cases += _with_claims(
            [
                case | {"text": _placed(texts, n), "claim": case["text"], "asserted": True}
                for n, case in enumerate(sample)
            ]
        )
    readings = await read_stance(nli, [case["found"] for case in cases])
    return [
        case | {"group": group_of(case), "readings": [reading]}
        for case, reading in zip(cases, readings, strict=True)
    ]


def fit_stance(cases: Sequence[Case], *, generic: bool) -> dict[str, Head]:
    fitted = [case for case in cases if not is_held_out(case)]
    signs = frequent_features((case["readings"][0] for case in fitted), 2) | inference_signs(-1, "")
    head = fit_head(
        [case["readings"] for case in fitted],
        [case["asserted"] for case in fitted],
        [1] * len(fitted),
        [signs],
        _STATE_SCALE,
        generic=generic,
    )
    for asserted in () if generic else (True, False):
        held = [c for c in cases if is_held_out(c) and "truth" in c and c["asserted"] is asserted]
        said = [head(case["readings"][0]) >= MIN_ASSERTION for case in held]
        right = said.count(asserted) / len(held)
        print(f"asserted: {right:.1%} right of {len(held)} held out ({asserted})")
    return {"asserted": head}


def _placed(texts: Sequence[str], n: int) -> str:
    """In turn: alone, after another claim, joined to one, between two, and before one."""
    before, text, after = texts[n - 1], texts[n], texts[(n + 1) % len(texts)]
    joined = f"{text.rstrip('.')}, and {uncapitalized(after)}"
    return [text, f"{before} {text}", joined, f"{before} {text} {after}", f"{text} {after}"][n % 5]


def _with_claims(cases: Sequence[Case]) -> list[Case]:
    return [case | {"found": claim} for case in cases if (claim := _closest_claim(case))]


def _closest_claim(case: Case) -> Claim | None:
    screened = screen(find_sentences(case["text"]), case.get("prompt"))
    wanted = stems(case["claim"])

    def closeness(claim: Claim) -> tuple[int, int]:
        return len(stems(claim.text) & wanted), -len(claim.text)

    claims = (item.claim for item in screened if isinstance(item, Candidate))
    return max(claims, key=closeness, default=None)
