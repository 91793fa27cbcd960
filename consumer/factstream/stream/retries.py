"""Retries with no cost for a call that passes at once, as nearly all do."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import AsyncRetrying

Result = TypeVar("Result")


async def retried(call: Callable[[], Awaitable[Result]], policy: AsyncRetrying) -> Result:
    """Like `policy(call)`, whose bookkeeping takes longer than a cached verdict."""
    try:
        return await call()
    except Exception as error:
        first_failure = [error]

    async def again() -> Result:
        if first_failure:
            raise first_failure.pop()  # The policy counts it, and decides on it, as any other.
        return await call()

    result: Result = await policy.copy()(again)
    return result
