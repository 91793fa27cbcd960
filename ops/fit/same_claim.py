"""Fits the head that tells a rewording from a near miss."""

from collections.abc import Iterator
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

from factstream.engines.local.same_claim import WEIGHTS, PairReader, Weights
from factstream.language.en.differences import conflict, read_wording
from fit.heads import fit_cases, inference_signs, signed
from fit.sets import EXAMPLES, Case, read_cases, to_fit

_STATE_SCALE = 0.04
# To join two claims costs more than to leave one in two parts: a review applies to all of it.
_MISS_WEIGHT = 1.6
_LONGEST_SUMMARY, _SUMMARIES = 200, 1200


class Rewordings(NamedTuple):
    wordings: list[str]
    """The claim, and then its rewordings."""
    misses: list[tuple[str, str]]
    """How each near miss differs from it, and its text."""


def read_rewordings(file: Path) -> list[Rewordings]:
    claims: list[Rewordings] = []
    for line in file.read_text(encoding="utf-8").splitlines():
        kind, _, text = line.partition(" ")
        if kind == "=":
            claims.append(Rewordings([text], []))
        elif kind == "+":
            claims[-1].wordings.append(text)
        elif kind != "#":
            claims[-1].misses.append((kind, text))
    return claims


def fit_same_claim(data: Path) -> None:
    cases = [case | {"weight": 1 if case["label"] else _MISS_WEIGHT} for case in read_pairs(data)]
    form = signed(
        "no_new_words only_added_words words_added voice_changed",
        "name_unmatched same_frame hedged noun_added swapped",
    )
    head = fit_cases(cases, [inference_signs(-1, "") | form], _STATE_SCALE)
    WEIGHTS.write_text(Weights(same=head).model_dump_json() + "\n")


def read_pairs(data: Path) -> list[Case]:
    """Pairs in plain conflict never reach the head."""
    cases = [
        case
        for case in (*_written(), *_rumours(), *_summaries(data))
        if not conflict(*map(read_wording, case["pair"]))
    ]
    cases.sort(key=lambda case: len("".join(case["pair"])))
    readings = PairReader().read([case["pair"] for case in cases])
    return [case | {"reading": reading} for case, reading in zip(cases, readings, strict=True)]


def _written() -> Iterator[Case]:
    for wordings, misses in read_rewordings(EXAMPLES / "rewordings.txt"):
        group = {"set": "written", "group": wordings[0]}
        for pair in combinations(wordings, 2):
            yield group | {"pair": pair, "label": True}
        for wording, (kind, miss) in product(wordings, misses):
            yield group | {"pair": (wording, miss), "label": False, "kind": kind}


def _rumours() -> Iterator[Case]:
    """Posts on a claim's subject that do not make it."""
    for rumour in read_cases(EXAMPLES / "rumours.jsonl"):
        group = {"set": "rumours", "group": rumour["group"]}
        for post in rumour["posts"]:
            if (is_same := post["kind"] == "restated") or post["stance"] != "asserts":
                yield group | {"pair": (rumour["claim"], post["text"]), "label": is_same}


def _summaries(data: Path) -> Iterator[Case]:
    """Small edits that keep a summary true, or make it false."""
    cases = to_fit(data / "summedits/cases.jsonl")
    originals = {
        case["id"].rpartition("_")[0]: case["text"] for case in cases if case["id"].endswith("_og")
    }
    edits = [c for c in cases if len(c["text"]) <= _LONGEST_SUMMARY and not c["id"].endswith("_og")]
    for case in edits[:_SUMMARIES]:
        if original := originals.get(case["id"].rpartition("_")[0]):
            yield {
                "set": "summaries",
                "group": case["group"],
                "pair": (original, case["text"]),
                "label": case["label"] == "supported",
            }
