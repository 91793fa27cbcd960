"""Times workers over a backlog on a real broker."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

from factstream.runtime.overlap import MAX_IN_FLIGHT
from factstream.stream.attempts import Checker
from factstream.stream.kafka.transport import KafkaTransport
from factstream.stream.metrics import Metrics
from factstream.stream.settings import WorkerSettings
from factstream.stream.worker import Worker
from factstream_producers import KafkaSettings, Publisher
from factstream_producers.topics import ensure_topics
from factstream_schemas import Label, Message, Topics


async def new_topics(kafka: KafkaSettings, prefix: str) -> Topics:
    topics = Topics.model_validate({name: f"{prefix}.{name}" for name in Topics.model_fields})
    names = topics.inputs | topics.outputs
    await ensure_topics(kafka, names, create=names)
    return topics


async def fill(kafka: KafkaSettings, topics: Topics, texts: Sequence[str]) -> None:
    async with Publisher(kafka) as publisher:
        posts = (Message(id=str(number), text=text) for number, text in enumerate(texts))
        await publisher.confirm([await publisher.enqueue(p, topics.posts_topic) for p in posts])


@asynccontextmanager
async def running_workers(
    kafka: KafkaSettings,
    topics: Topics,
    checker: Checker,
    count: int,
    max_in_flight: int = MAX_IN_FLIGHT,
) -> AsyncIterator[Callable[[], float]]:
    """Yield, once all have partitions, a count of the verdicts that Kafka has acknowledged."""
    settings = WorkerSettings(group=topics.posts_topic, max_in_flight=max_in_flight)
    metrics = Metrics(topics.inputs)
    workers = [
        Worker(KafkaTransport(kafka, settings), checker, settings, topics, metrics)
        for _ in range(count)
    ]
    tasks = [asyncio.create_task(worker.run()) for worker in workers]
    counters = [metrics.messages.labels(topics.posts_topic, label) for label in Label]
    try:
        await until(lambda: not any(worker.health.why_not_ready() for worker in workers))
        yield lambda: sum(counter._value.get() for counter in counters)
    finally:
        for worker in workers:
            worker.stop()
        await asyncio.gather(*tasks)


async def until(condition: Callable[[], bool]) -> float:
    """Return the time at which it came true."""
    async with asyncio.timeout(600):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    return time.perf_counter()
