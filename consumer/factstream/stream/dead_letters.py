"""Wraps a record that cannot be checked."""

from base64 import b64encode
from collections.abc import Iterator

from factstream.stream.transport import Record
from factstream_schemas import DeadLetter, DeadLetterReason, Header

_CAUSE_CHARACTERS = 1000
_KEPT_KEY_BYTES = 256


def dead_letters(record: Record, reason: DeadLetterReason, cause: str) -> Iterator[DeadLetter]:
    """Yield the whole letter, then ever shorter ones, for when it does not fit in a record."""

    def letter(key: bytes | None, value: bytes | None, *, truncated: bool) -> DeadLetter:
        headers = () if truncated else record.headers
        return DeadLetter(
            source=record.source,
            key=None if key is None else key.decode(errors="replace"),
            key_base64=_base64(key),
            headers=[Header(name=name, value_base64=_base64(data)) for name, data in headers],
            value_base64=_base64(value),
            truncated=truncated,
            reason=reason,
            cause=cause[:_CAUSE_CHARACTERS].encode(errors="replace").decode(),
        )

    yield letter(record.key, record.value, truncated=False)
    key, value = record.key and record.key[:_KEPT_KEY_BYTES], record.value
    yield letter(key, value, truncated=True)
    while value:
        value = value[: len(value) // 2]
        yield letter(key, value, truncated=True)


def _base64(data: bytes | None) -> str | None:
    return None if data is None else b64encode(data).decode()
