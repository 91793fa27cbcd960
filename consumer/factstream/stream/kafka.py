"""The transport over Apache Kafka."""

import logging
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import KafkaError

from factstream.stream.transport import OnRevoke, Partition, Record
from factstream_producers import BrokerError, KafkaSettings, Publisher
from factstream_producers.connection import broker_call, close_client

logger = logging.getLogger(__name__)

# A failed commit is made up for by the next one, so it need not be waited for long.
_COMMIT_SECONDS = 4


class KafkaTransport:
    def __init__(self, settings: KafkaSettings, group: str) -> None:
        self._settings = settings
        self._group = group
        self._publisher = Publisher(settings)

    @asynccontextmanager
    async def joined(self, topics: Collection[str], on_revoke: OnRevoke) -> AsyncIterator[None]:
        async with self._publisher:
            self._consumer = AIOKafkaConsumer(
                **self._settings.client_options(),
                group_id=self._group,
                enable_auto_commit=False,
                auto_offset_reset="earliest",
                isolation_level="read_committed",
                # Heartbeats share the event loop, and a busy machine must not look dead.
                session_timeout_ms=30_000,
                heartbeat_interval_ms=1_000,
                # A rebalance waits for the drain, and a request must outlast the rebalance.
                rebalance_timeout_ms=60_000,
                request_timeout_ms=70_000,
                max_partition_fetch_bytes=256 * 1024,
                fetch_max_wait_ms=200,
            )
            try:
                async with broker_call(self._settings, "connect"):
                    await self._consumer.start()
                # Subscribed any earlier, start() would also wait for the group to form.
                self._consumer.subscribe(list(topics), listener=_Listener(on_revoke))
                yield
            finally:
                await close_client(self._consumer.stop())

    async def poll(self, seconds: float) -> list[Record]:
        try:
            batches = await self._consumer.getmany(timeout_ms=int(seconds * 1000))
        except KafkaError as error:
            raise BrokerError(f"cannot read the input topics: {error}") from error
        return [
            Record(
                Partition(*partition),
                record.offset,
                record.key,
                record.value,
                record.timestamp / 1000,
                tuple(record.headers),
            )
            for partition, records in batches.items()
            for record in records
        ]

    def pause_only(self, partitions: Collection[Partition]) -> None:
        wanted = {TopicPartition(*part) for part in partitions} & self._consumer.assignment()
        paused = self._consumer.paused()
        self._consumer.pause(*wanted - paused)
        self._consumer.resume(*paused - wanted)

    async def publish(self, topic: str, key: str, value: bytes) -> None:
        await self._publisher.send(topic, key, value)

    async def commit(self, offsets: Mapping[Partition, int]) -> None:
        async with broker_call(self._settings, "commit offsets", _COMMIT_SECONDS):
            await self._consumer.commit(
                {TopicPartition(*partition): offset for partition, offset in offsets.items()}
            )

    async def lag(self) -> dict[Partition, int]:
        owned = list(self._consumer.assignment())
        if not owned:
            return {}
        # The consumer's own high-water marks stand still while a partition is paused.
        async with broker_call(self._settings, "measure the lag", 10):
            starts = await self._consumer.beginning_offsets(owned)
            ends = await self._consumer.end_offsets(owned)
            committed = [await self._consumer.committed(partition) for partition in owned]
        return {
            Partition(*partition): max(0, ends[partition] - max(offset or 0, starts[partition]))
            for partition, offset in zip(owned, committed, strict=True)
        }


class _Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, on_revoke: OnRevoke) -> None:
        self._on_revoke = on_revoke

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        await self._on_revoke()

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        logger.info("Reading %d partitions.", len(assigned))
