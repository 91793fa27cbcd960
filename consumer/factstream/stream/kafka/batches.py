"""Reads a batch in which a header's name is not UTF-8.

Kafka stores such a record, and aiokafka then fails on it at every fetch. It has no hook for this,
so the class with which it reads batches is replaced. pyproject.toml bounds its version for that.
"""

from collections.abc import Iterator
from typing import Any

from aiokafka.consumer import fetcher
from aiokafka.errors import CorruptRecordException
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import _MemoryRecordsPy


def tolerate_header_names() -> None:
    """From now on, consumers read the bad bytes of a name as U+FFFD."""
    fetcher.MemoryRecords = _Batches


class _Batches(_MemoryRecordsPy):  # type: ignore[misc]
    def next_batch(self) -> "_Batch":
        data = self._next_slice
        return _Batch(super().next_batch(), data)


class _Batch:
    def __init__(self, batch: Any, data: memoryview) -> None:
        self._batch = batch
        self._data = data

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def __next__(self) -> Any:
        return next(self._batch)

    def __iter__(self) -> Iterator[Any]:
        try:
            return iter(list(self._batch))
        except (UnicodeDecodeError, CorruptRecordException):
            # The same parser in Python. A batch that is damaged in another way fails there too.
            batch = _DefaultRecordBatchPy(self._data)
            records: Iterator[Any] = iter(batch)  # This decompresses it.
            batch._buffer = _Lenient(batch._buffer)
            return records


class _Lenient(bytearray):
    def __getitem__(self, where: Any) -> Any:
        found = super().__getitem__(where)
        return _Lenient(found) if isinstance(where, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)
