"""Moderation on Kafka."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.partitioner import DefaultPartitioner
from aiokafka.protocol.metadata import MetadataRequest

from factstream.moderation.broker import Update
from factstream.stream.kafka.sender import Sender
from factstream.stream.kafka.transport import as_record
from factstream.stream.transport import Headers, Record
from factstream_producers import BrokerError, KafkaSettings
from factstream_producers.connection import broker_call, close_client
from factstream_producers.subscriber import TopicReader
from factstream_producers.topics import cleanup_policies, ensure_topics

logger = logging.getLogger(__name__)

# Verdicts wait for the reviews, so a silent broker is reported early. The caller tries again.
_SILENCE_SECONDS = 15
# Kafka drops the record that erases a review after a day, so one who reads on later would miss it.
_LONGEST_PAUSE_SECONDS = 3600
# The ways in which clusters refuse to create a topic.
_REFUSALS = (
    errors.TopicAuthorizationFailedError,
    errors.ClusterAuthorizationFailedError,
    errors.PolicyViolationError,
    errors.InvalidConfigurationError,
    errors.InvalidRequestError,
    errors.IncompatibleBrokerVersion,
)


class KafkaBroker:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._sender = Sender(settings)
        seconds = min(settings.broker_timeout, _SILENCE_SECONDS)
        self._impatient = settings.model_copy(update={"broker_timeout": seconds})
        self._reader: TopicReader | None = None
        self._read_at = 0.0
        self._watcher: AIOKafkaAdminClient | None = None
        """Looks out for a reviews topic that someone else must create."""
        self._opened = AsyncExitStack()
        self._keeps_reviews = False

    async def prepare_reviews(self, topic: str) -> None:
        """Create the topic, or else read it as empty until it exists.

        Raises BrokerError, caused by TopicAuthorizationFailedError if the reviews are kept from us.
        """
        try:
            await ensure_topics(self._settings, [topic], create=[topic], reviews_topic=topic)
        except BrokerError as error:
            if not isinstance(error.__cause__, _REFUSALS):
                raise
            self._watcher = watcher = AIOKafkaAdminClient(**self._settings.client_options())
            self._opened.push_async_callback(lambda: close_client(watcher.close()))
            async with broker_call(self._settings, "look for the reviews topic"):
                await watcher.start()
            if await self._is_awaited(topic):
                logger.warning("There are no reviews until '%s' is created: %s", topic, error)
                return
        async with TopicReader(self._settings, [topic]) as reader:
            await reader.poll()  # Only a fetch shows whether an empty topic may be read.

    async def read_reviews(self, topic: str) -> Update:
        """After any failure it starts over, since the topic may be another by then."""
        if await self._is_awaited(topic):
            return Update([], is_whole=False)
        reader = self._reader if time.time() - self._read_at < _LONGEST_PAUSE_SECONDS else None
        self._reader = None
        if reader:
            await reader.refresh_ends()
        is_whole = not reader or any(reader.positions[p] > end for p, end in reader.ends.items())
        if not reader or is_whole:
            await self._opened.aclose()
            await ensure_topics(self._impatient, [topic], reviews_topic=topic)
            reader = await self._opened.enter_async_context(TopicReader(self._impatient, [topic]))
        records = [as_record(r) async for batch in reader.until(reader.ends) for r in batch]
        reader.pause()
        self._reader, self._read_at = reader, time.time()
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
        self._reader = self._watcher = None
        await asyncio.gather(self._sender.close(), self._opened.aclose())

    async def _is_awaited(self, topic: str) -> bool:
        """Kafka tells that a topic is missing only to those who would be shown it."""
        if self._watcher:
            async with broker_call(self._impatient, "look for the reviews topic"):
                request = MetadataRequest([topic], allow_auto_topic_creation=False)
                code, *_ = (await self._watcher._send_request(request)).topics[0]
                if code == errors.TopicAuthorizationFailedError.errno:
                    raise errors.TopicAuthorizationFailedError(topic)
            if code != errors.UnknownTopicOrPartitionError.errno:
                self._watcher = None
        return self._watcher is not None

    async def _require_compacted(self, topic: str) -> None:
        found = await cleanup_policies(self._settings, [topic])
        if (policy := found.get(topic, "compact")) != "compact":
            raise BrokerError(
                f"the topic '{topic}' has cleanup.policy={policy}, so Kafka would drop old "
                "reviews. Set cleanup.policy=compact."
            )
