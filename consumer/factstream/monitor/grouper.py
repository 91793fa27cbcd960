"""Puts each new wording into the claim that it rewords, if there is one."""

import sqlite3
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from factstream.monitor.wordings import LONGEST_CLAIM

BATCH = 32
_SEARCHED = 250_000
_NEIGHBOURS, _CLAIMS_JUDGED, _MEMBERS_COMPARED = 32, 2, 20
# Signs only estimate an angle. Unrelated claims differ in about 45% of them.
_MOST_DIFFERENT_SIGNS = 0.37
_DIMENSIONS = 384


class Judge(Protocol):
    least_cosine: float

    def vectors(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return rows of unit length."""

    def conflict(self, one: str, other: str) -> bool:
        """Tell cheaply whether they differ in a number, a name or a negation."""

    def same(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Return the probability that each pair is one claim."""


class _Signs:
    """The signs of the latest wordings' vectors, which are quick to search and take 48 bytes."""

    def __init__(self) -> None:
        self._bits = np.zeros((_DIMENSIONS // 64, _SEARCHED), np.uint64)
        self._places = np.zeros(_SEARCHED, np.int64)
        self._used = 0

    def add(self, place: int, vector: bytes) -> None:
        slot = place % _SEARCHED
        self._bits[:, slot], self._places[slot] = _signs(vector), place
        self._used = max(self._used, slot + 1)

    def remove(self, place: int) -> None:
        self._places[place % _SEARCHED] = 0

    def nearest(self, vector: bytes) -> list[int]:
        different = self._bits[:, : self._used] ^ _signs(vector)[:, None]
        distances = np.bitwise_count(different).sum(0, np.uint16)
        near = np.flatnonzero(distances < _MOST_DIFFERENT_SIGNS * _DIMENSIONS)
        near = near[self._places[near] > 0]
        return list(self._places[near[distances[near].argsort(stable=True)[:_NEIGHBOURS]]].tolist())


class Grouper:
    """Belongs to the store's writer, and uses its connection."""

    def __init__(self, database: sqlite3.Connection, judge: Judge) -> None:
        self.judge = judge
        self._run = database.execute
        self._signs = _Signs()
        (last,) = self._run("SELECT coalesce(max(place), 0) FROM wordings").fetchone()
        self._last = int(last)
        latest = "SELECT place, vector FROM wordings WHERE place > ? AND vector IS NOT NULL"
        for place, vector in self._run(latest, [last - _SEARCHED]):
            self._signs.add(place, vector)

    def group_batch(self) -> int:
        """Return how many wordings it took. After a backlog, those that spread now come first."""
        waiting = self._run(
            "SELECT id, claim, scope, text FROM wordings WHERE place IS NULL "
            "ORDER BY id DESC LIMIT ?",
            [BATCH],
        ).fetchall()[::-1]
        texts = [row["text"] for row in waiting if len(row["text"]) <= LONGEST_CLAIM]
        vectors = dict(zip(texts, map(_quantized, self.judge.vectors(texts)), strict=True))
        for wording, claim, scope, text in waiting:
            # A claim's first wording may come back after it was deleted, and has the claim's id.
            if (vector := vectors.get(text)) and not self._members(claim):
                claim = self._claim_of(text, scope, vector) or claim
            self._last += 1
            self._run(
                "UPDATE wordings SET claim = ?, place = ?, vector = ? WHERE id = ?",
                [claim, self._last, vector, wording],
            )
            self._run(
                "UPDATE claims SET claim = ?1 WHERE wording = ?2 AND claim != ?1", [claim, wording]
            )
            if vector:
                self._signs.add(self._last, vector)
        return len(waiting)

    def _claim_of(self, text: str, scope: bytes, vector: bytes) -> bytes | None:
        """It must reword the claim's first wording, so no chain of near matches leads away."""
        claims = dict.fromkeys(self._near_claims(text, scope, vector))
        members = {claim: self._members(claim) for claim in claims}
        judged = 0
        # The larger claim first, or a stray rewording would split a rumour in two.
        for claim in sorted(claims, key=lambda claim: -len(members[claim])):
            if any(self.judge.conflict(text, member) for member in members[claim]):
                continue
            if self.judge.same([(members[claim][0], text)])[0] >= 0.5:
                return claim
            if (judged := judged + 1) == _CLAIMS_JUDGED:
                break
        return None

    def _near_claims(self, text: str, scope: bytes, vector: bytes) -> Iterator[bytes]:
        own = _unit(vector)
        for place in self._signs.nearest(vector):
            row = self._run(
                "SELECT claim, scope, text, vector FROM wordings WHERE place = ?", [place]
            ).fetchone()
            if row is None:
                self._signs.remove(place)
            elif (
                row["scope"] == scope
                and own @ _unit(row["vector"]) >= self.judge.least_cosine
                and not self.judge.conflict(text, row["text"])
            ):
                yield row["claim"]

    def _members(self, claim: bytes) -> list[str]:
        rows = self._run(
            "SELECT text FROM wordings WHERE claim = ? AND place > 0 ORDER BY place LIMIT ?",
            [claim, _MEMBERS_COMPARED],
        )
        return [text for (text,) in rows]


def _quantized(vector: NDArray[np.float32]) -> bytes:
    return bytes((127 * vector / abs(vector).max()).round().astype(np.int8))


def _unit(vector: bytes) -> NDArray[np.float32]:
    values = np.frombuffer(vector, np.int8).astype(np.float32)
    values /= np.sqrt(values @ values)
    return values


def _signs(vector: bytes) -> NDArray[np.uint64]:
    return np.packbits(np.frombuffer(vector, np.int8) > 0).view(np.uint64)
