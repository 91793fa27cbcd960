"""Moderation on Kafka."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResourceType
from aiokafka.partitioner import DefaultPartitioner

from factstream.moderation.broker import Update
from factstream.stream.kafka.sender import Sender
from factstream.stream.kafka.transport import as_record
from factstream.stream.transport import Headers, Record
from factstream_producers import BrokerError, KafkaSettings
from factstream_producers.connection import broker_call, close_client
from factstream_producers.subscriber import TopicReader
from factstream_producers.topics import configured, ensure_topics

# Verdicts wait for the reviews, so a silent broker is reported early. The caller tries again.
_SILENCE_SECONDS = 15


class KafkaBroker:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._sender = Sender(settings)
        self._reader: TopicReader | None = None
        self._opened = AsyncExitStack()
        self._keeps_reviews = False

    async def read_reviews(self, topic: str) -> Update:
        """After any failure it starts over, since the topic may be another by then."""
        reader, self._reader = self._reader, None
        if reader:
            await reader.refresh_ends()
        is_whole = not reader or any(reader.positions[p] > end for p, end in reader.ends.items())
        if not reader or is_whole:
            await self._opened.aclose()
            seconds = min(self._settings.broker_timeout, _SILENCE_SECONDS)
            settings = self._settings.model_copy(update={"broker_timeout": seconds})
            await ensure_topics(settings, [topic], reviews_topic=topic)
            reader = await self._opened.enter_async_context(TopicReader(settings, [topic]))
        records = [as_record(r) async for batch in reader.until(reader.ends) for r in batch]
        reader.pause()
        self._reader = reader
        return Update(records, is_whole)

    async def write_review(self, topic: str, key: str, value: bytes | None) -> None:
        if value is not None and not self._keeps_reviews:
            await self._require_compacted(topic)
            self._keeps_reviews = True
        await self._sender.send(topic, key, value, (), partition=0)

    async def publish(self, topic: str, key: str, value: bytes, headers: Headers) -> None:
        await self._sender.send(topic, key, value, headers)

    async def read(
        self, topic: str, since: float, near: str | None = None
    ) -> AsyncGenerator[list[Record], None]:
        await ensure_topics(self._settings, [topic])
        async with TopicReader(self._settings, [topic]) as reader:
            reader.seek(await reader.offsets_at(since))
            ends = reader.ends
            if near is not None:
                partitions = sorted(ends)
                own = DefaultPartitioner()(near.encode(), partitions, partitions)
                ends = {own: ends[own]}
            async for batch in reader.until(ends):
                yield [as_record(record) for record in batch]

    async def follow(self, topic: str, since: float) -> AsyncGenerator[list[Record], None]:
        await ensure_topics(self._settings, [topic])
        async with TopicReader(self._settings, [topic]) as reader:
            reader.seek(await reader.offsets_at(since))
            while True:
                yield [as_record(record) for record in await reader.poll()]

    async def close(self) -> None:
        self._reader = None
        await asyncio.gather(self._sender.close(), self._opened.aclose())

    async def _require_compacted(self, topic: str) -> None:
        admin = AIOKafkaAdminClient(**self._settings.client_options())
        try:
            async with broker_call(self._settings, "describe the reviews topic"):
                await admin.start()
                found = await configured(admin, ConfigResourceType.TOPIC, [topic], "cleanup.policy")
        finally:
            await close_client(admin.close())
        if (policy := found.get(topic, "compact")) != "compact":
            raise BrokerError(
                f"the topic '{topic}' has cleanup.policy={policy}, so Kafka would drop old "
                "reviews. Set cleanup.policy=compact."
            )
