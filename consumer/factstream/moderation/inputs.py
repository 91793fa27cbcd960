"""Reads messages again from the input topics, since a verdict has no prompt or context."""

from collections.abc import Iterable

from aiokafka import TopicPartition

from factstream.stream.kafka.transport import as_record
from factstream.stream.reader import RecordReader
from factstream.stream.transport import Record
from factstream_producers import InputError, KafkaSettings
from factstream_producers.readers import Skip
from factstream_producers.subscriber import TopicReader
from factstream_schemas import Message, Review, Source


async def reviewed_messages(
    kafka: KafkaSettings, reader: RecordReader, reviews: Iterable[Review]
) -> dict[str, Message]:
    """Return those that Kafka still has, by their review's id."""
    found = {}
    for review in reviews:
        record = review.source and await record_at(kafka, review.source)
        messages = await messages_in(record, reader) if record else []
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


async def messages_in(record: Record, reader: RecordReader) -> list[Message]:
    """A record that cannot be read still names its messages, or is known by its position."""
    try:
        reading = await reader.read(record)
    except InputError as error:
        return [Message(id=name, text="") for name in error.message_ids or [record.position]]
    return [] if isinstance(reading, Skip) else reading
