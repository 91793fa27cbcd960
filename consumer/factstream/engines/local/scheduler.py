"""Runs all local model work off the event loop, in batches, most urgent first."""

import asyncio
import hashlib
import logging
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, TypeVar

import torch
from cachetools import LRUCache

from factstream.engines.local.devices import is_out_of_memory, memory_outage
from factstream.engines.local.lanes import Lanes
from factstream.engines.local.urgency import Shares, Turn, current_turn
from factstream.engines.usage import record_model_inputs
from factstream.runtime.deadlines import not_counted
from factstream.runtime.metrics import CheckerMetrics
from factstream.runtime.watchdog import watched

logger = logging.getLogger(__name__)

Input = TypeVar("Input")
Output = TypeVar("Output")

# A batch cannot be interrupted, and a caller's next step is seldom further away than this.
_HOLD_SECONDS = 0.05
_ITEMS_PER_TURN = 64
# A batch holds fewer inputs that are longer than this. On a CPU a larger one is no faster, takes
# more memory, and keeps the next verdict waiting.
_SHORT_INPUT_CHARACTERS = 125
_GPU_BATCH_FACTOR = 16
# After running out of memory, a model's batches double again in about 700 batches.
_REGROWTH = 1.001
_REMEMBERED_OUTPUTS = 20_000


@dataclass(frozen=True)
class _Model:
    name: str
    call: Callable[[list[Any]], Sequence[Any]]
    batch_size: int
    is_reentrant: bool


@dataclass(eq=False)
class _Job:
    turn: Turn
    arrival: int
    model: _Model
    item: Any
    length: int
    result: asyncio.Future[Any]
    charge: Callable[[float], None]


