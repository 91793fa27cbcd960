"""Reads topics outside any consumer group, so it takes nothing from other readers."""

import logging
from collections.abc import AsyncGenerator, AsyncIterator, Collection, Mapping
from contextlib import aclosing
from typing import Self

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError, OffsetOutOfRangeError
from pydantic import ValidationError

from factstream_producers.connection import KafkaSettings, broker_call, close_client
from factstream_producers.errors import BrokerError
from factstream_producers.topics import ensure_topics
from factstream_schemas import Output, parse_output

logger = logging.getLogger(__name__)

Offsets = dict[TopicPartition, int]
_METADATA_SECONDS = 10
_RECORDS_AT_ONCE = 1000


class RecordsMissed(BrokerError):
    """The offset to read next is no longer in its partition."""


class TopicReader:
    """Use it as `async with`. It starts at `starts`, and takes up partitions that are added.

    Where Kafka has removed what it was to read, it goes on at the start, or if `strict` raises
    RecordsMissed. Other failures are raised as BrokerError.
    """

    def __init__(
        self, settings: KafkaSettings, topics: Collection[str], *, strict: bool = False
    ) -> None:
        self.starts: Offsets = {}
        self.ends: Offsets = {}
        self.positions: Offsets = {}
        self._settings = settings
        self._topics = list(topics)
        self._consumer = AIOKafkaConsumer(
            **settings.client_options(),
            auto_offset_reset="none" if strict else "earliest",
            enable_auto_commit=False,
            isolation_level="read_committed",
            metadata_max_age_ms=_METADATA_SECONDS * 1000,
            fetch_max_wait_ms=100,
            fetch_max_bytes=4 * 1024 * 1024,
        )
        self.client = self._consumer._client

    async def __aenter__(self) -> Self:
        try:
            async with broker_call(self._settings, "read the topics"):
                await self._consumer.start()
                await self.client.set_topics(self._topics)
                for topic in self._topics:
                    await self.client._wait_on_metadata(topic)
            await self._assign()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await close_client(self._consumer.stop())

    def seek(self, offsets: Mapping[TopicPartition, int]) -> None:
        self.positions |= offsets
        for partition, offset in offsets.items():
            self._consumer.seek(partition, offset)

    def pause(self) -> None:
        """Fetch nothing until the next `poll`. An idle fetch holds up other calls to its broker."""
        self._consumer.pause(*self.positions)

    async def refresh_ends(self) -> None:
        """This also tells an outage from an idle topic, which `poll` cannot."""
        async with broker_call(self._settings, "read the topics"):
            self.ends = await self._consumer.end_offsets(list(self.positions))

    async def current_starts(self) -> Offsets:
        async with broker_call(self._settings, "read the topics"):
            return dict(await self._consumer.beginning_offsets(list(self.positions)))

    async def offsets_at(self, seconds: float) -> Offsets:
        """Return each partition's first offset from that time on, or else its end."""
        times = dict.fromkeys(self.ends, max(0, int(seconds * 1000)))
        async with broker_call(self._settings, "read the topics"):
            found = await self._consumer.offsets_for_times(times)
        return self.ends | {partition: first.offset for partition, first in found.items() if first}

    async def poll(self, *partitions: TopicPartition) -> list[ConsumerRecord]:
        """Wait briefly for records, by default of any partition."""
        if not self._partitions() <= self.positions.keys():
            await self._assign()
        self._consumer.resume(*self._consumer.paused())
        try:
            batches = await self._consumer.getmany(
                *partitions, timeout_ms=500, max_records=_RECORDS_AT_ONCE
            )
        except KafkaError as error:
            kind = RecordsMissed if isinstance(error, OffsetOutOfRangeError) else BrokerError
            raise kind(f"cannot read the topics: {error}") from error
        # Positions also move past a transaction's marker, with no record.
        self.positions = {part: await self._consumer.position(part) for part in self.positions}
        return [record for batch in batches.values() for record in batch]

    async def until(
        self, ends: Mapping[TopicPartition, int]
    ) -> AsyncIterator[list[ConsumerRecord]]:
        """Yield batches until every position has reached its end, or gone a little past it."""
        while behind := [part for part, end in ends.items() if self.positions[part] < end]:
            if batch := await self.poll(*behind):
                yield batch
            else:
                await self.refresh_ends()
                ends = {part: min(end, self.ends[part]) for part, end in ends.items()}

    def _partitions(self) -> set[TopicPartition]:
        return {
            TopicPartition(topic, number)
            for topic in self._topics
            for number in self._consumer.partitions_for_topic(topic) or ()
        }

    async def _assign(self) -> None:
        partitions = list(self._partitions() | self.positions.keys())
        async with broker_call(self._settings, "read the topics"):
            self.starts = await self._consumer.beginning_offsets(partitions)
            self.ends = await self._consumer.end_offsets(partitions)
        self._consumer.assign(partitions)
        self.seek(self.starts | self.positions)


async def read_outputs(
    settings: KafkaSettings, topics: Collection[str], *, last: int | None = None, follow: bool
) -> AsyncGenerator[Output, None]:
    """Yield what the topics hold, or its `last` records. With `follow`, go on with new ones."""
    async with aclosing(read_records(settings, topics, last=last, follow=follow)) as records:
        async for record in records:
            try:
                yield parse_output(record.value or b"")
            except ValidationError:
                position = f"{record.topic}:{record.partition}:{record.offset}"
                logger.warning("Skipped %s, which is not a factstream record.", position)


async def read_records(
    settings: KafkaSettings, topics: Collection[str], *, last: int | None = None, follow: bool
) -> AsyncGenerator[ConsumerRecord, None]:
    """The same for any topic, with each record as Kafka has it."""
    await ensure_topics(settings, topics)
    async with TopicReader(settings, topics) as reader:
        if last is None:
            async for batch in reader.until(reader.ends):
                for record in _by_time(batch):
                    yield record
        else:
            for record in await _last(reader, last):
                yield record
        while follow:
            for record in _by_time(await reader.poll()):
                yield record


def _by_time(records: list[ConsumerRecord]) -> list[ConsumerRecord]:
    return sorted(records, key=lambda record: record.timestamp)


async def _last(reader: TopicReader, count: int) -> list[ConsumerRecord]:
    # Any partition may hold the newest records, so all are read before the last are chosen.
    ends = reader.ends
    reader.seek({part: max(reader.starts[part], end - count) for part, end in ends.items()})
    records = _by_time([record async for batch in reader.until(ends) for record in batch])
    old = [r for r in records if r.offset < ends[TopicPartition(r.topic, r.partition)]]
    left_out = set(map(id, old[: max(0, len(old) - count)]))
    return [record for record in records if id(record) not in left_out]
