"""Reads the result topics outside any consumer group, from where the store left off."""

import asyncio
import time
from contextlib import suppress

from aiokafka import TopicPartition

from factstream.monitor.feed import Feed
from factstream.monitor.store import ResultStore
from factstream.stream.kafka.connections import detect_frozen_brokers
from factstream.stream.kafka.topic_ids import TopicIds, fetch_topic_ids
from factstream.stream.kafka.transport import as_record
from factstream.stream.transport import Partition
from factstream_producers.connection import KafkaSettings, broker_call
from factstream_producers.errors import BrokerError
from factstream_producers.subscriber import RecordsMissed, TopicReader
from factstream_producers.topics import ensure_topics
from factstream_schemas import Topics

# The monitor never gives up, so it can afford to report an outage early.
_SILENCE_SECONDS = 10
_RETRY_SECONDS = 2
_PROBE_SECONDS = 2


async def read_kafka(
    settings: KafkaSettings, topics: Topics, feed: Feed, since: float | None = None
) -> None:
    """Follow the topics for ever. An outage is reported to `feed`, and waited out.

    An empty store fills with the results published `since`, or else with all.
    """
    detect_frozen_brokers()
    seconds = min(settings.broker_timeout, _SILENCE_SECONDS)
    settings = settings.model_copy(update={"broker_timeout": seconds})
    names = sorted(topics.results)
    while True:
        try:
            await ensure_topics(settings, names)
            with suppress(RecordsMissed):
                async with TopicReader(settings, names, strict=True) as reader:
                    await _Follower(settings, names, reader, feed).follow(since)
        except BrokerError as error:
            feed.failed(str(error))
        await asyncio.sleep(_RETRY_SECONDS)


class _Follower:
    def __init__(
        self, settings: KafkaSettings, topics: list[str], reader: TopicReader, feed: Feed
    ) -> None:
        self._settings = settings
        self._topics = topics
        self._reader = reader
        self._feed = feed

    async def follow(self, since: float | None) -> None:
        """Return when the topics are others, so that the positions must be looked at again."""
        reader, ids = self._reader, await self._topic_ids()
        if since is not None:
            reader.seek(await reader.offsets_at(since))
        await self._resume(ids)
        probed = time.monotonic()
        saved: dict[Partition, int] = {}
        while True:
            if time.monotonic() - probed > _PROBE_SECONDS:
                if await self._topic_ids() != ids:
                    return
                await reader.refresh_ends()
                probed = time.monotonic()
            records = [as_record(record) for record in await reader.poll()]
            positions = {Partition(*partition): at for partition, at in reader.positions.items()}
            if positions != saved:
                await self._feed.add(records, positions)
                saved = positions
            self._feed.reached(sum(max(0, reader.ends[p] - at) for p, at in positions.items()))

    async def _resume(self, ids: TopicIds) -> None:
        """A store that may have missed a deletion cannot be trusted, so it starts over."""
        origin = " ".join([ids.cluster, *self._topics])
        topic_ids = " ".join(ids.topics.get(topic) or "" for topic in self._topics).strip()
        stored_origin, stored_ids = await self._feed.in_store(ResultStore.origin)
        positions = await self._feed.in_store(ResultStore.positions)
        saved = {TopicPartition(*partition): at for partition, at in positions.items()}
        starts, ends = self._reader.starts, self._reader.ends
        because = None
        if stored_origin != origin:
            because = "it was filled from another cluster or other topics"
        elif stored_ids not in ("", topic_ids) or any(
            at > ends.get(partition, -1) for partition, at in saved.items()
        ):
            because = "a result topic was created anew, or lost records"
        elif any(at < starts[partition] for partition, at in saved.items()):
            because = "Kafka dropped results, perhaps deletions, before they were read"
        if because:
            await self._feed.clear(because if saved else None)
        else:
            self._reader.seek(saved)
        await self._feed.in_store(lambda store: store.set_origin(origin, topic_ids))

    async def _topic_ids(self) -> TopicIds:
        async with broker_call(self._settings, "read the result topics"):
            return await fetch_topic_ids(self._reader.client, self._topics)
