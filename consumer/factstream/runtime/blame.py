"""Tells an outage from one request that always fails, which would pause a worker for ever."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

Answer = TypeVar("Answer")


class RequestAtFault(Exception):
    """The service works, but not for this request. Its words are those of the last failure."""


async def send_or_blame(
    request: Callable[[], Awaitable[Answer]],
    control: Callable[[], Awaitable[object]],
    may_be_at_fault: Callable[[Exception], bool],
    tries: int = 2,
) -> Answer:
    """Return the request's answer. Raises RequestAtFault, or the error that is not its fault.

    `control` is a request that works whenever the service does. Two tries are needed to be sure,
    since an outage may have ended just before the first control.
    """
    for _ in range(tries):
        try:
            return await request()
        except Exception as error:
            if not may_be_at_fault(error):
                raise
            failure = error.__cause__ or error
        await control()
    raise RequestAtFault(str(failure))
