"""Reads reviewed messages from the input topics, since a verdict has no prompt or context."""

from collections.abc import Iterable
from contextlib import suppress

from aiokafka import ConsumerRecord, TopicPartition

from factstream_producers import InputError, KafkaSettings
from factstream_producers.readers import RecordSettings, Skip, read_record
from factstream_producers.subscriber import TopicReader
from factstream_schemas import Message, Review


async def reviewed_messages(
    kafka: KafkaSettings, settings: RecordSettings, reviews: Iterable[Review]
) -> dict[str, Message]:
    """Return those that Kafka still has, by their review's id."""
    sources = [(review, review.source) for review in reviews if review.source]
    found: dict[str, Message] = {}
    if not sources:
        return found
    async with TopicReader(kafka, {source.topic for _, source in sources}) as reader:
        for review, source in sources:
            partition = TopicPartition(source.topic, source.partition)
            if reader.starts.get(partition, 0) <= source.offset < reader.ends.get(partition, 0):
                reader.seek({partition: source.offset})
                batches = [batch async for batch in reader.until({partition: source.offset + 1})]
                messages = _messages(batches[0][0], settings) if batches else []
                if same := [message for message in messages if message.text == review.text]:
                    found[review.id] = same[0]
    return found


def _messages(record: ConsumerRecord, settings: RecordSettings) -> list[Message]:
    position = f"{record.topic}:{record.partition}:{record.offset}"
    with suppress(InputError):
        read = read_record(record.value, record.key, record.headers, settings, position=position)
        return [] if isinstance(read, Skip) else read
    return []
