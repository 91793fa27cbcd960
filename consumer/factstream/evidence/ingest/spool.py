"""Keeps what a build reads in a temporary file, so that a corpus need not fit in memory."""

import pickle
import sqlite3
import weakref
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from factstream.runtime.errors import FactstreamError

_Value = TypeVar("_Value")


class Spool(Generic[_Value]):
    """Values in the order of their arrival, some of them under a key. One thread uses it at a time.

    SQLite creates the file only when its small cache is full, and leaves none behind if killed.
    """

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self._run("CREATE TABLE items (key BLOB UNIQUE, value BLOB)")

    def append(self, value: _Value) -> None:
        self._run("INSERT INTO items VALUES (NULL, ?)", pickle.dumps(value))

    def __setitem__(self, key: str, value: _Value) -> None:
        """A key that is set again keeps its place."""
        upsert = "INSERT INTO items VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = ?"
        self._run(upsert, _encoded(key), pickled := pickle.dumps(value), pickled)

    def get(self, key: str) -> _Value | None:
        rows = self._run("SELECT value FROM items WHERE key = ?", _encoded(key))
        return next(_values(rows), None)

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def __iter__(self) -> Iterator[_Value]:
        yield from _values(self._run("SELECT value FROM items ORDER BY rowid"))

    def __len__(self) -> int:
        [(last,)] = self._run("SELECT coalesce(max(rowid), 0) FROM items")
        return int(last)

    def _run(self, statement: str, *values: bytes) -> sqlite3.Cursor:
        try:
            return self._database.execute(statement, values)
        except sqlite3.OperationalError as error:
            raise FactstreamError(
                f"cannot keep the documents in a temporary file: {error}. Set TMPDIR to a folder "
                "with room for three times their size."
            ) from error


def _encoded(key: str) -> bytes:
    return key.encode(errors="surrogatepass")


def _values(rows: sqlite3.Cursor) -> Iterator[Any]:
    return (pickle.loads(value) for (value,) in rows)
