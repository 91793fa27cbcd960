"""Measures how far behind a worker is, and notices lost records and a fetcher that has stopped."""

import asyncio
import logging
from weakref import WeakKeyDictionary

from factstream.stream.lane import Lane
from factstream.stream.ledger import Ledger
from factstream.stream.metrics import Metrics
from factstream.stream.transport import Extent, Reset, Transport
from factstream_producers import BrokerError

logger = logging.getLogger(__name__)

_MEASURE_EVERY_SECONDS = 2
# Nothing is fetched during a rebalance either, which may take a minute.
_LEAST_STALL_SECONDS = 90


class Progress:
    def __init__(self, transport: Transport, ledger: Ledger, metrics: Metrics) -> None:
        self._transport = transport
        self._ledger = ledger
        self._metrics = metrics
        self._stalls: WeakKeyDictionary[Lane, tuple[int, float]] = WeakKeyDictionary()

    def note_reset(self, reset: Reset) -> None:
        partition, wanted, start = reset
        if start > wanted:
            self._metrics.lost_offsets.labels(partition.topic).inc(start - wanted)
            logger.error(
                "Lost offsets %d to %d of %s: Kafka removed them before they were checked. "
                "Add workers, or raise the topic's retention.",
                wanted,
                start - 1,
                partition,
            )
        else:
            logger.error(
                "The log of %s ends before the group's offset %d, so Kafka lost records. "
                "Reading it from its start. Readers rank earlier results above the new ones.",
                partition,
                wanted,
            )
        self._ledger.lanes[partition].watermark.pass_gap(start)

    async def keep_measuring(self) -> None:
        while True:
            await asyncio.sleep(_MEASURE_EVERY_SECONDS)
            lanes = self._ledger.lanes
            try:
                extents = await self._transport.extents(list(lanes))
            except BrokerError as error:
                logger.debug("%s", error)  # The commits fail too, and say so.
                continue
            if lanes is self._ledger.lanes:
                for partition, extent in extents.items():
                    self._measure(lanes[partition], extent)

    def _measure(self, lane: Lane, extent: Extent) -> None:
        if extent.start <= extent.position <= extent.end:
            lane.watermark.pass_gap(extent.position)  # Such as a transaction's marker at the end.
        if lane.committed:
            lag = extent.end - max(lane.committed.offset, extent.start)
            self._metrics.lag.labels(*lane.partition).set(max(0, lag))

        position, seconds = self._stalls.get(lane, (-1, 0))
        stalled = not lane.paused and position == extent.position < extent.end
        seconds = seconds + _MEASURE_EVERY_SECONDS if stalled else 0
        self._stalls[lane] = (extent.position, seconds)
        if seconds > max(self._transport.timeout, _LEAST_STALL_SECONDS):
            raise BrokerError(
                f"{lane.partition} has records to read, but none came in {seconds:g} s. "
                "Start the worker again."
            )