class Scheduler:
    """Batches inputs across callers. A cancelled caller's waiting inputs are never run.

    A caller's deadline is charged its share of each batch that it is in, and none of the wait.
    """

    def __init__(
        self, device: str = "cpu", metrics: CheckerMetrics | None = None, *, may_split: bool = False
    ) -> None:
        self._metrics = metrics or CheckerMetrics()
        self._batch_factor = _GPU_BATCH_FACTOR if device.startswith("cuda") else 1
        self._shrunk_to: dict[_Model, float] = {}
        """The characters in a batch, for each model that has run out of memory."""
        self._outputs = LRUCache[tuple[object, bytes], Any](_REMEMBERED_OUTPUTS)
        self._lanes = Lanes(may_split=may_split and device == "cpu")
        self._waiting: list[_Job] = []
        self._arrivals = count()
        self._runners: dict[int, asyncio.Task[None]] = {}
        self._running: set[_Job] = set()
        self._shares = Shares()
        self._changed = asyncio.Event()

    async def run(
        self,
        name: str,
        model: Callable[[list[Input]], Sequence[Output]],
        items: Sequence[Input],
        batch_size: int = 16,
        *,
        reentrant: bool = False,
    ) -> list[Output]:
        """Return model(items), computed off the event loop. `name` is for usage counts.

        Two batches of one name run at once only if their model is `reentrant`.
        """
        record_model_inputs(name, len(items))
        return await self._run(_Model(name, model, batch_size, reentrant), items)

    async def run_once(
        self,
        name: str,
        model: Callable[[list[Input]], Sequence[Output]],
        items: Sequence[Input],
        batch_size: int = 16,
        *,
        reentrant: bool = False,
    ) -> list[Output]:
        """Like `run`, for small outputs: a correction asks much of what its verdict asked."""
        record_model_inputs(name, len(items))
        keys = [(model, hashlib.sha256(repr(item).encode()).digest()) for item in items]
        known = {key: self._outputs[key] for key in keys if key in self._outputs}
        new = {key: item for key, item in zip(keys, items, strict=True) if key not in known}
        outputs = await self._run(_Model(name, model, batch_size, reentrant), list(new.values()))
        for key, output in zip(new, outputs, strict=True):
            known[key] = self._outputs[key] = output
        return [known[key] for key in keys]

    async def _run(self, model: _Model, items: Sequence[Any]) -> list[Any]:
        # A long list queues anew for each part, so it takes turns, and the queue stays short.
        lengths = [len(str(item)) for item in items]
        order = sorted(range(len(items)), key=lengths.__getitem__)
        outputs: dict[int, Any] = {}
        for start in range(0, len(order), _ITEMS_PER_TURN):
            part = order[start : start + _ITEMS_PER_TURN]
            sized = [(items[place], lengths[place]) for place in part]
            outputs.update(zip(part, await self._queue(model, sized), strict=True))
        return [outputs[place] for place in range(len(items))]

    async def _queue(self, model: _Model, sized: Sequence[tuple[Any, int]]) -> list[Any]:
        loop = asyncio.get_running_loop()
        turn = current_turn()
        turn.on_end, place = self._changed, (turn, next(self._arrivals))
        with not_counted() as charge:
            jobs = [_Job(*place, model, *item, loop.create_future(), charge) for item in sized]
            self._waiting += jobs
            self._changed.set()
            for lane in range(self._lanes.count):
                if lane not in self._runners or self._runners[lane].done():
                    self._runners[lane] = loop.create_task(self._drain(lane))
            try:
                return list(await asyncio.gather(*(job.result for job in jobs)))
            finally:
                for job in jobs:
                    job.result.cancel()

    async def close(self) -> None:
        """Drop waiting work, and wait for the batch that is running."""
        for job in self._waiting:
            job.result.cancel()
        for runner in list(self._runners.values()):
            await runner
        self._lanes.close()

    async def _drain(self, lane: int) -> None:
        while batch := self._next_batch():
            is_beside_another = bool(self._running)
            self._running.update(batch)
            is_split = self._lanes.count > 1 and (is_beside_another or self._first())
            try:
                seconds = await self._execute(batch, lane if is_split else None)
            finally:
                self._running.difference_update(batch)
            waiting = {job.turn.urgency for job in self._waiting if not job.result.cancelled()}
            self._shares.record(batch[0].turn.urgency, seconds, waiting)
            await self._hold([job.turn for job in batch])

    async def _hold(self, served: Sequence[Turn]) -> None:
        """Keep less urgent work back while those just served prepare their next step."""

        def would_be_overtaken() -> bool:
            first = self._first()
            return (
                first is not None
                and first.turn.urgency is not self._shares.favoured
                and any(not own.is_over and own.urgency < first.turn.urgency for own in served)
            )

        with suppress(TimeoutError):
            async with asyncio.timeout(_HOLD_SECONDS):
                while would_be_overtaken():
                    self._changed.clear()
                    await self._changed.wait()

    def _first(self) -> _Job | None:
        self._waiting = [job for job in self._waiting if not job.result.done()]
        favoured, busy = self._shares.favoured, {job.model.name for job in self._running}
        return min(
            (
                job
                for job in self._waiting
                if job not in self._running
                and (job.model.is_reentrant or job.model.name not in busy)
            ),
            key=lambda job: (job.turn.urgency is not favoured, job.turn.urgency, job.arrival),
            default=None,
        )

    def _next_batch(self) -> list[_Job]:
        if (first := self._first()) is None:
            return []
        # Padding is paid for, so a batch holds inputs of about one length.
        peers = [
            job
            for job in self._waiting
            if job not in self._running
            and job.model == first.model
            and job.turn.urgency == first.turn.urgency
            and abs(job.length - first.length) <= 20 + first.length // 4
        ]
        peers.sort(key=lambda job: (job is not first, abs(job.length - first.length)))
        size = first.model.batch_size
        fitting = min(size, size * _SHORT_INPUT_CHARACTERS // (first.length + 1) or 1)
        fitting *= self._batch_factor
        if limit := self._shrunk_to.get(first.model):
            fitting = min(fitting, int(limit) // (first.length + 1) or 1)
        return peers[:fitting]

    async def _execute(self, batch: list[_Job], half: int | None) -> float:
        """Return the seconds that it took of all the cores."""
        model, started = batch[0].model, time.perf_counter()
        try:
            with watched():
                work = partial(model.call, [job.item for job in batch])
                results = list(zip(batch, await self._lanes.run(work, half), strict=True))
        except Exception as error:
            # The frames hold the batch's tensors.
            traceback.clear_frames(error.__traceback__)
            return await self._recover(batch, half, error)
        seconds = (time.perf_counter() - started) / (1 if half is None else self._lanes.count)
        limit = self._shrunk_to.pop(model, 0)
        if 0 < limit < model.batch_size * _SHORT_INPUT_CHARACTERS * _GPU_BATCH_FACTOR:
            self._shrunk_to[model] = limit * _REGROWTH
        self._metrics.batch_size.labels(model.name).observe(len(batch))
        self._metrics.model_seconds.labels(model.name).inc(seconds)
        for job, output in results:
            if not job.result.done():
                job.charge(seconds / len(batch))
                job.result.set_result(output)
        return seconds

    async def _recover(self, batch: list[_Job], half: int | None, error: Exception) -> float:
        first = batch[0]
        if is_out_of_memory(error):
            torch.cuda.empty_cache()
            if fewer := len(batch) // 2:
                # The jobs are still waiting, and go into smaller batches.
                self._shrunk_to[first.model] = fewer * (first.length + 1)
                name = first.model.name
                logger.warning("The GPU ran out of memory. Halving the %s batches.", name)
                return 0
            error = memory_outage()
        if len(batch) > 1:
            # One bad input must not fail the other messages that shared its batch.
            return sum([await self._execute([job], half) for job in batch])
        if not first.result.done():
            first.result.set_exception(error)
        return 0
