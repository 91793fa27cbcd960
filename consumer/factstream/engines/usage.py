"""Counts what each model is asked, for whoever wants to know the cost of some work."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_inputs: ContextVar[Counter[str] | None] = ContextVar("model_inputs", default=None)


@contextmanager
def count_model_inputs() -> Iterator[Counter[str]]:
    """Count inputs by model step, for the work awaited inside."""
    counts: Counter[str] = Counter()
    token = _inputs.set(counts)
    try:
        yield counts
    finally:
        _inputs.reset(token)


def record_model_inputs(step: str, inputs: int) -> None:
    if (counts := _inputs.get()) is not None:
        counts[step] += inputs
