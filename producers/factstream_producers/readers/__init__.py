"""Turns one record, in any format that we know, into messages. No input can crash or stall it.

- A factstream message is named by its `id`, and deleted by `"deleted": true`.
- Plain text in UTF-8 is named by its position. Prose that starts with a bracket is still prose.
- A Bluesky Jetstream event, in either wire format, has the id
  `at://<did>/app.bsky.feed.post/<rkey>`. Its text is the post with its links written in full,
  followed by the title of its link card.
- A Mastodon status, stream frame or server-sent event has the id `<id>` or `<instance>/<id>`. Its
  text is the content warning, followed by the post as plain text without struck-out words. A boost
  is read as the boosted post, and undoing it deletes nothing.
- A post of X's API v2, or a reply with posts in `data`, is deleted by a compliance event or by a
  later version in `edit_history_tweet_ids`. Long posts are read from `note_tweet`, and a retweet as
  its original if that is included. If it is not, the retweet's own text is read, without the last
  sentence if X cut that off.
- A Debezium change event, or its unwrapped row, is named by the row's `id` or else its primary key,
  and deleted by `"op": "d"` or `"__deleted": "true"`. `--text-field` and `--id-field` name its
  columns, with or without `after.`.
- A CloudEvent, structured or binary, may wrap any of these. It has the id of its data, or else
  `<source>#<id>`. Confluent framing and Kafka Connect's envelope may wrap them too.

An edit that empties a Bluesky or Mastodon post deletes it. A tombstone deletes the message that its
Kafka key names, whether the key is text, a binary integer, or a primary key such as `{"id":7}` or
`Struct{id=7}`. With `--keys-are-ids`, an empty value does the same.

With `--text-field`, a record whose `deleted` is true or 1 is a delete. A record that lacks the
named field is read as one of the formats above. So is JSON inside that field, such as a logger's
`message`.

Results hold the text as it was read, and their offsets refer to it. Their `metadata` has the post's
`author`, `languages`, and `url` or `cid`. Numeric ids keep every digit, and half an emoji (a lone
surrogate) is read as U+FFFD. XML, broken JSON, JSON after a log's time or level, and Protobuf that
is not OTLP are dead-lettered.
"""

from factstream_producers.readers.llm.gemini import Streams
from factstream_producers.readers.privacy import has_private_header, holds_private_post
from factstream_producers.readers.record import read_object, read_record, read_text
from factstream_producers.readers.settings import FormatSettings, RecordSettings
from factstream_producers.readers.skips import Batch, ReadResult, Skip

__all__ = [
    "Batch",
    "FormatSettings",
    "ReadResult",
    "RecordSettings",
    "Skip",
    "Streams",
    "has_private_header",
    "holds_private_post",
    "read_object",
    "read_record",
    "read_text",
]
