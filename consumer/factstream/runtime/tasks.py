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


async def until(interruption: Awaitable[object], work: Awaitable[Result]) -> Result | None:
    """Return the work's result, or cancel it and return None if the interruption comes first."""
    working, waiting = asyncio.ensure_future(work), asyncio.ensure_future(interruption)
    try:
        await asyncio.wait([working, waiting], return_when=asyncio.FIRST_COMPLETED)
        return working.result() if working.done() else None
    finally:
        working.cancel()
        waiting.cancel()


async def in_batches(
    call: Callable[[Item], Awaitable[Result]], items: Sequence[Item], size: int = 64
) -> list[Result]:
    """Call it on every item, and on at most `size` of them at once."""
    results: list[Result] = []
    for start in range(0, len(items), size):
        results += await concurrently(map(call, items[start : start + size]))
    return results
