"""A message's deadline counts its own work, and not its waits in queues or for services."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar


class _Clock:
    def __init__(self, timeout: asyncio.Timeout) -> None:
        self._timeout = timeout
        self._waits = 0
        self._left = 0.0
        self.ended = False

    def pause(self) -> None:
        self._waits += 1
        if self._waits == 1 and self._is_live():
            self._left = (self._timeout.when() or 0) - asyncio.get_running_loop().time()
            self._timeout.reschedule(None)

    def resume(self) -> None:
        self._waits -= 1
        if not self._waits and self._is_live():
            self._timeout.reschedule(asyncio.get_running_loop().time() + self._left)

    def charge(self, seconds: float) -> None:
        """Count time during a pause. It ends the pause early if nothing is left."""
        self._left -= seconds
        if self._left <= 0 and self._waits and self._is_live():
            self._timeout.reschedule(0)

    def _is_live(self) -> bool:
        return not self.ended and not self._timeout.expired()


_clock: ContextVar[_Clock | None] = ContextVar("clock", default=None)


@asynccontextmanager
async def deadline(seconds: float) -> AsyncIterator[None]:
    """Raise TimeoutError once the work inside has taken this much counted time."""
    async with asyncio.timeout(seconds) as timeout:
        clock = _Clock(timeout)
        token = _clock.set(clock)
        try:
            yield
        finally:
            clock.ended = True
            _clock.reset(token)


@contextmanager
def not_counted() -> Iterator[Callable[[float], None]]:
    """Stop the clock of the enclosing deadline, if there is one.

    A queue calls what this yields with the seconds that it spent on the message's own work.
    """
    if clock := _clock.get():
        clock.pause()
    try:
        yield clock.charge if clock else lambda seconds: None
    finally:
        if clock:
            clock.resume()
