"""Reads output topics outside any consumer group, so it takes nothing from other readers."""

import logging
from collections.abc import AsyncGenerator, AsyncIterator, Collection
from contextlib import aclosing

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from pydantic import ValidationError

from factstream_producers.connection import KafkaSettings, broker_call, close_client
from factstream_producers.topics import ensure_topics
from factstream_schemas import Output, parse_output

logger = logging.getLogger(__name__)


async def read_outputs(
    settings: KafkaSettings, topics: Collection[str], *, last: int | None = None, follow: bool
) -> AsyncGenerator[Output, None]:
    """Yield what the topics hold, or its `last` records. With `follow`, go on with new ones."""
    async with aclosing(read_records(settings, topics, last=last, follow=follow)) as records:
        async for record in records:
            try:
                yield parse_output(record.value or b"")
            except ValidationError:
                position = f"{record.topic}:{record.partition}:{record.offset}"
                logger.warning("Skipped %s, which is not a factstream record.", position)


async def read_records(
    settings: KafkaSettings, topics: Collection[str], *, last: int | None = None, follow: bool
) -> AsyncGenerator[ConsumerRecord, None]:
    """The same for any topic, with each record as Kafka has it."""
    await ensure_topics(settings, topics)
    consumer = AIOKafkaConsumer(
        *topics,
        **settings.client_options(),
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        fetch_max_wait_ms=100,
    )
    try:
        async with broker_call(settings, "read the topics"):
            await consumer.start()
            ends = await consumer.end_offsets(list(consumer.assignment()))
            starts = await consumer.beginning_offsets(list(ends))
        for partition, end in ends.items():
            start = starts[partition]
            consumer.seek(partition, start if last is None else max(start, end - last))
        async for record in _records(settings, consumer, ends, last, follow):
            yield record
    finally:
        await close_client(consumer.stop())


async def _records(
    settings: KafkaSettings,
    consumer: AIOKafkaConsumer,
    ends: dict[TopicPartition, int],
    last: int | None,
    follow: bool,
) -> AsyncIterator[ConsumerRecord]:
    # Any partition may hold the newest records, so all are read before the last are chosen.
    held: list[ConsumerRecord] = []
    while behind := [part for part, end in ends.items() if await consumer.position(part) < end]:
        batch = await _poll(consumer, behind)
        if not batch:
            async with broker_call(settings, "read the topics"):
                await consumer.end_offsets(behind)  # Tells an outage from a slow fetch.
        if last is None:
            for record in batch:
                yield record
        else:
            held += batch
    held.sort(key=lambda record: record.timestamp)
    old = [r for r in held if r.offset < ends[TopicPartition(r.topic, r.partition)]]
    left_out = set(map(id, old[: max(0, len(old) - (last or 0))]))
    for record in held:
        if id(record) not in left_out:
            yield record
    while follow:
        for record in await _poll(consumer, []):
            yield record


async def _poll(
    consumer: AIOKafkaConsumer, partitions: list[TopicPartition]
) -> list[ConsumerRecord]:
    batches = await consumer.getmany(*partitions, timeout_ms=500)
    records = (record for batch in batches.values() for record in batch)
    return sorted(records, key=lambda record: record.timestamp)
