"""Commits the lanes' watermarks, and so knows whether this worker still owns them."""

import asyncio
import logging
import time
from collections.abc import Callable, Collection
from contextlib import suppress

from factstream.stream.lane import Lane
from factstream.stream.transport import Partition, Transport
from factstream_producers import BrokerError

logger = logging.getLogger(__name__)

_COMMIT_EVERY_SECONDS = 0.5
_RENEW_EVERY_SECONDS = 2


class Ledger:
    """Kafka takes a commit only from a partition's owner, and then counts it as a heartbeat.

    So each commit is a lease on the partitions, for the length of the session timeout.
    """

    def __init__(
        self, transport: Transport, session_timeout: float, on_commit: Callable[[], None]
    ) -> None:
        self.lanes: dict[Partition, Lane] = {}
        self.is_assigned = False
        self.failure: BrokerError | None = None
        self._transport = transport
        self._session_timeout = session_timeout
        self._on_commit = on_commit
        self._renewed_at = -float("inf")
        self._committing = asyncio.Lock()
        self._wanted = asyncio.Event()
        self._committed = asyncio.Event()

    def take(self, partitions: Collection[Partition]) -> None:
        self.lanes = {partition: Lane(partition) for partition in partitions}
        self.is_assigned = True
        self._wanted.set()
        if not partitions:
            logger.info("Standing by: the other workers have all the partitions.")

    async def release(self, *, cleanly: bool) -> None:
        """Commit what is finished, and forget the lanes."""
        # It waits for a commit under way, which could otherwise rewind the next owner's offset.
        async with self._committing:
            if self.holds_lease:
                await self._commit(list(self.lanes.values()), holding=not cleanly)
            self.lanes, self.is_assigned, self.failure = {}, False, None
            self._renewed_at = -float("inf")

    @property
    def holds_lease(self) -> bool:
        return time.monotonic() - self._renewed_at < self._session_timeout

    async def until_owner(self, lane: Lane) -> None:
        """Hold back a worker that was frozen or cut off, since another may have taken over."""
        while not (self.holds_lease and self.lanes.get(lane.partition) is lane):
            await self._committed.wait()

    async def until_committed(self, lane: Lane) -> None:
        while lane.committed != lane.checkpoint():
            self._wanted.set()
            await self._committed.wait()

    async def keep_committing(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_COMMIT_EVERY_SECONDS):
                    await self._wanted.wait()
            self._wanted.clear()
            async with self._committing:
                renew = time.monotonic() - self._renewed_at > _RENEW_EVERY_SECONDS
                due = [
                    lane
                    for lane in self.lanes.values()
                    if renew or not lane.is_open or lane.checkpoint() != lane.committed
                ]
                await self._commit(due, holding=True)

    async def _commit(self, lanes: list[Lane], *, holding: bool) -> None:
        if not lanes:
            return
        try:
            if not lanes[0].is_open:
                await self._open(lanes)
            started = time.monotonic()
            checkpoints = {lane.partition: lane.checkpoint(holding=holding) for lane in lanes}
            await self._transport.commit(checkpoints)
        except BrokerError as error:
            if self.failure is None:
                logger.warning("Some messages may be checked twice: %s", error)
            self.failure = error
            return
        if self.failure is not None:
            logger.info("Kafka takes commits again.")
        self.failure, self._renewed_at = None, started
        for lane in lanes:
            lane.confirm(checkpoints[lane.partition])
        self._committed.set()
        self._committed = asyncio.Event()
        self._on_commit()

    async def _open(self, lanes: list[Lane]) -> None:
        partitions = [lane.partition for lane in lanes]
        stored = await self._transport.checkpoints(partitions)
        extents = await self._transport.extents(partitions)
        backlog = sum(
            lane.open(stored.get(lane.partition), extents[lane.partition]) for lane in lanes
        )
        logger.info("Reading %d partitions, with a backlog of %d records.", len(lanes), backlog)
        if suspects := [str(lane.partition) for lane in lanes if lane.strikes.suspicious]:
            logger.warning(
                "Workers died repeatedly on %s. Checking one record at a time there, to find "
                "one that may be the cause.",
                ", ".join(suspects),
            )
