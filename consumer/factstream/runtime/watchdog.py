"""Work on threads that should end soon. No deadline can interrupt it, so health checks watch it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_started: dict[object, float] = {}


@contextmanager
def watched() -> Iterator[None]:
    token = object()
    _started[token] = time.monotonic()
    try:
        yield
    finally:
        del _started[token]


def longest_running() -> float:
    """Return for how many seconds the oldest watched work has run. Any thread may ask."""
    now = time.monotonic()
    return now - min(_started.copy().values(), default=now)
