"""Wraps a record that cannot be checked, and unwraps it for a replay."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from dataclasses import replace

from factstream.stream.transport import Partition, Record
from factstream_producers.readers import has_private_header, holds_private_post
from factstream_producers.readers.framing import is_opaque
from factstream_schemas import DeadLetter, DeadLetterReason, Header

_CAUSE_CHARACTERS = 500
_UNREAD = (DeadLetterReason.UNREADABLE, DeadLetterReason.REFUSED)
_KEPT_KEY_BYTES = 256
_REPLAY_HEADER = "factstream-replay-of"
_VERSION_HEADER = "factstream-replay-version"
_VERSION = re.compile(rb"(?P<timestamp>\d{0,18}) (?P<topic_id>[\w-]{22})?")


def dead_letters(record: Record, reason: DeadLetterReason, cause: str) -> Iterator[DeadLetter]:
    """Yield the whole letter, then ever shorter ones, for when it does not fit in a record."""

    def letter(key: bytes | None, value: bytes | None, *, truncated: bool) -> DeadLetter:
        headers = () if truncated else record.headers
        return DeadLetter(
            source=record.source,
            key=None if key is None else key[:_KEPT_KEY_BYTES].decode(errors="replace"),
            key_base64=_base64(key),
            headers=[Header(name=name, value_base64=_base64(data)) for name, data in headers],
            value_base64=_base64(value),
            truncated=truncated,
            reason=reason,
            cause=cause[:_CAUSE_CHARACTERS].encode(errors="replace").decode(),
        )

    key, value = record.key and record.key[:_KEPT_KEY_BYTES], record.value
    if record.cut_from:
        value = None  # The part that was not read may say that it is private.
    elif holds_private_post(value) or has_private_header(record.headers):
        cause, value = f"(left out, as it holds a private post) {cause}", None
    elif reason in _UNREAD and is_opaque(value or b"", record.headers):
        value = None  # Its fields have no names, so nothing shows whether it is private.
    else:
        yield letter(record.key, value, truncated=False)
    yield letter(key, value, truncated=True)
    while value:
        value = value[: len(value) // 2]
        yield letter(key, value, truncated=True)


def replay_of(letter: DeadLetter, original: Record | None = None) -> Record:
    """Return the record to send to the letter's partition. Raises ValueError if it is damaged.

    A truncated letter needs the `original` from its topic.
    """
    source = letter.source
    record = original or Record(
        Partition(source.topic, source.partition),
        source.offset,
        _bytes(letter.key_base64),
        _bytes(letter.value_base64),
        0,
        tuple((header.name, _bytes(header.value_base64)) for header in letter.headers),
    )
    version = f"{letter.source_timestamp or ''} {letter.source_topic_id or ''}"
    own = (_REPLAY_HEADER, source.position.encode()), (_VERSION_HEADER, version.encode())
    return replace(record, headers=record.headers + own)


def at_original_position(record: Record) -> Record:
    """Give a replay its original offset and time, so that it cannot outrank an edit made since."""
    given = dict(record.headers)
    partition, _, offset = (given.get(_REPLAY_HEADER) or b"").rpartition(b":")
    # A header can be copied to another topic or forged, and must then not raise a record's rank.
    if not (partition == str(record.partition).encode() and offset.isdigit() and len(offset) < 19):
        return record
    version = _VERSION.fullmatch(given.get(_VERSION_HEADER) or b" ")
    milliseconds, named_id = version.groups(b"") if version else (b"", b"")
    topic_id = named_id.decode() or record.topic_id
    if topic_id == record.topic_id and int(offset) >= record.offset:
        return record
    return replace(
        record,
        offset=int(offset),
        headers=tuple(h for h in record.headers if h[0] not in (_REPLAY_HEADER, _VERSION_HEADER)),
        topic_id=topic_id,
        first_timestamp=min(int(milliseconds or 0) / 1000, record.timestamp),
    )


def _base64(data: bytes | None) -> str | None:
    return None if data is None else b64encode(data).decode()


def _bytes(base64: str | None) -> bytes | None:
    return None if base64 is None else b64decode(base64, validate=True)
