"""Reads the result topics outside any consumer group, from where the store left off."""

import asyncio
import time
from contextlib import AbstractAsyncContextManager, suppress

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import OffsetOutOfRangeError

from factstream.monitor.feed import Feed
from factstream.monitor.store import ResultStore
from factstream.stream.transport import Partition, Record
from factstream_producers.connection import KafkaSettings, broker_call, close_client
from factstream_producers.errors import BrokerError
from factstream_producers.topics import ensure_topics
from factstream_schemas import Topics

# The monitor never gives up, so it can afford to report an outage early.
_SILENCE_SECONDS = 10
_RETRY_SECONDS = 2
_PROBE_SECONDS = 2
_METADATA_SECONDS = 10
_RECORDS_AT_ONCE = 1000


async def read_kafka(settings: KafkaSettings, topics: Topics, feed: Feed) -> None:
    """Follow the topics for ever. An outage is reported to `feed`, and waited out."""
    seconds = min(settings.broker_timeout, _SILENCE_SECONDS)
    settings = settings.model_copy(update={"broker_timeout": seconds})
    while True:
        try:
            await _Connection(settings, sorted(topics.results), feed).follow()
        except BrokerError as error:
            feed.failed(str(error))
        await asyncio.sleep(_RETRY_SECONDS)


class _Connection:
    def __init__(self, settings: KafkaSettings, topics: list[str], feed: Feed) -> None:
        self._settings = settings
        self._topics = topics
        self._feed = feed
        self._consumer = AIOKafkaConsumer(
            **settings.client_options(),
            auto_offset_reset="none",
            enable_auto_commit=False,
            isolation_level="read_committed",
            metadata_max_age_ms=_METADATA_SECONDS * 1000,
        )

    async def follow(self) -> None:
        """Return when the topics have changed, so that the positions must be looked at again."""
        try:
            await ensure_topics(self._settings, self._topics)
            async with self._call():
                await self._consumer.start()
                origin, partitions = await self._layout()
                self._consumer.assign(partitions)
                starts = await self._consumer.beginning_offsets(partitions)
                ends = await self._consumer.end_offsets(partitions)
            for partition, position in (await self._resume(origin, starts, ends)).items():
                self._consumer.seek(partition, position)
            await self._read(ends)
        finally:
            await close_client(self._consumer.stop())

    async def _layout(self) -> tuple[str, list[TopicPartition]]:
        admin = AIOKafkaAdminClient(**self._settings.client_options())
        try:
            await admin.start()
            cluster = (await admin.describe_cluster())["cluster_id"]
            topics = await admin.describe_topics(self._topics)
        finally:
            await close_client(admin.close())
        if unready := [topic["topic"] for topic in topics if not topic["partitions"]]:
            raise BrokerError(f"cannot read the topic '{unready[0]}'. May this client describe it?")
        return " ".join([str(cluster), *self._topics]), [
            TopicPartition(topic["topic"], partition["partition"])
            for topic in topics
            for partition in topic["partitions"]
        ]

    async def _resume(
        self, origin: str, starts: dict[TopicPartition, int], ends: dict[TopicPartition, int]
    ) -> dict[TopicPartition, int]:
        """A store that may have missed a deletion cannot be trusted, so it starts over."""
        stored_origin = await self._feed.in_store(ResultStore.origin)
        positions = await self._feed.in_store(ResultStore.positions)
        saved = {TopicPartition(*partition): at for partition, at in positions.items()}
        if stored_origin != origin:
            because = "it was filled from another cluster or other topics"
        elif any(at > ends.get(partition, -1) for partition, at in saved.items()):
            because = "a result topic was created anew, or lost records"
        elif any(at < starts[partition] for partition, at in saved.items()):
            because = "Kafka dropped results, perhaps deletions, before they were read"
        else:
            return starts | saved
        await self._feed.clear(origin, because if saved else None)
        return starts

    async def _read(self, ends: dict[TopicPartition, int]) -> None:
        consumer, probed = self._consumer, time.monotonic()
        saved: dict[Partition, int] = {}
        while True:
            batches = None
            async with self._call():
                # A poll is as silent in an outage as on an idle topic.
                if time.monotonic() - probed > _PROBE_SECONDS:
                    ends, probed = await consumer.end_offsets(list(ends)), time.monotonic()
                with suppress(OffsetOutOfRangeError):
                    batches = await consumer.getmany(timeout_ms=500, max_records=_RECORDS_AT_ONCE)
                if batches is None or self._count_partitions() > len(ends):
                    return
                positions = {Partition(*part): await consumer.position(part) for part in ends}
            records = [
                Record(Partition(*partition), r.offset, r.key, r.value, r.timestamp / 1000)
                for partition, batch in batches.items()
                for r in batch
            ]
            if positions != saved:
                await self._feed.add(records, positions)
                saved = positions
            self._feed.reached(sum(max(0, ends[part] - at) for part, at in positions.items()))

    def _count_partitions(self) -> int:
        return sum(len(self._consumer.partitions_for_topic(topic) or ()) for topic in self._topics)

    def _call(self) -> AbstractAsyncContextManager[None]:
        return broker_call(self._settings, "read the result topics")
