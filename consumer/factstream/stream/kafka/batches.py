"""Decodes fetched batches a record at a time, in bounded memory.

aiokafka decompresses a whole fetch at once, though a few kilobytes can hold gigabytes. It also
fails at every fetch on a header whose name is not UTF-8. It has no hook for either, so the classes
with which it reads batches are replaced. pyproject.toml bounds its version for that.
"""

import gzip
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from io import BufferedReader, BytesIO
from typing import Any, NamedTuple

import lz4.frame
import zstandard
from aiokafka.codec import snappy_decode
from aiokafka.consumer import fetcher
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import CorruptRecordException
from aiokafka.record.default_records import DefaultRecordBase
from aiokafka.record.memory_records import _MemoryRecordsPy
from cachetools import FIFOCache

from factstream.stream.transport import POLL_BYTES
from factstream_producers.limits import MAX_RECORD_BYTES

# What is left of a fetch past these is fetched again. One record may come on top.
_PARTITION_BYTES = 1024 * 1024
_OBJECT_BYTES = 200  # What Python needs for a record or a header, however short.
_KEPT_BYTES = 100_000
_KEPT_HEADERS = 10_000
_SKIPPED_AT_ONCE = 256 * 1024

_Stream = Any
_CODECS: list[Callable[[memoryview], _Stream]] = [
    BytesIO,
    lambda data: gzip.open(BytesIO(data)),  # noqa: SIM115
    lambda data: BytesIO(snappy_decode(data)),  # Snappy expands at most 22 times.
    lambda data: lz4.frame.open(BytesIO(data)),
    lambda data: BufferedReader(
        zstandard.ZstdDecompressor().stream_reader(BytesIO(data), read_across_frames=True)
    ),
]


class CutValue(bytes):
    """The start of the value of a record past the limit. Its headers are left out."""

    record_size: int


@dataclass
class _Budget:
    bytes_left: int = POLL_BYTES


_budget: ContextVar[_Budget] = ContextVar("budget")
# Decoding a huge batch from its start at each fetch would take quadratic time. By the batch's
# header and the next offset, these are its stream and the number of records left in it.
_unfinished = FIFOCache[tuple[bytes, int], tuple[_Stream, int]](16)


def decode_incrementally() -> None:
    """From now on, consumers in this process read batches in this way."""
    fetcher.MemoryRecords = _Batches
    fetcher.PartitionRecords = _PartitionRecords


@contextmanager
def poll_budget() -> Iterator[None]:
    """Bound what one poll decodes from all partitions together."""
    token = _budget.set(_Budget())
    try:
        yield
    finally:
        _budget.reset(token)


class _PartitionRecords(PartitionRecords):  # type: ignore[misc]
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._records.first_offset = self.next_fetch_offset
        self._bytes_left = _PARTITION_BYTES

    def __next__(self) -> Any:
        poll = _budget.get(None) or _Budget()
        if min(self._bytes_left, poll.bytes_left) <= 0:
            self._records_iterator.close()
        record = super().__next__()
        size = _OBJECT_BYTES + record.serialized_key_size + record.serialized_value_size
        size += sum(_OBJECT_BYTES + len(name) + len(data or b"") for name, data in record.headers)
        size += getattr(record.value, "record_size", 0)  # Passing over it took time.
        self._bytes_left -= size
        poll.bytes_left -= size
        return record


class _Batches(_MemoryRecordsPy):  # type: ignore[misc]
    first_offset = 0

    def next_batch(self) -> Any:
        data = self._next_slice
        batch = super().next_batch()
        is_plain = data[self.MAGIC_OFFSET] >= 2 and not batch.is_control_batch
        return _Batch(batch, data, self.first_offset) if is_plain else batch


class _Record(NamedTuple):
    offset: int
    timestamp: int
    timestamp_type: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]]
    checksum: None = None


class _Batch:
    def __init__(self, batch: Any, data: memoryview, first_offset: int) -> None:
        self._batch = batch
        self._data = data
        self._first_offset = first_offset

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def __iter__(self) -> Iterator[_Record]:
        try:
            yield from self._records()
        except (IndexError, OSError, EOFError, RuntimeError, zstandard.ZstdError) as error:
            raise CorruptRecordException(f"a batch is damaged: {error}") from error

    def _records(self) -> Iterator[_Record]:
        header = DefaultRecordBase.HEADER_STRUCT
        base_offset, _, _, _, _, flags, _, base_time, last_time, *_, count = header.unpack_from(
            self._data
        )
        is_log_time = int(bool(flags & DefaultRecordBase.TIMESTAMP_TYPE_MASK))
        name = bytes(self._data[: header.size])
        stream, count = _unfinished.pop((name, self._first_offset), None) or (
            _CODECS[flags & DefaultRecordBase.CODEC_MASK](self._data[header.size :]),
            count,
        )
        for left in reversed(range(count)):
            size = _varint(stream)
            is_whole = size <= MAX_RECORD_BYTES + _KEPT_BYTES
            body = BytesIO(stream.read(size if is_whole else _KEPT_BYTES))
            if not is_whole:
                _skip(stream, size - _KEPT_BYTES)
            body.read(1)  # Attributes, of which none is defined.
            timestamp, offset = base_time + _varint(body), base_offset + _varint(body)
            if offset >= self._first_offset:
                content = _content(body) if is_whole else _cut_content(body, size)
                try:
                    yield _Record(
                        offset, last_time if is_log_time else timestamp, is_log_time, *content
                    )
                except GeneratorExit:
                    if left and stream.tell() > _PARTITION_BYTES:
                        _unfinished[name, offset + 1] = stream, left
                    raise


_Content = tuple[bytes | None, bytes | None, list[tuple[str, bytes | None]]]


def _content(body: BytesIO) -> _Content:
    key, value = _field(body), _field(body)
    count = min(_varint(body), _KEPT_HEADERS)
    headers = [((_field(body) or b"").decode(errors="replace"), _field(body)) for _ in range(count)]
    return key, value, headers


def _cut_content(body: BytesIO, size: int) -> _Content:
    key, value = None, CutValue()
    with suppress(IndexError):  # The key alone fills what was kept.
        key, value = _field(body), CutValue(_field(body) or b"")
    value.record_size = size
    return key, value, []


def _field(body: BytesIO) -> bytes | None:
    size = _varint(body)
    return None if size < 0 else body.read(size)


def _varint(stream: _Stream) -> int:
    """Raises IndexError at the stream's end."""
    value = shift = 0
    while True:
        byte: int = stream.read(1)[0]
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return (value >> 1) ^ -(value & 1)
        shift += 7


def _skip(stream: _Stream, size: int) -> None:
    while size > 0 and (skipped := stream.read(min(size, _SKIPPED_AT_ONCE))):
        size -= len(skipped)
