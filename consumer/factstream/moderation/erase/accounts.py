"""Erases the posts of a Bluesky account that was deleted, for the worker that reads the event."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Iterable

from factstream.moderation.broker import Broker
from factstream.moderation.erase.deletions import Rank, publish_deletions
from factstream.moderation.inputs import messages_in
from factstream.moderation.moderation import Moderation
from factstream.stream.reader import RecordReader
from factstream.stream.retries import broker_retries
from factstream.stream.transport import Partition, Record, Transport
from factstream_producers import BrokerError
from factstream_producers.readers import bluesky
from factstream_schemas import Topics

logger = logging.getLogger(__name__)

# A post that was sent just before the event may still be on its way to another partition.
_SETTLE_SECONDS = 2
# The list of posts is then made again, so that it does not outgrow the topics.
_LIST_SECONDS = 24 * 3600


class DeletedAccounts:
    """Such events are frequent, so it keeps the posts' keys in a temporary file, and reads on."""

    def __init__(
        self, transport: Transport, broker: Broker, topics: Topics, moderation: Moderation | None
    ) -> None:
        self._transport = transport
        self._broker = broker
        self._topics = topics
        self._moderation = moderation
        self._reading = asyncio.Lock()
        self._retries = broker_retries(transport.timeout)
        self._listed_at = 0.0
        self._read_at: dict[str, float] = {}
        self._positions: dict[Partition, int] = {}
        self._highest = Rank()
        self._database = sqlite3.connect("")
        self._database.executescript(
            "PRAGMA journal_mode = OFF; CREATE TABLE posts (key TEXT PRIMARY KEY) WITHOUT ROWID;"
        )

    def close(self) -> None:
        self._database.close()

    async def erase(self, record: Record, account: str, reader: RecordReader) -> None:
        """`account` is its at:// address, with which its posts' ids begin. Raises BrokerError."""
        await asyncio.sleep(min(_SETTLE_SECONDS, record.timestamp + _SETTLE_SECONDS - time.time()))
        asked_at, topic = time.time(), record.partition.topic
        prefix = f"{topic}/{account}"
        async with self._reading:
            if self._read_at.get(topic, 0) < asked_at:
                await self._retries.copy()(self._read_on, topic, reader)
            # In the order of text, 0 comes straight after the slash.
            query = "SELECT key FROM posts WHERE key > ? AND key < ?"
            keys = {key for (key,) in self._database.execute(query, [f"{prefix}/", f"{prefix}0"])}
        ranks, author = dict.fromkeys(keys, self._highest), account.removeprefix("at://")
        await publish_deletions(self._broker, self._topics, ranks, [author])
        if keys:
            logger.info(
                "Posts erased for the account deleted at %s: %d.", record.position, len(keys)
            )
        if self._moderation:
            try:
                await self._retries.copy()(_erase_reviews, self._moderation, f"{prefix}/")
            except BrokerError as error:
                # It may lack the right to, which must not stop all checking.
                logger.error(
                    "Cannot erase the reviews of the account deleted at %s: %s Use 'factstream "
                    "erase --author'.",
                    record.position,
                    error,
                )

    async def _read_on(self, topic: str, reader: RecordReader) -> None:
        """The input topic has the posts that wait to be checked, and the verdicts outlast it."""
        now = time.time()
        if now - self._listed_at > _LIST_SECONDS:
            self._listed_at, self._positions, self._read_at = now, {}, {}
            self._database.execute("DELETE FROM posts")
        topics = {topic, self._topics.verdicts_topic}
        async for batch in self._transport.read(topics, 0, self._positions):
            keys = [[key] for record in batch for key in await self._keys_in(record, reader)]
            with self._database:
                self._database.executemany("INSERT OR IGNORE INTO posts VALUES (?)", keys)
            self._positions |= {record.partition: record.offset + 1 for record in batch}
        self._read_at[topic] = now

    async def _keys_in(self, record: Record, reader: RecordReader) -> Iterable[str]:
        """A record's key usually says it all, which spares reading its value."""
        topic, key = record.partition.topic, (record.key or b"").decode(errors="replace")
        if topic not in self._topics.inputs:
            return [key] if bluesky.is_post(key.partition("/")[2]) else []
        self._highest.cover(record.source, record.source_timestamp)
        ids = [key]
        if not bluesky.is_post(key) and bluesky.POSTS.encode() in (record.value or b""):
            ids = [str(message.id) for message in await messages_in(record, reader)]
        return [f"{topic}/{name}" for name in ids if bluesky.is_post(name)]


async def _erase_reviews(moderation: Moderation, prefix: str) -> None:
    """A review outlasts its post in Kafka, so these are found by their own keys."""
    await moderation.refresh()
    if keys := {r.key for r in moderation.reviews.all() if r.key.startswith(prefix)}:
        await moderation.erase(keys)
