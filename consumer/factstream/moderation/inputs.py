"""Reads messages again from the input topics, since a verdict has no prompt or context."""

from collections.abc import AsyncGenerator, Collection, Iterable
from contextlib import aclosing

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
    async with aclosing(records_at(kafka, [source])) as records:
        return await anext(records, None)


async def records_at(
    kafka: KafkaSettings, sources: Collection[Source]
) -> AsyncGenerator[Record, None]:
    """Yield those that Kafka still has, in each partition's order."""
    wanted = {(source.topic, source.partition, source.offset) for source in sources}
    if not wanted:
        return
    async with TopicReader(kafka, {source.topic for source in sources}) as reader:
        for topic, number, offset in sorted(wanted):
            partition = TopicPartition(topic, number)
            # The position starts at the partition's start, and may pass several in one fetch.
            if reader.positions.get(partition, 0) <= offset < reader.ends.get(partition, 0):
                reader.seek({partition: offset})
                async for batch in reader.until({partition: offset + 1}):
                    for record in batch:
                        if (topic, number, record.offset) in wanted:
                            yield as_record(record)


async def messages_in(record: Record, reader: RecordReader) -> list[Message]:
    """A record that cannot be read still names its messages, or is known by its position."""
    try:
        reading = await reader.read(record)
    except InputError as error:
        return [Message(id=name, text="") for name in error.message_ids or [record.position]]
    return [] if isinstance(reading, Skip) else reading
