"""Wraps a record that cannot be checked, and unwraps it for a replay."""

from base64 import b64decode, b64encode
from collections.abc import Iterator
from dataclasses import replace

from factstream.stream.transport import Partition, Record
from factstream_producers.readers import holds_private_post
from factstream_schemas import DeadLetter, DeadLetterReason, Header

_CAUSE_CHARACTERS = 500
_KEPT_KEY_BYTES = 256
_REPLAY_HEADER = "factstream-replay-of"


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
    if holds_private_post(value):
        cause, value = f"(left out, as it holds a private post) {cause}", None
    else:
        yield letter(record.key, value, truncated=False)
    yield letter(key, value, truncated=True)
    while value:
        value = value[: len(value) // 2]
        yield letter(key, value, truncated=True)


def replay_of(letter: DeadLetter) -> Record:
    """Return the record to send to the letter's partition. Raises ValueError if it is damaged."""
    source = letter.source
    headers = [(header.name, _bytes(header.value_base64)) for header in letter.headers]
    return Record(
        Partition(source.topic, source.partition),
        source.offset,
        _bytes(letter.key_base64),
        _bytes(letter.value_base64),
        0,
        (*headers, (_REPLAY_HEADER, source.position.encode())),
    )


def at_original_position(record: Record) -> Record:
    """Give a replay its original offset, so that it cannot outrank an edit made since."""
    named = dict(record.headers).get(_REPLAY_HEADER) or b""
    partition, _, offset = named.rpartition(b":")
    # A header can be copied to another topic or forged, and must then not raise a record's rank.
    is_here = partition == str(record.partition).encode() and offset.isdigit() and len(offset) < 20
    if not is_here or int(offset) >= record.offset:
        return record
    headers = tuple(header for header in record.headers if header[0] != _REPLAY_HEADER)
    return replace(record, offset=int(offset), headers=headers)


def _base64(data: bytes | None) -> str | None:
    return None if data is None else b64encode(data).decode()


def _bytes(base64: str | None) -> bytes | None:
    return None if base64 is None else b64decode(base64, validate=True)
