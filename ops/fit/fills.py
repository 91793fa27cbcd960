"""Fits the weights that rank a mask's fills: python -m fit.fills --data FOLDER"""

import argparse
import asyncio
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
import orjson
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import logsumexp

from factstream.checker.settings import CheckerSettings
from factstream.correct.maskers import choose_masks
from factstream.correct.steps import MaskedClaim
from factstream.engines.local.infiller import WEIGHTS, Described, Features
from factstream.engines.local.keyphrases import KeyBERTSelector
from factstream.engines.local.models import LocalModels
from factstream.evaluate.correction_measures import same_text
from factstream.language.en.words import stems, tokenize
from factstream.language.sentences import split_sentences
from factstream.runtime.metrics import CheckerMetrics
from fit.sets import Case, read_cases, to_fit

# How many corrected claims to take from each set.
_SETS = {"fever-correction": 130, "fever-dev-pairs": 130, "summedits": 50, "bump": 40}
_MAX_CHANGED_WORDS, _MAX_CLAIM_WORDS, _MAX_EVIDENCE_WORDS = 4, 30, 70
_PENALTY = 0.3

Example = tuple[str, str, str]
"""A false claim, its evidence, and its correction."""


def examples(data: Path) -> Iterator[Example]:
    for name, most in _SETS.items():
        file = data / name / "corpus.jsonl"
        corpus = {passage["id"]: passage for passage in (read_cases(file) if file.exists() else [])}
        cases = [c for c in to_fit(data / name / "cases.jsonl") if c["label"] == "refuted"]
        found = (_example(case, corpus) for case in cases if case.get("correction"))
        yield from [example for example, _ in zip(filter(None, found), range(most), strict=False)]


def _example(case: Case, corpus: dict[str, Case]) -> Example | None:
    """Return the one sentence that a small edit corrects, with the evidence closest to that."""
    old, new = (_sentences(case[field]) for field in ("text", "correction"))
    changed = [pair for pair in zip(old, new, strict=False) if pair[0] != pair[1]]
    if len(changed) != 1 or len(changed[0][0].split()) > _MAX_CLAIM_WORDS:
        return None
    [(claim, correction)] = changed
    before, after = ([token.lower for token in tokenize(s)] for s in (claim, correction))
    matcher = SequenceMatcher(None, before, after)
    edits = [max(j - i, m - k) for kind, i, j, k, m in matcher.get_opcodes() if kind != "equal"]
    if len(edits) != 1 or edits[0] > _MAX_CHANGED_WORDS:
        return None
    passages = case.get("evidence") or [corpus[id_] for id_ in case["evidence_ids"]]
    title, text = max(
        ((p.get("title"), sentence) for p in passages for sentence in _sentences(p["text"])),
        key=lambda pair: len(stems(pair[1]) & stems(correction)),
    )
    evidence = f"{title}: {text}" if title else text
    return (claim, evidence, correction) if len(text.split()) <= _MAX_EVIDENCE_WORDS else None


def _sentences(text: str) -> list[str]:
    return [span.of(text) for span in split_sentences(text)]


def fit(lists: Sequence[Sequence[Described]], corrections: Sequence[str]) -> Features:
    """A softmax over each claim's fills and "none of them", whose score is 0."""
    names = sorted({name for fills in lists for _, features in fills for name in features})
    rows = [
        np.array(
            [[1, *(own.get(name, 0) for name in names)] for _, own in fills]
            + [[0] * (len(names) + 1)]
        )
        for fills in lists
    ]
    rights = [
        [n for n, (fill, _) in enumerate(fills) if same_text(fill.text, correction)] or [len(fills)]
        for fills, correction in zip(lists, corrections, strict=True)
    ]

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        total, gradient = _PENALTY * weights @ weights, 2 * _PENALTY * weights
        for own, right in zip(rows, rights, strict=True):
            for sign, part in ((1, own), (-1, own[right])):
                scores = part @ weights
                total += sign * (norm := logsumexp(scores))
                gradient += sign * np.exp(scores - norm) @ part
        return float(total), gradient

    fitted = minimize(loss, np.zeros(len(names) + 1), jac=True, method="L-BFGS-B").x
    return dict(zip(["bias", *names], fitted.round(2).tolist(), strict=True))


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of labelled sets")
    found = list(examples(parser.parse_args().data))
    settings = CheckerSettings()
    models = LocalModels(settings, settings, CheckerMetrics())
    infiller, selector = models.infiller(), KeyBERTSelector(models.encoder)
    claims = []
    for claim, evidence, _ in found:
        masks = await choose_masks(claim, evidence, [], [], settings, selector)
        claims.append(MaskedClaim(claim, tuple(masks), (evidence,)))
    corrections = [correction for *_, correction in found]
    proposed = list(map(infiller.propose, claims))
    infiller.weights["shortlist"] = fit(proposed, corrections)
    pairs = zip(claims, proposed, strict=True)
    read = [infiller.read(claim, infiller.shortlist(claim, own)) for claim, own in pairs]
    infiller.weights["final"] = fit(read, corrections)
    WEIGHTS.write_bytes(orjson.dumps(infiller.weights, option=orjson.OPT_INDENT_2) + b"\n")
    await models.close()


if __name__ == "__main__":
    asyncio.run(main())
