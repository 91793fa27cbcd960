"""The consumer loop: many records in flight, and no commit before their outputs are safe."""

import asyncio
import logging
import time
from collections.abc import Collection
from contextlib import aclosing, closing
from functools import partial

from factstream.stream.attempts import Attempts, Checker
from factstream.stream.dead_letters import at_original_position
from factstream.stream.dispatch import Dispatcher
from factstream.stream.handler import EraseAccount, Handler, Job
from factstream.stream.health import Health
from factstream.stream.history import Earlier, History
from factstream.stream.lane import Lane
from factstream.stream.ledger import Ledger
from factstream.stream.metrics import Metrics
from factstream.stream.outbox import Outbox
from factstream.stream.progress import Progress
from factstream.stream.reviews import NoReviews, Reviews
from factstream.stream.settings import WorkerSettings
from factstream.stream.transport import Partition, Record, Reset, Transport
from factstream_producers import BrokerError
from factstream_schemas import Topics

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_TICK_SECONDS = 0.25
_CANCEL_SECONDS = 2
_REBALANCE_SECONDS = 120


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
        remove_unsupported: bool = False,
        health: Health | None = None,
        reviews: Reviews | None = None,
        erase_account: EraseAccount | None = None,
    ) -> None:
        self.health = health or Health(settings.stall_timeout)
        self.failure: BaseException | None = None
        self.stopping = asyncio.Event()
        self._transport = transport
        self._settings = settings
        self._topics = topics
        self._metrics = metrics
        attempts = Attempts(checker, settings, metrics, reviews or NoReviews())
        self._outages = attempts.outages
        self._handler = Handler(
            attempts,
            settings,
            correct=correct,
            remove_unsupported=remove_unsupported,
            erase_account=erase_account,
        )
        self._dispatcher = Dispatcher(settings, len(topics.inputs))
        self._ledger = Ledger(transport, settings.session_timeout, self._start_jobs)
        self._progress = Progress(transport, self._ledger, metrics)
        self._history = History(transport, topics)
        self._jobs: set[asyncio.Task[None]] = set()
        self._in_slots: dict[asyncio.Task[None], Lane] = {}
        self._releasing = asyncio.Lock()
        self._is_start_due = False

    def stop(self) -> None:
        """Make `run` drain, commit and return."""
        self.stopping.set()

    async def run(self) -> None:
        """Work until stopped. If it raises, what was not finished is not committed either."""
        self.health.obstacle = self._obstacle
        with closing(self._history):
            async with (
                aclosing(self._handler.reader),
                self._transport.joined(self._topics.inputs, self),
            ):
                await self._work()
        if self.failure is not None:
            raise self.failure

    async def _work(self) -> None:
        loops = [
            asyncio.create_task(loop)
            for loop in (
                self._keep_polling(),
                self._keep_checking_health(),
                self._ledger.keep_committing(),
                self._progress.keep_measuring(),
            )
        ]
        for loop in loops:
            loop.add_done_callback(self._stop_if_failed)
        try:
            await self.stopping.wait()
        finally:
            self.stop()
            await self.revoked()
            for loop in loops:
                loop.cancel()

    def assigned(self, partitions: Collection[Partition]) -> None:
        if not self.stopping.is_set():
            self._ledger.take(partitions)

    async def revoked(self) -> None:
        """Give up every partition: drain briefly, drop what is left, and commit what is done."""
        async with self._releasing:
            await self._drain()
            if self._jobs:
                logger.info("Leaving %d messages to be checked again.", len(self._jobs))
                for job in self._jobs:
                    job.cancel()
                # One that ignores this is left behind. The ledger lets it publish nothing.
                await asyncio.wait(self._jobs, timeout=_CANCEL_SECONDS)
            await self._ledger.release(cleanly=self.health.stall() is None)
            self._jobs.clear()
            self._in_slots.clear()
            self._metrics.lag.clear()
            self._update_gauges()

    async def _drain(self) -> None:
        if self._jobs and self._ledger.holds_lease:
            logger.info("Finishing %d messages in flight.", len(self._jobs))
            seconds = self._settings.drain_timeout
            if self._outages.down:
                seconds = min(seconds, 1)  # What waits for a dependency will not finish.
            await asyncio.wait(self._jobs, timeout=seconds)

    async def _keep_polling(self) -> None:
        # It polls even when all is paused, or the group would take it for dead.
        while not self.stopping.is_set():
            polled = await self._transport.poll(_POLL_SECONDS)
            if self.stopping.is_set() and not self._ledger.lanes:
                return
            for item in polled:
                if isinstance(item, Reset):
                    self._progress.note_reset(item)
                else:
                    self._ledger.lanes[item.partition].receive(item)
            self._start_jobs()

    async def _keep_checking_health(self) -> None:
        """Time is counted in ticks, so that a frozen process does not blame Kafka."""
        seconds_out_of_reach = 0.0
        while True:
            self.health.beat()
            await asyncio.sleep(_TICK_SECONDS)
            self._metrics.ready.set(self._obstacle() is None)
            if self._ledger.is_assigned and not self._ledger.failure:
                seconds_out_of_reach = 0
            seconds_out_of_reach += _TICK_SECONDS
            if self._ledger.failure and seconds_out_of_reach > self._transport.timeout:
                raise BrokerError(
                    f"Kafka has taken no commit for {self._transport.timeout:g} s "
                    f"(--broker-timeout). The last try: {self._ledger.failure}"
                )
            if seconds_out_of_reach > self._transport.timeout + _REBALANCE_SECONDS:
                raise BrokerError(f"cannot join the group '{self._settings.group}'.")

    def _obstacle(self) -> str | None:
        ledger = self._ledger
        if self.stopping.is_set():
            return "stopping"
        if down := self._outages.down:
            return f"waiting for {', '.join(down)}"
        if missing := self._transport.missing_topics:
            return f"the topic '{missing[0]}' does not exist"
        if ledger.failure:
            return "Kafka takes no commits"
        if not ledger.is_assigned or (ledger.lanes and not ledger.holds_lease):
            return "joining the group"
        return None

    def _start_jobs(self) -> None:
        self._is_start_due = False
        if not self.stopping.is_set() and not self._releasing.locked():
            lanes, outage = self._ledger.lanes.values(), bool(self._outages.down)
            served = self._dispatcher.to_serve(lanes, self._in_slots.values(), idle=not self._jobs)
            for lane in () if outage or self._handler.corrections.is_out_of_memory else served:
                job = asyncio.create_task(self._process(lane, lane.start()))
                self._jobs.add(job)
                self._in_slots[job] = lane
                job.add_done_callback(self._on_job_done)
            self._transport.pause_only(self._dispatcher.to_pause(lanes, outage=outage))
        self._update_gauges()

    async def _process(self, lane: Lane, record: Record) -> None:
        if lane.running_alone:
            await self._ledger.until_committed(lane)
        original = at_original_position(record)
        until_owner = partial(self._ledger.until_owner, lane)
        job = Job(
            original,
            Outbox(original, self._transport, self._topics, self._metrics, until_owner),
            lane.turns,
            free_slot=partial(self._free_slot, asyncio.current_task()),
            earlier=partial(self._earlier, lane, original),
            kills_workers=lane.is_lethal,
        )
        await self._handler.handle(job)
        lane.finish(record)
        if lane.running_alone:
            await self._ledger.until_committed(lane)

    async def _earlier(self, lane: Lane, record: Record, message_id: str) -> Earlier:
        if record.first_timestamp is not None:
            return await self._history.earlier(record, message_id, as_of=time.time())
        if lane.is_backlog(record):
            return await self._history.earlier(record, message_id, as_of=lane.assigned_at)
        return Earlier()

    def _free_slot(self, job: asyncio.Task[None] | None) -> None:
        if job is not None:
            self._in_slots.pop(job, None)
        # Slots come free in bursts, and one look at the lanes fills them all.
        if not self._is_start_due:
            self._is_start_due = True
            asyncio.get_running_loop().call_soon(self._start_jobs)

    def _on_job_done(self, job: asyncio.Task[None]) -> None:
        self._jobs.discard(job)
        self._stop_if_failed(job)
        self._free_slot(job)

    def _stop_if_failed(self, task: asyncio.Task[None]) -> None:
        error = None if task.cancelled() else task.exception()
        if task.cancelled() and not task.cancelling():
            # Not by us, so its work would stay undone while the worker looked healthy.
            error = RuntimeError("a task was cancelled from within")
        if isinstance(error, BrokerError) and self.stopping.is_set():
            logger.warning("%s", error)  # Its record stays uncommitted, as any unfinished one.
        elif error is not None:
            self.failure = self.failure or error
            self.stop()

    def _update_gauges(self) -> None:
        lanes = self._ledger.lanes.values()
        self._metrics.in_flight.set(len(self._jobs))
        self._metrics.pending_corrections.set(self._handler.corrections.pending)
        self._metrics.buffered_bytes.set(sum(lane.buffered_bytes for lane in lanes))
        self._metrics.paused.set(sum(lane.paused for lane in lanes))
        timestamps = (lane.waiting_since for lane in lanes)
        self._metrics.oldest_waiting_since = min(filter(None, timestamps), default=None)
