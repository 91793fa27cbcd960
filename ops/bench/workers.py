"""Four workers against one, with a checker that only waits."""

import asyncio
import time
from pathlib import Path

from bench.on_kafka import fill, new_topics, running_workers, until
from bench.report import Row
from broker import Broker
from factstream import records
from factstream_producers import KafkaSettings
from factstream_schemas import Correction, Message, Source, Verdict

_POSTS, _WAIT_SECONDS = 2400, 0.2
_IN_FLIGHT = 16  # With more, the four would wait for the one process that they share.


class _Waiting:
    async def verify(self, message: Message, source: Source) -> Verdict:
        await asyncio.sleep(_WAIT_SECONDS)
        return records.unchecked(message, source, "benchmark")

    async def correct(self, message: Message, verdict: Verdict) -> Correction:
        return records.withheld(message, verdict, "benchmark")


async def _rate(kafka: KafkaSettings, workers: int) -> float:
    topics = await new_topics(kafka, f"workers-{workers}")
    async with running_workers(kafka, topics, _Waiting(), workers, _IN_FLIGHT) as verdicts:
        started = time.perf_counter()
        await fill(kafka, topics, ["A post."] * _POSTS)
        return _POSTS / (await until(lambda: verdicts() >= _POSTS) - started)


async def measure(data: Path) -> list[Row]:
    with Broker() as broker:
        kafka = KafkaSettings(bootstrap_servers=broker.address)
        one, four = await _rate(kafka, 1), await _rate(kafka, 4)
    work = f"Four workers, with a checker that waits {_WAIT_SECONDS:g} s"
    return [Row(work, f"{four:.0f} against {one:.0f} posts/s for one", four / one, "×", ("≥", 3.5))]
