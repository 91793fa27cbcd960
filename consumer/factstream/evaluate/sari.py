"""SARI (Xu et al., 2016) against one reference."""

from collections import Counter
from statistics import fmean

Grams = Counter[tuple[str, ...]]


def sari(source: str, output: str, reference: str) -> float:
    """Score an edit from 0 to 1: the mean of keep F1, add F1 and delete precision."""
    scores = []
    for size in (1, 2, 3, 4):
        before, after, wanted = (_grams(text, size) for text in (source, output, reference))
        kept, deleted = before & after, before - after
        added, to_add = Counter(after.keys() - before), Counter(wanted.keys() - before)
        scores += [
            _f1(_covered(kept, wanted), _covered(before & wanted, kept)),
            _f1(_covered(added, to_add), _covered(to_add, added)),
            _covered(deleted, deleted - wanted),
        ]
    return fmean(scores)


def _grams(text: str, size: int) -> Grams:
    words = text.lower().split()
    return Counter(tuple(words[start : start + size]) for start in range(len(words) - size + 1))


def _covered(grams: Grams, by: Grams) -> float:
    """Return the share of n-grams found in `by`. Each distinct n-gram weighs the same."""
    return fmean(min(by[gram] / count, 1) for gram, count in grams.items()) if grams else 0.0


def _f1(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0
