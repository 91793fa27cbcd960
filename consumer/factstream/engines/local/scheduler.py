"""One thread runs all local model work, in batches, most urgent first."""

import asyncio
import hashlib
import logging
import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeVar

import torch
from cachetools import LRUCache

from factstream.engines.local.devices import is_out_of_memory, memory_outage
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
# On a CPU a longer batch is no faster, takes more memory, and keeps the next verdict waiting.
_BATCH_CHARACTERS = 2000
_GPU_BATCH_FACTOR = 16
# After running out of memory, a model's batches double again in about 700 batches.
_REGROWTH = 1.001
_REMEMBERED_OUTPUTS = 20_000


@dataclass
class _Job:
    turn: Turn
    arrival: int
    name: str
    model: Callable[[list[Any]], Sequence[Any]]
    item: Any
    length: int
    batch_size: int
    result: asyncio.Future[Any]
    charge: Callable[[float], None]


class Scheduler:
    """Batches inputs across callers. A cancelled caller's waiting inputs are never run.

    A caller's deadline is charged its share of each batch that it is in, and none of the wait.
    """

    def __init__(self, device: str = "cpu", metrics: CheckerMetrics | None = None) -> None:
        self._metrics = metrics or CheckerMetrics()
        self._batch_factor = _GPU_BATCH_FACTOR if device.startswith("cuda") else 1
        self._shrunk_to: dict[object, float] = {}
        """The characters in a batch, for each model that has run out of memory."""
        self._outputs = LRUCache[tuple[object, bytes], Any](_REMEMBERED_OUTPUTS)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="factstream-models")
        self._waiting: list[_Job] = []
        self._arrivals = count()
        self._runner: asyncio.Task[None] | None = None
        self._shares = Shares()
        self._changed = asyncio.Event()

    async def run(
        self,
        name: str,
        model: Callable[[list[Input]], Sequence[Output]],
        items: Sequence[Input],
        batch_size: int = 16,
    ) -> list[Output]:
        """Return model(items), computed off the event loop. `name` is for usage counts."""
        record_model_inputs(name, len(items))
        return await self._run(name, model, items, batch_size)

    async def run_once(
        self,
        name: str,
        model: Callable[[list[Input]], Sequence[Output]],
        items: Sequence[Input],
        batch_size: int = 16,
    ) -> list[Output]:
        """Like `run`, for small outputs: a correction asks much of what its verdict asked."""
        record_model_inputs(name, len(items))
        keys = [(model, hashlib.sha256(repr(item).encode()).digest()) for item in items]
        known = {key: self._outputs[key] for key in keys if key in self._outputs}
        new = {key: item for key, item in zip(keys, items, strict=True) if key not in known}
        outputs = await self._run(name, model, list(new.values()), batch_size)
        for key, output in zip(new, outputs, strict=True):
            known[key] = self._outputs[key] = output
        return [known[key] for key in keys]

    async def _run(
        self,
        name: str,
        model: Callable[[list[Input]], Sequence[Output]],
        items: Sequence[Input],
        batch_size: int,
    ) -> list[Output]:
        # A long list queues anew for each part, so it takes turns, and the queue stays short.
        lengths = [len(str(item)) for item in items]
        order = sorted(range(len(items)), key=lengths.__getitem__)
        outputs: dict[int, Output] = {}
        for start in range(0, len(order), _ITEMS_PER_TURN):
            part = order[start : start + _ITEMS_PER_TURN]
            sized = [(items[place], lengths[place]) for place in part]
            outputs.update(
                zip(part, await self._queue(name, model, sized, batch_size), strict=True)
            )
        return [outputs[place] for place in range(len(items))]

    async def _queue(
        self,
        name: str,
        model: Callable[[list[Input]], Sequence[Output]],
        sized: Sequence[tuple[Input, int]],
        batch_size: int,
    ) -> list[Output]:
        loop = asyncio.get_running_loop()
        turn = current_turn()
        turn.on_end, place = self._changed, (turn, next(self._arrivals))
        with not_counted() as charge:
            jobs = [
                _Job(*place, name, model, item, length, batch_size, loop.create_future(), charge)
                for item, length in sized
            ]
            self._waiting += jobs
            self._changed.set()
            if self._runner is None or self._runner.done():
                self._runner = loop.create_task(self._drain())
            try:
                return list(await asyncio.gather(*(job.result for job in jobs)))
            finally:
                for job in jobs:
                    job.result.cancel()

    async def close(self) -> None:
        """Drop waiting work, and wait for the batch that is running."""
        for job in self._waiting:
            job.result.cancel()
        if self._runner is not None:
            await self._runner
        self._thread.shutdown()

    async def _drain(self) -> None:
        while batch := self._next_batch():
            started, served = time.perf_counter(), batch[0].turn.urgency
            await self._execute(batch)
            waiting = {job.turn.urgency for job in self._waiting if not job.result.cancelled()}
            self._shares.record(served, time.perf_counter() - started, waiting)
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
        favoured = self._shares.favoured
        return min(
            self._waiting,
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
            if job.model == first.model
            and job.turn.urgency == first.turn.urgency
            and abs(job.length - first.length) <= 20 + first.length // 4
        ]
        peers.sort(key=lambda job: (job is not first, abs(job.length - first.length)))
        fitting = min(first.batch_size, _BATCH_CHARACTERS // (first.length + 1) or 1)
        fitting *= self._batch_factor
        if limit := self._shrunk_to.get(first.model):
            fitting = min(fitting, int(limit) // (first.length + 1) or 1)
        return peers[:fitting]

    async def _execute(self, batch: list[_Job]) -> None:
        loop = asyncio.get_running_loop()
        started = time.perf_counter()
        try:
            with watched():
                outputs = await loop.run_in_executor(
                    self._thread, batch[0].model, [job.item for job in batch]
                )
            results = list(zip(batch, outputs, strict=True))
        except Exception as error:
            # The frames hold the batch's tensors.
            traceback.clear_frames(error.__traceback__)
            await self._recover(batch, error)
            return
        seconds, name = time.perf_counter() - started, batch[0].name
        limit = self._shrunk_to.pop(batch[0].model, 0)
        if 0 < limit < _BATCH_CHARACTERS * _GPU_BATCH_FACTOR:
            self._shrunk_to[batch[0].model] = limit * _REGROWTH
        self._metrics.batch_size.labels(name).observe(len(batch))
        self._metrics.model_seconds.labels(name).inc(seconds)
        for job, output in results:
            if not job.result.done():
                job.charge(seconds / len(batch))
                job.result.set_result(output)

    async def _recover(self, batch: list[_Job], error: Exception) -> None:
        first = batch[0]
        if is_out_of_memory(error):
            torch.cuda.empty_cache()
            if half := len(batch) // 2:
                # The jobs are still waiting, and go into smaller batches.
                self._shrunk_to[first.model] = half * (first.length + 1)
                logger.warning("The GPU ran out of memory. Halving the %s batches.", first.name)
                return
            error = memory_outage()
        if len(batch) > 1:
            # One bad input must not fail the other messages that shared its batch.
            for job in batch:
                await self._execute([job])
        elif not first.result.done():
            first.result.set_exception(error)
