"""Reads messages again from the input topics, since a verdict has no prompt or context."""

from collections.abc import Iterable
from contextlib import suppress

from aiokafka import TopicPartition

from factstream.stream.kafka.transport import as_record
from factstream.stream.transport import Record
from factstream_producers import InputError, KafkaSettings
from factstream_producers.readers import RecordSettings, Skip, read_record
from factstream_producers.subscriber import TopicReader
from factstream_schemas import Message, Review, Source


async def reviewed_messages(
    kafka: KafkaSettings, settings: RecordSettings, reviews: Iterable[Review]
) -> dict[str, Message]:
    """Return those that Kafka still has, by their review's id."""
    found = {}
    for review in reviews:
        record = review.source and await record_at(kafka, review.source)
        messages = _messages(record, settings) if record else []
        if same := [message for message in messages if message.text == review.text]:
            found[review.id] = same[0]
    return found


async def record_at(kafka: KafkaSettings, source: Source) -> Record | None:
    partition, offset = TopicPartition(source.topic, source.partition), source.offset
    async with TopicReader(kafka, [source.topic]) as reader:
        if not reader.starts.get(partition, 0) <= offset < reader.ends.get(partition, 0):
            return None
        reader.seek({partition: offset})
        batches = [batch async for batch in reader.until({partition: offset + 1})]
    return next((as_record(r) for batch in batches for r in batch if r.offset == offset), None)


def _messages(record: Record, settings: RecordSettings) -> list[Message]:
    position = record.position
    with suppress(InputError):
        read = read_record(record.value, record.key, record.headers, settings, position=position)
        return [] if isinstance(read, Skip) else read
    return []
