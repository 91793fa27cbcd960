"""A broker inside the process, for the demo and for tests. It keeps Kafka's contract."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from contextlib import asynccontextmanager, suppress
from zlib import crc32

from factstream.stream.transport import (
    Checkpoint,
    Extent,
    Headers,
    Member,
    Partition,
    Record,
    Reset,
)
from factstream_producers import BrokerError, KafkaSettings, RecordTooLarge

_RECORDS_PER_FETCH = 100


class MemoryBroker:
    """Topics and one consumer group."""

    def __init__(
        self, partitions: int = 1, max_record_bytes: int = KafkaSettings().max_record_bytes
    ) -> None:
        self.partitions = partitions
        self.max_record_bytes = max_record_bytes
        self.logs: defaultdict[Partition, list[Record]] = defaultdict(list)
        self.committed: defaultdict[Partition, int] = defaultdict(int)
        self.notes: dict[Partition, str] = {}
        self.members: list[MemoryTransport] = []
        self._changed = asyncio.Event()
        self._rebalancing = asyncio.Lock()

    def append(
        self,
        topic: str,
        key: bytes | None,
        value: bytes | None,
        headers: Headers = (),
        number: int | None = None,
    ) -> Record:
        number = crc32(key or value or b"") % self.partitions if number is None else number
        partition = Partition(topic, number)
        log = self.logs[partition]
        log.append(Record(partition, len(log), key, value, time.time(), headers))
        self.notify()
        return log[-1]

    def records(self, topic: str) -> list[Record]:
        return [record for part in self._partitions_of([topic]) for record in self.logs[part]]

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait for a condition on the logs or the committed offsets."""
        while not condition():
            await self._changed.wait()

    def notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def rebalance(self) -> None:
        async with self._rebalancing:
            await asyncio.gather(*(member.revoke() for member in self.members))
            for rank, member in enumerate(self.members):
                share = self._partitions_of(member.topics)[rank :: len(self.members)]
                member.assign({partition: self.committed[partition] for partition in share})
            self.notify()

    def _partitions_of(self, topics: Collection[str]) -> list[Partition]:
        return [Partition(topic, n) for topic in sorted(topics) for n in range(self.partitions)]


class MemoryTransport:
    timeout = 60.0

    def __init__(self, broker: MemoryBroker) -> None:
        self.max_record_bytes = broker.max_record_bytes
        self.missing_topics: list[str] = []
        self.topics: Collection[str] = ()
        self.positions: dict[Partition, int] = {}
        self._broker = broker
        self._paused: set[Partition] = set()
        self._revoking: set[Partition] = set()

    @asynccontextmanager
    async def joined(self, topics: Collection[str], member: Member) -> AsyncIterator[None]:
        self.topics, self._member = topics, member
        self._broker.members.append(self)
        try:
            await self._broker.rebalance()
            yield
        finally:
            self._broker.members.remove(self)
            self.positions = {}
            await self._broker.rebalance()

    def assign(self, positions: dict[Partition, int]) -> None:
        self.positions = positions
        self._member.assigned(list(positions))

    async def revoke(self) -> None:
        owned, self.positions = self.positions, {}
        self._revoking = set(owned)
        await self._member.revoked()
        self._revoking, self._paused = set(), set()

    async def poll(self, seconds: float) -> list[Record | Reset]:
        await asyncio.sleep(0)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._broker.until(self._readable)
        records: list[Record | Reset] = []
        for partition in self._readable():
            start = self.positions[partition]
            fetched = self._broker.logs[partition][start : start + _RECORDS_PER_FETCH]
            self.positions[partition] += len(fetched)
            records += fetched
        return records

    def pause_only(self, partitions: Collection[Partition]) -> None:
        was_paused, self._paused = self._paused, self.positions.keys() & partitions
        if was_paused - self._paused:
            self._broker.notify()

    async def publish(self, topic: str, key: str, value: bytes, headers: Headers = ()) -> None:
        if len(key.encode()) + len(value) > self._broker.max_record_bytes:
            raise RecordTooLarge(len(value), self._broker.max_record_bytes)
        self._broker.append(topic, key.encode(), value, headers)

    async def read(
        self, topics: Collection[str], since: float, positions: Mapping[Partition, int]
    ) -> AsyncIterator[list[Record]]:
        for partition, log in list(self._broker.logs.items()):
            if partition.topic in topics:
                yield [r for r in log[positions.get(partition, 0) :] if r.timestamp >= since]

    async def commit(self, checkpoints: Mapping[Partition, Checkpoint]) -> None:
        if not checkpoints.keys() <= self.positions.keys() | self._revoking:
            raise BrokerError("cannot commit offsets: a partition belongs to another member.")
        for partition, checkpoint in checkpoints.items():
            self._broker.committed[partition], self._broker.notes[partition] = checkpoint
        self._broker.notify()

    async def checkpoints(self, partitions: Collection[Partition]) -> dict[Partition, Checkpoint]:
        offsets, notes = self._broker.committed, self._broker.notes
        return {part: Checkpoint(offsets[part], notes[part]) for part in notes.keys() & partitions}

    async def extents(self, partitions: Collection[Partition]) -> dict[Partition, Extent]:
        if not self.positions.keys() >= set(partitions):
            raise BrokerError("cannot measure the lag: a partition belongs to another member.")
        logs = self._broker.logs
        return {part: Extent(0, len(logs[part]), self.positions[part]) for part in partitions}

    def _readable(self) -> list[Partition]:
        return [
            partition
            for partition, position in self.positions.items()
            if partition not in self._paused and position < len(self._broker.logs[partition])
        ]
