"""The consumer loop: many records in flight, and no commit before their outputs are safe."""

import asyncio
import logging
from collections import Counter
from itertools import count

from factstream.metrics import Metrics
from factstream.stream.handler import Checker, Handler
from factstream.stream.lane import Lane
from factstream.stream.outbox import Outbox
from factstream.stream.settings import WorkerSettings
from factstream.stream.transport import Partition, Record, Transport
from factstream_producers import BrokerError
from factstream_schemas import Topics

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_COMMIT_EVERY_SECONDS = 0.5
_LAG_EVERY_SECONDS = 3


class Worker:
    def __init__(
        self,
        transport: Transport,
        checker: Checker,
        settings: WorkerSettings,
        topics: Topics,
        metrics: Metrics,
        *,
        correct: bool = True,
    ) -> None:
        self._transport = transport
        self._settings = settings
        self._topics = topics
        self._metrics = metrics
        outbox = Outbox(transport, topics, metrics)
        self._handler = Handler(
            checker, outbox, correct=correct, keys_are_ids=settings.keys_are_ids
        )
        self._lanes: dict[Partition, Lane] = {}
        self._jobs: dict[asyncio.Task[None], Record] = {}
        self._servings = count(1)
        self._stopping = asyncio.Event()
        self._failure: BaseException | None = None
        self._releasing = asyncio.Lock()
        self._committing = asyncio.Lock()

    def stop(self) -> None:
        """Make `run` drain, commit and return."""
        self._stopping.set()

    async def run(self) -> None:
        """Work until stopped. If it raises, what was not finished is not committed either."""
        async with self._transport.joined(self._topics.inputs, self._release):
            loops = [
                asyncio.create_task(loop())
                for loop in (self._keep_polling, self._keep_committing, self._keep_measuring_lag)
            ]
            for loop in loops:
                loop.add_done_callback(self._stop_if_failed)
            try:
                await self._stopping.wait()
            finally:
                self.stop()
                for loop in loops:
                    loop.cancel()
                await self._release()
        if self._failure is not None:
            raise self._failure

    async def _keep_polling(self) -> None:
        # It polls even when all is paused, or the group would take it for dead.
        while not self._stopping.is_set():
            for record in await self._transport.poll(_POLL_SECONDS):
                # Only on a partition's first record, so none can arrive ahead of its lane.
                if record.partition not in self._lanes:
                    self._lanes[record.partition] = Lane()
                self._lanes[record.partition].receive(record)
            self._start_jobs()

    def _start_jobs(self) -> None:
        limit = self._settings.max_in_flight
        accepting = not self._stopping.is_set() and not self._releasing.locked()
        while accepting and len(self._jobs) < limit and (lane := self._next_lane()):
            record = lane.waiting.popleft()
            lane.last_served = next(self._servings)
            job = asyncio.create_task(self._process(lane, record))
            self._jobs[job] = record
            job.add_done_callback(self._on_job_done)
        self._metrics.in_flight.set(len(self._jobs))
        if accepting:
            full = [part for part, lane in self._lanes.items() if len(lane.waiting) >= limit]
            self._transport.pause_only(full)

    def _next_lane(self) -> Lane | None:
        """Serve the topic with least in flight, and its partitions in turn."""
        # Slow answers would come to hold every slot, and a new post would wait for one to end.
        limit = self._settings.max_in_flight
        share = limit - limit // 4 if len(self._topics.inputs) > 1 else limit
        busy = Counter(record.partition.topic for record in self._jobs.values())
        ready = [
            (partition, lane)
            for partition, lane in self._lanes.items()
            if lane.waiting and busy[partition.topic] < share
        ]
        if not ready:
            return None
        return min(ready, key=lambda pair: (busy[pair[0].topic], pair[1].last_served))[1]

    async def _process(self, lane: Lane, record: Record) -> None:
        await self._handler.handle(record, lane.claim_turn)
        lane.watermark.finish(record.offset)

    def _on_job_done(self, job: asyncio.Task[None]) -> None:
        del self._jobs[job]
        self._stop_if_failed(job)
        self._start_jobs()

    def _stop_if_failed(self, task: asyncio.Task[None]) -> None:
        error = None if task.cancelled() else task.exception()
        if task.cancelled() and not task.cancelling():
            # Not by us, so its work would stay undone while the worker looked healthy.
            error = RuntimeError("a task was cancelled from within")
        if error is not None:
            self._failure = self._failure or error
            self.stop()

    async def _release(self) -> None:
        """Give up every partition: drain briefly, drop what is left, and commit what is done."""
        async with self._releasing:
            if self._jobs:
                logger.info("Finishing %d messages in flight.", len(self._jobs))
                await asyncio.wait(self._jobs, timeout=self._settings.drain_timeout)
            if self._jobs:
                logger.info("Leaving %d messages to be checked again.", len(self._jobs))
                for job in self._jobs:
                    job.cancel()
                await asyncio.wait(self._jobs)
            await self._commit()
            self._lanes.clear()
            self._metrics.lag.clear()

    async def _keep_committing(self) -> None:
        while not self._stopping.is_set():
            await asyncio.sleep(_COMMIT_EVERY_SECONDS)
            await self._commit()

    async def _commit(self) -> None:
        # A release waits here for a commit under way. One that outlived the rebalance could
        # rewind the next owner's offset.
        async with self._committing:
            lanes = dict(self._lanes)
            offsets = {
                partition: offset
                for partition, lane in lanes.items()
                if (offset := lane.watermark.committable) is not None and offset != lane.committed
            }
            if not offsets:
                return
            try:
                await self._transport.commit(offsets)
            except BrokerError as error:
                logger.warning("Some messages may be checked twice: %s", error)
                return
            for partition, offset in offsets.items():
                lanes[partition].committed = offset

    async def _keep_measuring_lag(self) -> None:
        while not self._stopping.is_set():
            try:
                lags = await self._transport.lag()
            except BrokerError as error:
                logger.warning("%s", error)
            else:
                self._metrics.lag.clear()
                for (topic, number), lag in lags.items():
                    self._metrics.lag.labels(topic, number).set(lag)
            await asyncio.sleep(_LAG_EVERY_SECONDS)
