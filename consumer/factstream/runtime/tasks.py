"""Runs a message's work side by side."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import TypeVar

Result = TypeVar("Result")


async def concurrently(work: Iterable[Awaitable[Result]]) -> list[Result]:
    """Like asyncio.gather, but a failure cancels the rest, which would go on calling services."""
    tasks = [asyncio.ensure_future(item) for item in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
