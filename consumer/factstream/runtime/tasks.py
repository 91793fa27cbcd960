"""Runs a message's work side by side."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


async def concurrently(work: Iterable[Awaitable[Result]]) -> list[Result]:
    """Like asyncio.gather, but a failure cancels the rest, which would go on calling services."""
    tasks = [asyncio.ensure_future(item) for item in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


async def in_batches(
    call: Callable[[Item], Awaitable[Result]], items: Sequence[Item], size: int = 64
) -> list[Result]:
    """Call it on every item, and on at most `size` of them at once."""
    results: list[Result] = []
    for start in range(0, len(items), size):
        results += await concurrently(map(call, items[start : start + size]))
    return results
