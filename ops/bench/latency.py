"""A verdict's latency at half of a worker's capacity, against an idle worker's."""

import asyncio
import random
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import quantiles

import orjson

from bench.report import Row
from bench.sets import cases, index_of, ready_checker
from factstream.stream.memory import MemoryBroker, MemoryTransport
from factstream.stream.metrics import Metrics
from factstream.stream.settings import WorkerSettings
from factstream.stream.transport import Record
from factstream.stream.worker import Worker
from factstream_schemas import Topics

_POSTS, _FALSE_POSTS = 160, 17  # About 16 of the false ones are refuted, and so corrected.
_TOPICS = Topics()


class _Stream:
    def __init__(self, broker: MemoryBroker) -> None:
        self._broker = broker
        self._sent: list[Record] = []

    def send(self, text: str) -> None:
        post = orjson.dumps({"id": str(len(self._sent)), "text": text})
        self._sent.append(self._broker.append(_TOPICS.posts_topic, b"%d" % len(self._sent), post))

    async def until_idle(self) -> None:
        def is_idle() -> bool:
            verdicts = self._broker.records(_TOPICS.verdicts_topic)
            refuted = sum(orjson.loads(v.value or b"")["label"] == "refuted" for v in verdicts)
            return len(verdicts) == len(self._sent) and self.corrections == refuted

        await self._broker.until(is_idle)

    @property
    def corrections(self) -> int:
        return len(self._broker.records(_TOPICS.corrections_topic))

    def p95(self) -> float:
        latencies = [
            verdict.timestamp
            - self._sent[int(orjson.loads(verdict.value or b"")["message_id"])].timestamp
            for verdict in self._broker.records(_TOPICS.verdicts_topic)
        ]
        return quantiles(latencies, n=20)[-1]


@asynccontextmanager
async def _new_worker(index: Path) -> AsyncIterator[_Stream]:
    broker = MemoryBroker()
    async with ready_checker(index) as checker:
        worker = Worker(MemoryTransport(broker), checker, WorkerSettings(), _TOPICS, Metrics())
        running = asyncio.create_task(worker.run())
        yield _Stream(broker)
        worker.stop()
        await running


async def measure(data: Path) -> list[Row]:
    folder = data / "fever-correction"
    index, draw = await index_of(folder), random.Random(0)
    false, true = (
        list(dict.fromkeys(case["text"] for case in cases(folder) if case["label"] == label))
        for label in ("refuted", "supported")
    )
    posts = draw.sample(false, _FALSE_POSTS) + draw.sample(true, _POSTS - _FALSE_POSTS)
    draw.shuffle(posts)

    async with _new_worker(index) as backlog:
        started = time.perf_counter()
        for post in posts:
            backlog.send(post)
        await backlog.until_idle()
        capacity = len(posts) / (time.perf_counter() - started)
    async with _new_worker(index) as idle:
        for post in posts:
            idle.send(post)
            await idle.until_idle()
    async with _new_worker(index) as busy:
        # Random gaps, scaled so that their mean is exactly that of half the capacity.
        gaps = [draw.expovariate(1) for _ in posts]
        due = time.perf_counter()
        for post, gap in zip(posts, gaps, strict=True):
            due += gap * len(posts) / sum(gaps) / (capacity / 2)
            await asyncio.sleep(due - time.perf_counter())
            busy.send(post)
        await busy.until_idle()

    work = (
        f"p95 verdict latency at half of {capacity:.1f} posts/s, "
        f"{busy.corrections / len(posts):.0%} corrected"
    )
    figures = f"{busy.p95():.2f} against {idle.p95():.2f} s when idle"
    return [Row(work, figures, busy.p95() / idle.p95(), target=("≤", 3))]
