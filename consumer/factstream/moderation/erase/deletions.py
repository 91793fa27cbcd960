"""Publishes deletions that no record of an input topic stands behind."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from factstream import records
from factstream.moderation.broker import Broker
from factstream.runtime.tasks import in_batches
from factstream.stream.headers import event_headers
from factstream_schemas import Deletion, Message, Source, Topics, result_id, to_json

# In a log of its own, it is ranked by time against every version, in whichever partition.
ERASURE_LOG = "erased"
_AT_ONCE = 256


@dataclass
class Rank:
    """The highest that any known version of a message has."""

    partition: int = 0
    offset: int = 0
    timestamp: int = 0

    def cover(self, source: Source, timestamp: int | None) -> None:
        if source.offset >= self.offset:
            self.partition, self.offset = source.partition, source.offset
        self.timestamp = max(self.timestamp, timestamp or 0)


async def publish_deletions(broker: Broker, topics: Topics, ranks: Mapping[str, Rank]) -> None:
    """Delete the messages with these keys. After a BrokerError, it can be called again."""
    now = int(time.time() * 1000)

    async def publish(key: str) -> None:
        deletion = _deletion(key, ranks[key], now)
        position = deletion.source.position if deletion.source else ""
        event = result_id(deletion.id, deletion.source_timestamp)
        headers = event_headers(deletion, event, deletion.checked_at, position)
        for topic in dict.fromkeys([topics.corrections_topic, topics.verdicts_topic]):
            await broker.publish(topic, key, to_json(deletion), headers)

    await in_batches(publish, list(ranks), _AT_ONCE)


def _deletion(key: str, rank: Rank, now: int) -> Deletion:
    topic, _, message_id = key.partition("/")
    # The offset is for readers that compare nothing else.
    source = Source(topic=topic, partition=rank.partition, offset=rank.offset + 1)
    version = {"source_timestamp": max(now, rank.timestamp), "source_topic_id": ERASURE_LOG}
    return records.deletion(Message(id=message_id, deleted=True), source).model_copy(update=version)
