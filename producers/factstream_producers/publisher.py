"""Sends records to Kafka, idempotently and with a deadline."""

import asyncio
from collections.abc import Sequence
from typing import Self
from uuid import uuid4

import orjson
from aiokafka import AIOKafkaProducer
from aiokafka.errors import MessageSizeTooLargeError
from aiokafka.structs import RecordMetadata

from factstream_producers.connection import KafkaSettings, broker_call, close_client
from factstream_producers.errors import BrokerError, RecordTooLarge
from factstream_producers.readers import bluesky
from factstream_producers.topics import ensure_topics
from factstream_schemas import Message, Topics

Receipt = asyncio.Future[RecordMetadata]


class Publisher:
    """Use it as `async with Publisher() as publisher`.

    Every call raises BrokerError once `broker_timeout` has passed. The record may still have
    arrived, and the publisher is then spent, because its sequence numbers have a gap.
    """

    def __init__(self, settings: KafkaSettings | None = None) -> None:
        self._settings = settings or KafkaSettings()
        self._ready_topics: set[str] = set()

    async def __aenter__(self) -> Self:
        self._producer = AIOKafkaProducer(**self._settings.producer_options())
        try:
            async with broker_call(self._settings, "connect"):
                await self._producer.start()
        except BaseException:
            await close_client(self._producer.stop())
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await close_client(self._producer.stop())

    async def prepare(self, topic: str) -> None:
        """Create a topic that has a default name. Raises BrokerError if another is missing."""
        if topic not in self._ready_topics:
            await ensure_topics(self._settings, [topic])
            self._ready_topics.add(topic)

    async def publish(self, message: Message, topic: str = Topics().posts_topic) -> str:
        """Publish a message to be checked, and return its id once Kafka has it."""
        message_id = message.id or uuid4().hex
        receipt = await self.enqueue(message.model_copy(update={"id": message_id}), topic)
        await self.confirm([receipt])
        return message_id

    async def enqueue(self, message: Message, topic: str) -> Receipt:
        """Queue a message behind the earlier ones. Only `confirm` proves that Kafka has it."""
        await self.prepare(topic)
        value = orjson.dumps(message.model_dump(mode="json", exclude_unset=True))
        # With the id as key, a message's edits and its delete share a partition, in order.
        # Deleted accounts share one too, so that only one worker needs a list of all posts.
        partition = 0 if bluesky.is_account(message.id) else None
        return await self.enqueue_raw(topic, message.id, value, partition)

    async def confirm(self, receipts: Sequence[Receipt]) -> None:
        """Return once Kafka has acknowledged all of these."""
        async with broker_call(self._settings, "publish"):
            try:
                await asyncio.gather(*receipts)
            except MessageSizeTooLargeError:
                raise BrokerError(
                    "Kafka refused a record as too large. Lower --max-record-bytes from "
                    f"{self._settings.max_record_bytes} to the topic's max.message.bytes."
                ) from None

    async def enqueue_raw(
        self, topic: str, key: str | None, value: bytes, partition: int | None = None
    ) -> Receipt:
        """Queue any record for an existing topic."""
        async with broker_call(self._settings, "publish"):
            try:
                receipt: Receipt = await self._producer.send(
                    topic, value, None if key is None else key.encode(), partition
                )
            except MessageSizeTooLargeError:
                raise RecordTooLarge(len(value), self._settings.max_record_bytes) from None
        return receipt
