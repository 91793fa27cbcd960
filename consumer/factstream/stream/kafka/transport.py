"""The transport over Apache Kafka."""

import asyncio
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import (
    CommitFailedError,
    KafkaError,
    NoOffsetForPartitionError,
    OffsetOutOfRangeError,
)

from factstream.stream.kafka.batches import tolerate_header_names
from factstream.stream.kafka.sender import Sender
from factstream.stream.kafka.start import place_new_group
from factstream.stream.settings import WorkerSettings
from factstream.stream.transport import (
    Checkpoint,
    Extent,
    Headers,
    Member,
    Partition,
    Record,
    Reset,
)
from factstream_producers import BrokerError, KafkaSettings
from factstream_producers.connection import broker_call, close_client

# A failed call is made up for by the next one, so it need not be waited for long.
_CALL_SECONDS = 4


class KafkaTransport:
    def __init__(self, settings: KafkaSettings, worker: WorkerSettings) -> None:
        self.timeout = settings.broker_timeout
        self._settings = settings
        self._worker = worker
        self._sender = Sender(settings)
        self._has_dropped_records = False

    @asynccontextmanager
    async def joined(self, topics: Collection[str], member: Member) -> AsyncIterator[None]:
        tolerate_header_names()
        await place_new_group(self._settings, self._worker.group, topics, self._worker.start_from)
        self._admin = AIOKafkaAdminClient(**self._settings.client_options())
        self._listener = _Listener(member)
        self._consumer = AIOKafkaConsumer(
            **self._settings.client_options(),
            group_id=self._worker.group,
            enable_auto_commit=False,
            # Any other choice would also pass over records lost to retention, without a word.
            auto_offset_reset="none",
            isolation_level="read_committed",
            session_timeout_ms=int(self._worker.session_timeout * 1000),
            heartbeat_interval_ms=1_000,
            # A rebalance waits for the drain, and a request must outlast the rebalance.
            rebalance_timeout_ms=60_000,
            request_timeout_ms=70_000,
            metadata_max_age_ms=15_000,  # How soon added partitions are noticed.
            max_partition_fetch_bytes=256 * 1024,
            fetch_max_bytes=4 * 1024 * 1024,
            fetch_max_wait_ms=200,
        )
        try:
            async with broker_call(self._settings, "connect"):
                await self._admin.start()
                await self._consumer.start()
            # Subscribed any earlier, start() would also wait for the group to form.
            self._consumer.subscribe(list(topics), listener=self._listener)
            yield
        finally:
            await asyncio.gather(
                self._sender.close(),
                close_client(self._consumer.stop()),
                close_client(self._admin.close()),
            )

    async def poll(self, seconds: float) -> list[Record | Reset]:
        try:
            batches = await self._consumer.getmany(timeout_ms=int(seconds * 1000))
        except NoOffsetForPartitionError:
            await self._go_to_start(self._consumer.assignment(), unless_stored=True)
            return []
        except OffsetOutOfRangeError as error:
            ((partition, wanted),) = error.args[0].items()
            starts = await self._go_to_start([partition], unless_stored=False)
            return [Reset(Partition(*partition), wanted, start) for start in starts]
        except Exception as error:
            # What it had taken from other partitions is gone, though their positions have moved.
            self._has_dropped_records = True
            if isinstance(error, KafkaError):
                raise BrokerError(f"cannot read the input topics: {error}") from error
            raise
        return [
            Record(
                Partition(*partition),
                record.offset,
                record.key,
                record.value,
                (record.timestamp or 0) / 1000,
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

    async def publish(self, topic: str, key: str, value: bytes, headers: Headers = ()) -> None:
        await self._sender.send(topic, key, value, headers)

    async def commit(self, checkpoints: Mapping[Partition, Checkpoint]) -> None:
        async with broker_call(self._settings, "commit offsets", _CALL_SECONDS):
            try:
                await self._consumer.commit(
                    {TopicPartition(*part): tuple(stored) for part, stored in checkpoints.items()}
                )
            except CommitFailedError:
                raise BrokerError("the group has given this worker's partitions away.") from None

    async def checkpoints(self, partitions: Collection[Partition]) -> dict[Partition, Checkpoint]:
        asked = [TopicPartition(*partition) for partition in partitions]
        async with broker_call(self._settings, "read the group's offsets", _CALL_SECONDS):
            stored = await self._admin.list_consumer_group_offsets(
                self._worker.group, partitions=asked
            )
            # aiokafka overlooks an error for the whole group, and returns no partitions then.
            if len(stored) < len(asked):
                raise KafkaError("the group's coordinator is not ready")
        return {
            Partition(*partition): Checkpoint(offset, note or "")
            for partition, (offset, note) in stored.items()
            if offset >= 0
        }

    async def extents(self, partitions: Collection[Partition]) -> dict[Partition, Extent]:
        asked = [TopicPartition(*partition) for partition in partitions]
        if not asked:
            return {}
        # The consumer's own high-water marks stand still while a partition is paused.
        async with broker_call(self._settings, "measure the lag", 2 * _CALL_SECONDS):
            positions = [await self._consumer.position(partition) for partition in asked]
            starts = await self._consumer.beginning_offsets(asked)
            ends = await self._consumer.end_offsets(asked)
            if self._has_dropped_records:
                raise KafkaError("the consumer has failed")
        return {
            Partition(*partition): Extent(starts[partition], ends[partition], position)
            for partition, position in zip(asked, positions, strict=True)
        }

    async def _go_to_start(
        self, partitions: Collection[TopicPartition], *, unless_stored: bool
    ) -> list[int]:
        """Return the starts, or none if it cannot be done now. The consumer then asks again."""
        rebalances = self._listener.rebalances
        try:
            stored = await self.checkpoints(partitions) if unless_stored else {}
            moving = [partition for partition in partitions if partition not in stored]
            async with broker_call(self._settings, "find a partition's start", _CALL_SECONDS):
                starts = await self._consumer.beginning_offsets(moving)
                if self._listener.rebalances != rebalances:
                    return []
                for partition, start in starts.items():
                    self._consumer.seek(partition, start)
        except BrokerError:
            return []
        return list(starts.values())


def ignore_abandoned_calls(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A loop's exception handler. A commit that was given up on fails later, in aiokafka's task."""
    if not isinstance(context.get("exception"), KafkaError):
        loop.default_exception_handler(context)


class _Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, member: Member) -> None:
        self.rebalances = 0
        self._member = member

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self.rebalances += 1
        await self._member.revoked()

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._member.assigned([Partition(*partition) for partition in assigned])
