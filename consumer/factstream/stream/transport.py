"""What the worker needs from a broker."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from factstream_schemas import Source

OnRevoke = Callable[[], Awaitable[None]]


class Partition(NamedTuple):
    topic: str
    number: int


@dataclass(frozen=True)
class Record:
    partition: Partition
    offset: int
    key: bytes | None
    value: bytes | None
    timestamp: float
    headers: tuple[tuple[str, bytes | None], ...] = ()

    @property
    def source(self) -> Source:
        topic, number = self.partition
        return Source(topic=topic, partition=number, offset=self.offset)

    @property
    def position(self) -> str:
        return f"{self.partition.topic}:{self.partition.number}:{self.offset}"


class Transport(Protocol):
    """One member of a consumer group, and a producer. Failures are raised as BrokerError."""

    def joined(
        self, topics: Collection[str], on_revoke: OnRevoke
    ) -> AbstractAsyncContextManager[None]:
        """Be in the group for the length of the block. Leaving it never hangs.

        A rebalance takes every partition away, and awaits `on_revoke` first, during which
        commits still count. Reading then restarts at the committed offsets, with nothing paused.
        """

    async def poll(self, seconds: float) -> list[Record]:
        """Return records in offset order, which may have gaps. A rebalance can prolong the wait.

        A member that stops polling is put out of the group.
        """

    def pause_only(self, partitions: Collection[Partition]) -> None:
        """Deliver nothing from these partitions, and resume all others."""

    async def publish(self, topic: str, key: str, value: bytes) -> None:
        """Return once the broker has the record. Raises RecordTooLarge if it never can."""

    async def commit(self, offsets: Mapping[Partition, int]) -> None:
        """Store the next offset to read, for partitions that this member owns."""

    async def lag(self) -> dict[Partition, int]:
        """Return how many offsets are not committed, for each partition that this member owns."""
