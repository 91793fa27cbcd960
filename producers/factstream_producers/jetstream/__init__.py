"""Feeds Bluesky's live posts into Kafka.

- `--jetstream-url` may name the newer endpoint, `/xrpc/network.bsky.jetstream.subscribeEvents`.
- Keywords match whole words in any letter case, and a post with no language tag passes
  `--languages`. An edit that no longer passes is sent as a delete. Every delete passes, since it
  has no text, so expect deletions of posts that you never saw.
- The position is saved in `--cursor-file` each second, and never passes what Kafka has
  acknowledged. A restart may repeat a few posts. With no such file, the feed starts at the newest
  post. If the server has renumbered its events, the feed resumes by time.
- Jetstream keeps 36 hours by default. After a longer stop, the feed logs the gap and goes on from
  the oldest post that is left.
- A lost connection is retried for ever, at most a minute apart. If Kafka is down for
  `--broker-timeout`, the feed exits with 2, so run it under a supervisor.
"""

from factstream_producers.jetstream.feed import JetstreamFeed
from factstream_producers.jetstream.settings import JetstreamSettings

__all__ = ["JetstreamFeed", "JetstreamSettings"]
