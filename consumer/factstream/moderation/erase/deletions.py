"""Publishes deletions that no record of an input topic stands behind."""

import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from factstream import records
from factstream.moderation.broker import Broker
from factstream.runtime.digests import digest
from factstream.runtime.tasks import in_batches
from factstream.stream.headers import event_headers
from factstream_schemas import (
    Deletion,
    Message,
    Source,
    Topics,
    Verdict,
    Version,
    result_id,
    result_key,
    to_json,
)

# In a log of its own, it is ranked by time against every version, in whichever partition.
ERASURE_LOG = "erased"
_AUTHOR_ID = re.compile(r"author:([0-9a-f]{32})")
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


async def publish_deletions(
    broker: Broker, topics: Topics, ranks: Mapping[str, Rank], authors: Iterable[str]
) -> None:
    """Delete the messages with these keys. After a BrokerError, it can be called again.

    Each author gets a deletion too, for the readers that keep messages longer than Kafka does.
    """
    now = int(time.time() * 1000)
    ranks = {**ranks, **{f"{topics.posts_topic}/author:{digest(a).hex()}": Rank() for a in authors}}

    async def publish(key: str) -> None:
        deletion = _deletion(key, ranks[key], now)
        position = deletion.source.position if deletion.source else ""
        event = result_id(deletion.id, deletion.source_timestamp)
        headers = event_headers(deletion, event, deletion.checked_at, position)
        for topic in dict.fromkeys([topics.corrections_topic, topics.verdicts_topic]):
            await broker.publish(topic, key, to_json(deletion), headers)

    await in_batches(publish, list(ranks), _AT_ONCE)


def erased_author(deletion: Deletion) -> bytes | None:
    """Return the digest of the author whose messages it stands for, if it is such a deletion."""
    found = _AUTHOR_ID.fullmatch(deletion.message_id)
    return bytes.fromhex(found[1]) if found and deletion.source_topic_id == ERASURE_LOG else None


def deletion_under(of_author: Deletion, verdict: Verdict) -> Deletion | None:
    """Return the deletion of one of that author's messages, unless it was sent afterwards."""
    version, erased_at = Version.of(verdict), of_author.source_timestamp or 0
    if (version.timestamp or version.checked_at or 0) > erased_at:
        return None
    return _deletion(result_key(verdict), Rank(version.partition or 0, version.offset), erased_at)


def _deletion(key: str, rank: Rank, now: int) -> Deletion:
    topic, _, message_id = key.partition("/")
    # The offset is for readers that compare nothing else.
    source = Source(topic=topic, partition=rank.partition, offset=rank.offset + 1)
    version = {"source_timestamp": max(now, rank.timestamp), "source_topic_id": ERASURE_LOG}
    return records.deletion(Message(id=message_id, deleted=True), source).model_copy(update=version)
