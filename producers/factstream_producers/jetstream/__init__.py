"""Feeds Bluesky's live posts into Kafka."""

from factstream_producers.jetstream.feed import JetstreamFeed
from factstream_producers.jetstream.settings import JetstreamSettings

__all__ = ["JetstreamFeed", "JetstreamSettings"]
