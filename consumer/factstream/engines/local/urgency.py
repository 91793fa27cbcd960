"""Whose model work goes first, and how much time the others are still sure of."""

import asyncio
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from enum import IntEnum

# With no share, a backlog of posts would starve the rest, and their commits with them.
_SHARE = 0.25
# A share is saved up, so that it does not cut into a post that is soon done.
_LEAST_SHARE_SECONDS = 0.5


class Urgency(IntEnum):
    POST = 0
    LONG_MESSAGE = 1
    CORRECTION = 2


@dataclass
class Turn:
    """One caller's steps. Between them it has no work waiting, though more is coming."""

    urgency: Urgency
    is_over: bool = False
    on_end: asyncio.Event | None = None


_turn: ContextVar[Turn] = ContextVar("turn")


def current_turn() -> Turn:
    return _turn.get(Turn(Urgency.POST))


@contextmanager
def taking_turn(urgency: Urgency) -> Iterator[None]:
    """Give the model work that is asked for here its place in the queue."""
    token = _turn.set(turn := Turn(urgency))
    try:
        yield
    finally:
        _turn.reset(token)
        turn.is_over = True
        if turn.on_end:
            turn.on_end.set()


class Shares:
    """Counts the time that is owed to work which more urgent work keeps waiting."""

    def __init__(self) -> None:
        self._owed = dict.fromkeys(Urgency, 0.0)
        self.favoured: Urgency | None = None
        """It goes before all else, until it has had its time."""

    def record(self, served: Urgency, seconds: float, waiting: Collection[Urgency]) -> None:
        for urgency in Urgency:
            if urgency > served and urgency in waiting:
                self._owed[urgency] += _SHARE * seconds
        is_contested = any(urgency < served for urgency in waiting)
        self._owed[served] = self._owed[served] - (1 - _SHARE) * seconds if is_contested else 0
        if self.favoured is None or self.favoured not in waiting or self._owed[self.favoured] <= 0:
            due = (u for u in sorted(waiting) if self._owed[u] > _LEAST_SHARE_SECONDS)
            self.favoured = next(due, None)
