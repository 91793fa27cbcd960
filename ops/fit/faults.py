"""Fits the probe that reads doubt in a word's state, and the head that blames words."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from factstream.engines.local.decision import Head
from factstream.engines.local.doubts import Words
from factstream.engines.local.readings import Reading
from factstream.language.edits import locate
from factstream.language.en.words import tokenize
from factstream.language.spans import Span
from fit.heads import fit_cases, signed
from fit.sets import Case, digest

_FOLDS = 5
_PENALTY = 15_000

AT_FAULT = signed(
    "doubt doubt_near new new_near unread_number",
    "",
    "doubt_most doubt_mean unread content name new_name negation",
)


def marked_words(words: Words, case: Case, sentence: Span) -> list[bool] | None:
    """Tell which words people marked, or changed in their correction. None if that is unknown."""
    spans = [Span(token.start, token.end) for token in words.tokens]
    if "spans" in case:
        marks = [
            Span(s["start"] - sentence.start, s["end"] - sentence.start) for s in case["spans"]
        ]
        written = (locate(span, words.hypothesis, sentence.of(case["text"])) for span in spans)
        return [any(own.overlaps(mark) for own in at for mark in marks) for at in written]
    if correction := case.get("correction"):
        kept = {token.lower for token in tokenize(correction)}
        return [token.lower not in kept for token in words.tokens]
    return None


def fit_probe(rows: Sequence[Case]) -> tuple[list[float], list[Case]]:
    """Return a ridge regression, and each row as read by one that never saw the row's group.

    Heads that were fitted to what a probe says of its own examples would trust it too far.
    """
    marked = [row for row in rows if row["marked"]]
    states = np.concatenate([row["reading"].words.states for row in marked]).astype(np.float32)
    truth = np.concatenate([row["marked"] for row in marked])
    folds = np.concatenate([[_fold(row)] * len(row["marked"]) for row in marked])
    scale = states.std(0)[:, None]
    parts = [states[folds == fold] / scale.T for fold in range(_FOLDS)]
    squares = np.array([part.T @ part for part in parts])
    sums = np.array([p.T @ (truth[folds == n, None] - truth.mean()) for n, p in enumerate(parts)])
    penalty = _PENALTY * np.eye(len(scale))
    probes = np.linalg.solve(squares.sum(0) - squares + penalty, sums.sum(0) - sums) / scale
    read = [row | {"reading": _through(probes[_fold(row)], row["reading"])} for row in rows]
    return probes.mean(0)[:, 0].round(6).tolist(), read


def fit_faults(rows: Sequence[Case], *, generic: bool) -> Head:
    cases = [
        {"reading": Reading((), features), "label": label}
        for row in rows
        if row["marked"]
        for features, label in zip(row["reading"].words.features(), row["marked"], strict=True)
    ]
    return fit_cases(cases, [AT_FAULT], generic=generic)


def _through(probe: NDArray[np.float32], reading: Reading) -> Reading:
    assert reading.words
    words = reading.words.through(probe)
    return replace(reading, features=reading.features | words.summary(), words=words)


def _fold(row: Case) -> int:
    return digest(row["group"]) % _FOLDS
