"""Retries with no cost for a call that passes at once, as nearly all do."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import (
    AsyncRetrying,
    retry_if_exception_type,
    stop_after_attempt,
    stop_after_delay,
    wait_fixed,
)

from factstream_producers import BrokerError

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


def broker_retries(seconds: float) -> AsyncRetrying:
    return AsyncRetrying(
        retry=retry_if_exception_type(BrokerError),
        stop=stop_after_delay(seconds) & stop_after_attempt(3),
        wait=wait_fixed(1),
        reraise=True,
    )
