"""Waits out an outside service's outage, for which no message is to blame."""

import asyncio
import logging
import random
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from factstream.runtime.errors import DependencyDown
from factstream.stream.metrics import Metrics

Result = TypeVar("Result")

logger = logging.getLogger(__name__)

_FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 15


class Outages:
    """A dependency is down for as long as any message waits for it."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._waiting: Counter[str] = Counter()
        self._recovered = asyncio.Event()

    @property
    def down(self) -> list[str]:
        return sorted(self._waiting.copy())

    async def retry_while_down(
        self, call: Callable[[], Awaitable[Result]], position: str
    ) -> Result:
        """Return what `call` returns, repeating it for as long as it raises DependencyDown."""
        awaited: set[str] = set()
        wait = _FIRST_WAIT_SECONDS
        try:
            while True:
                try:
                    result = await call()
                    break
                except DependencyDown as error:
                    if error.dependency not in awaited:
                        awaited.add(error.dependency)
                        self._begin(error, position)
                with suppress(TimeoutError):
                    async with asyncio.timeout(wait * random.uniform(0.5, 1)):
                        await self._recovered.wait()
                wait = min(2 * wait, _LONGEST_WAIT_SECONDS)
        finally:
            for dependency in awaited:
                self._end(dependency)
        if awaited:
            # The others need not sit out their backoff.
            self._recovered.set()
            self._recovered = asyncio.Event()
        return result

    def _begin(self, error: DependencyDown, position: str) -> None:
        if error.dependency not in self._waiting:
            logger.warning("Pausing at %s, and trying again until it works: %s", position, error)
            self._metrics.dependency_up.labels(error.dependency).set(0)
        self._waiting[error.dependency] += 1

    def _end(self, dependency: str) -> None:
        self._waiting[dependency] -= 1
        if not self._waiting[dependency]:
            del self._waiting[dependency]
            logger.info("No message waits for '%s' any more.", dependency)
            self._metrics.dependency_up.labels(dependency).set(1)
