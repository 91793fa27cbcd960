"""What the worker needs from a broker."""

from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from factstream_schemas import Source

Headers = tuple[tuple[str, bytes | None], ...]
POLL_BYTES = 8 * 1024 * 1024
"""How much one poll returns at most, apart from its last record."""


class Partition(NamedTuple):
    topic: str
    number: int

    def __str__(self) -> str:
        return f"{self.topic}:{self.number}"


@dataclass(frozen=True)
class Record:
    partition: Partition
    offset: int
    key: bytes | None
    value: bytes | None
    timestamp: float
    headers: Headers = ()
    topic_id: str | None = None
    cut_from: int | None = None
    """The size of a record past the limit, of which this is only the start."""
    first_timestamp: float | None = None
    """That of the original, if this is a replayed dead letter."""

    @property
    def source_timestamp(self) -> int | None:
        seconds = self.timestamp if self.first_timestamp is None else self.first_timestamp
        return round(seconds * 1000) if seconds > 0 else None  # Kafka has -1 for "none".

    @property
    def source(self) -> Source:
        topic, number = self.partition
        return Source(topic=topic, partition=number, offset=self.offset)

    @property
    def position(self) -> str:
        return f"{self.partition}:{self.offset}"

    @property
    def size(self) -> int:
        headers = sum(len(name) + len(value or b"") for name, value in self.headers)
        return len(self.key or b"") + len(self.value or b"") + headers


class Reset(NamedTuple):
    """The offset to read next was not in the log, so reading goes on at the log's start."""

    partition: Partition
    wanted: int
    start: int


class Checkpoint(NamedTuple):
    """What the group stores for a partition: the next offset to read, and a note for its owner."""

    offset: int
    note: str = ""


class Extent(NamedTuple):
    """A partition's first offset, its next one, and the one that this member fetches next."""

    start: int
    end: int
    position: int


class Member(Protocol):
    def assigned(self, partitions: Collection[Partition]) -> None:
        """Reading starts at the committed offsets, with nothing paused."""

    async def revoked(self) -> None:
        """A rebalance takes every partition away. Commits count until this returns."""


class Transport(Protocol):
    """One member of a consumer group, and a producer. Failures are raised as BrokerError."""

    timeout: float
    """For how many seconds the broker may be out of reach."""
    max_record_bytes: int
    missing_topics: list[str]
    """The input topics that were deleted, as of the last call of `extents`."""

    def joined(self, topics: Collection[str], member: Member) -> AbstractAsyncContextManager[None]:
        """Be in the group for the length of the block. Leaving it never hangs."""

    async def poll(self, seconds: float) -> list[Record | Reset]:
        """Return records in offset order, which may have gaps. A rebalance can prolong the wait.

        A member that stops polling is put out of the group.
        """

    def pause_only(self, partitions: Collection[Partition]) -> None:
        """Deliver nothing from these partitions, and resume all others."""

    async def publish(self, topic: str, key: str, value: bytes, headers: Headers = ()) -> None:
        """Return once the broker has the record. Raises RecordTooLarge if it never can."""

    def read(
        self, topics: Collection[str], since: float, positions: Mapping[Partition, int]
    ) -> AsyncIterator[list[Record]]:
        """Yield what topics hold from a time on, and from `positions` on, outside the group."""

    async def commit(self, checkpoints: Mapping[Partition, Checkpoint]) -> None:
        """Store them. Returning proves that this member still owns the partitions."""

    async def checkpoints(self, partitions: Collection[Partition]) -> dict[Partition, Checkpoint]:
        """Return what is stored, leaving out the partitions that have nothing."""

    async def extents(self, partitions: Collection[Partition]) -> dict[Partition, Extent]:
        """For owned partitions. `poll` has returned every record below a `position`."""
