"""Fills the store from the result topics, and knows whether it is keeping up."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from factstream.monitor.lifetime import Part, run_together
from factstream.monitor.store import ResultStore
from factstream.runtime.errors import FactstreamError
from factstream.stream.memory import MemoryBroker
from factstream.stream.transport import Partition, Record
from factstream_schemas import Topics

logger = logging.getLogger(__name__)

_PRUNE_SECONDS = 5
_Answer = TypeVar("_Answer")


class Feed:
    """A reader of the topics reports here, and the page shows what it said."""

    def __init__(self, store: ResultStore) -> None:
        self.store = store
        self.lag: int | None = None
        """Records that wait on the topics. None until the broker has answered."""
        self.grouping = {"state": "off", "cause": None}
        self._problem: tuple[str, float] | None = None
        self._notice: tuple[str, float] | None = None
        self._writer = ThreadPoolExecutor(1, "monitor-store")

    async def run(self, read: Callable[["Feed"], Part]) -> None:
        try:
            await run_together(read(self), self._keep_pruning())
        finally:
            self._writer.shutdown()  # The store closes next, so a write must not be under way.

    async def add(self, records: Sequence[Record], positions: Mapping[Partition, int]) -> None:
        await self.in_store(lambda store: store.add(records, positions))

    async def clear(self, because: str | None) -> None:
        await self.in_store(ResultStore.clear)
        if because:
            logger.warning("Rebuilding the store, because %s.", because)
            self._notice = (because, time.time())

    async def in_store(self, call: Callable[[ResultStore], _Answer]) -> _Answer:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._writer, call, self.store)
        except sqlite3.Error as error:
            raise FactstreamError(
                f"cannot use the store {self.store.path}: {error}. If it is damaged, delete it: "
                f"{self.store.owner.new_store}."
            ) from error

    def reached(self, lag: int) -> None:
        if self._problem:
            logger.info("Reading the result topics again.")
        self.lag, self._problem = lag, None

    def failed(self, cause: str) -> None:
        if not self._problem:
            logger.warning("No results are arriving: %s", cause)
        self._problem = (cause, self._problem[1] if self._problem else time.time())

    def status(self) -> dict[str, Any]:
        return {
            "lag": self.lag,
            "grouping": self.grouping,
            "problem": self._problem and {"cause": self._problem[0], "since": self._problem[1]},
            "rebuilt": self._notice and {"cause": self._notice[0], "at": self._notice[1]},
        }

    async def _keep_pruning(self) -> None:
        while True:
            if not await self.in_store(ResultStore.prune):
                await asyncio.sleep(_PRUNE_SECONDS)


async def read_memory(broker: MemoryBroker, topics: Topics, feed: Feed) -> None:
    """Follow the result topics of a broker inside this process."""
    positions: dict[Partition, int] = {}

    def waiting() -> list[Record]:
        logs = [(part, log) for part, log in broker.logs.items() if part.topic in topics.results]
        return [record for part, log in logs for record in log[positions.get(part, 0) :]]

    while True:
        feed.reached(0)
        await broker.until(waiting)
        records = waiting()
        positions |= {record.partition: record.offset + 1 for record in records}
        await feed.add(records, positions)
