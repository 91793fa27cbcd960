"""What moderation needs from a broker."""

from collections.abc import AsyncGenerator
from typing import NamedTuple, Protocol

from factstream.stream.transport import Headers, Record


class Update(NamedTuple):
    records: list[Record]
    is_whole: bool
    """True if they are all that the topic holds, and not only the new ones."""


class Broker(Protocol):
    """It connects on first use. Failures are raised as BrokerError."""

    async def read_reviews(self, topic: str) -> Update:
        """Read on, past all that was acknowledged before the call. Calls must not overlap."""

    async def write_review(self, topic: str, key: str, value: bytes | None) -> None:
        """Return once the record has its place in the one order that every reader sees."""

    async def publish(self, topic: str, key: str, value: bytes, headers: Headers) -> None:
        """Return once the broker has the record. Raises RecordTooLarge if it never can."""

    def read(
        self, topic: str, since: float, near: str | None = None
    ) -> AsyncGenerator[list[Record], None]:
        """Yield what the topic holds from a time on. With `near`, that key's partition will do."""

    def follow(self, topic: str, since: float) -> AsyncGenerator[list[Record], None]:
        """The same, and then new records for ever."""

    async def close(self) -> None: ...
