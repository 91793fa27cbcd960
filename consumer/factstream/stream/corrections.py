"""Corrections wait in a queue of their own, so that no verdict waits for them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager

from factstream.runtime.tasks import until
from factstream.stream.settings import WorkerSettings
from factstream_schemas import Correction, Verdict, to_json

# The memory of a waiting record: its tasks, and its verdicts as objects.
_RECORD_BYTES = 12_000
_BYTES_PER_JSON_BYTE = 5


class CorrectionQueue:
    """A waiting record is not committed, so a crash loses none of its corrections."""

    def __init__(self, settings: WorkerSettings) -> None:
        self.pending = 0
        self._permits = asyncio.Semaphore(settings.max_pending_corrections)
        self._free_bytes = settings.max_buffered_bytes

    @property
    def is_out_of_memory(self) -> bool:
        return self._free_bytes <= 0

    @contextmanager
    def holding(self, verdicts: Iterable[Verdict]) -> Iterator[None]:
        size = _RECORD_BYTES + _BYTES_PER_JSON_BYTE * sum(map(len, map(to_json, verdicts)))
        self._free_bytes -= size
        self.pending += 1
        try:
            yield
        finally:
            self._free_bytes += size
            self.pending -= 1

    async def run(
        self, correct: Callable[[], Awaitable[Correction]], *, unless: asyncio.Event
    ) -> Correction | None:
        """An edit or a delete must not wait for a correction that it makes void."""

        async def in_turn() -> Correction:
            async with self._permits:
                return await correct()

        if unless.is_set():
            return None
        return await until(unless.wait(), in_turn())
