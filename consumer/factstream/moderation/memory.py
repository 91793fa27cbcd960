"""Moderation on the broker inside the process."""

from collections.abc import AsyncGenerator

from factstream.moderation.broker import Update
from factstream.stream.memory import MemoryBroker, MemoryTransport
from factstream.stream.transport import Headers, Partition, Record


class InMemoryBroker:
    def __init__(self, broker: MemoryBroker) -> None:
        self._broker = broker
        self._reviews_read = 0

    async def read_reviews(self, topic: str) -> Update:
        records = self._broker.logs[Partition(topic, 0)][self._reviews_read :]
        self._reviews_read += len(records)
        return Update(records, is_whole=False)

    async def write_review(self, topic: str, key: str, value: bytes | None) -> None:
        self._broker.append(topic, key.encode(), value, number=0)

    async def publish(self, topic: str, key: str, value: bytes, headers: Headers) -> None:
        await MemoryTransport(self._broker).publish(topic, key, value, headers)

    async def read(
        self, topic: str, since: float, near: str | None = None
    ) -> AsyncGenerator[list[Record], None]:
        yield [record for record in self._broker.records(topic) if record.timestamp >= since]

    async def follow(self, topic: str, since: float) -> AsyncGenerator[list[Record], None]:
        logs = self._broker.logs
        positions = {Partition(topic, number): 0 for number in range(self._broker.partitions)}
        while True:
            await self._broker.until(lambda: any(len(logs[p]) > at for p, at in positions.items()))
            records = [record for part, at in positions.items() for record in logs[part][at:]]
            positions.update({part: len(logs[part]) for part in positions})
            yield [record for record in records if record.timestamp >= since]

    async def close(self) -> None:
        pass
