"""Repeated posts through a worker, against a loop that only copies them to another topic."""

import asyncio
import time
from pathlib import Path

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from bench.on_kafka import fill, new_topics, running_workers, until
from bench.report import Row
from bench.sets import cases, index_of, ready_checker, scaled
from broker import Broker
from factstream_producers import KafkaSettings
from factstream_schemas import Topics

_DISTINCT = scaled(20)
_POSTS = _DISTINCT * scaled(1500)


async def _bare_rate(kafka: KafkaSettings, topics: Topics) -> float:
    """At least once, as a worker is: what was sent is acknowledged before it is committed."""
    consumer = AIOKafkaConsumer(
        topics.posts_topic,
        **kafka.client_options(),
        group_id=f"bare-{time.monotonic()}",
        auto_offset_reset="earliest",
        enable_auto_commit=False,
    )
    producer = AIOKafkaProducer(**kafka.client_options(), enable_idempotence=True)
    async with consumer, producer:
        started, copied = time.perf_counter(), 0
        while copied < _POSTS:
            batches = await consumer.getmany(timeout_ms=500)
            for record in (record for batch in batches.values() for record in batch):
                await producer.send_and_wait(topics.dead_letters_topic, record.value, record.key)
                copied += 1
            await consumer.commit()
        return copied / (time.perf_counter() - started)


async def measure(data: Path) -> list[Row]:
    folder = data / "fever-correction"
    texts = [case["text"] for case in cases(folder) if case["label"] == "supported"][:_DISTINCT]
    with Broker() as broker:
        kafka = KafkaSettings(bootstrap_servers=broker.address)
        topics = await new_topics(kafka, "cached")
        await fill(kafka, topics, texts * (_POSTS // _DISTINCT))
        await _bare_rate(kafka, topics)  # It warms the broker up.
        plain = await _bare_rate(kafka, topics)
        async with ready_checker(await index_of(folder)) as checker:
            await asyncio.gather(*map(checker.check, texts))
            async with running_workers(kafka, topics, checker, 1) as verdicts:
                started, early = time.perf_counter(), verdicts()
                ours = (_POSTS - early) / (await until(lambda: verdicts() >= _POSTS) - started)
    work = "Cached posts through Kafka, against a bare loop that awaits each send"
    figures = f"{ours:,.0f} against {plain:,.0f} posts/s"
    return [Row(work, figures, 100 * ours / plain, "%", ("≥", 25))]
