"""BM25 as Tantivy computes it, but from statistics that the caller gives."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

_K1, _B = 1.2, 0.75
_EXACT_LENGTHS = 24


class Statistics(NamedTuple):
    passages: int
    mean_length: float

    @classmethod
    def explained_in(cls, explanation: dict[str, Any]) -> "Statistics":
        """Tantivy tells its own only where it explains a score."""
        values = dict(_values(explanation))
        return cls(round(values["N"]), values["avgdl"])

    def idf(self, uses: int) -> float:
        return math.log(1 + (self.passages - uses + 0.5) / (uses + 0.5))

    def score(self, words: Sequence[str], uses: Mapping[str, int]) -> float:
        """`uses` has the number of passages with each term of the query."""
        norm = _K1 * (1 - _B + _B * _in_one_byte(len(words)) / self.mean_length)
        counts = ((term, words.count(term)) for term in uses.keys() & words)
        return math.fsum(self.idf(uses[term]) * n * (_K1 + 1) / (n + norm) for term, n in counts)


def _in_one_byte(length: int) -> int:
    """Tantivy and Lucene keep four bits of what exceeds 24."""
    if (excess := length - _EXACT_LENGTHS) < 0:
        return length
    dropped = max(excess.bit_length() - 4, 0)
    return _EXACT_LENGTHS + (excess >> dropped << dropped)


def _values(explanation: dict[str, Any]) -> Iterator[tuple[str, float]]:
    yield explanation["description"].partition(",")[0], explanation["value"]
    for detail in explanation.get("details") or ():
        yield from _values(detail)
