"""A position in Jetstream, and the file that keeps it between runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, ValidationError

from factstream_producers.errors import InputError
from factstream_producers.readers.json_values import Object
from factstream_schemas.dates import parse_time

FIRST_TIME_CURSOR = 10**15
"""Jetstream reads a cursor below this as a sequence number, and any other as microseconds."""
_CLOCK_MARGIN_MICROSECONDS = 10_000_000


class Cursor(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    version: Literal[1] = 1
    server: str
    seq: int | None = None
    """The last event that Kafka has, by a number that only `server` knows."""
    time_us: int | None = None
    """Kafka has every event before this time."""

    def on(self, server: str) -> "Cursor":
        """Another server numbers its events anew, and saw them at slightly different times."""
        if server == self.server:
            return self
        time_us = self.time_us and max(self.time_us - _CLOCK_MARGIN_MICROSECONDS, FIRST_TIME_CURSOR)
        return Cursor(server=server, time_us=time_us)

    @property
    def parameter(self) -> int | None:
        return self.time_us if self.seq is None else self.seq


def cursor_of(event: Object, server: str) -> Cursor | None:
    seq, time_us = event.get("seq", event.get("cursor")), event.get("time_us")
    if seen := parse_time(str(event.get("witnessedAt") or event.get("time") or "")):
        time_us = round(seen.timestamp() * 1_000_000)
    seq = seq if isinstance(seq, int) and 0 <= seq < FIRST_TIME_CURSOR else None
    time_us = time_us if isinstance(time_us, int) and time_us >= FIRST_TIME_CURSOR else None
    return Cursor(server=server, seq=seq, time_us=time_us) if seq is not None or time_us else None


class CursorFile:
    def __init__(self, path: Path) -> None:
        self._path = path

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Two feeds that shared a file would each skip what the other had read."""
        lock = FileLock(f"{self._path}.lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"another feed is using {self._path}. Give each its own --cursor-file."
            ) from None
        except OSError as error:
            raise self._unusable(error) from None
        try:
            yield
        finally:
            lock.release()

    def load(self) -> Cursor | None:
        try:
            return Cursor.model_validate_json(self._path.read_bytes())
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self._unusable(error) from None
        except ValidationError:
            raise InputError(
                f"{self._path} is not a Jetstream cursor of version 1. Name another --cursor-file "
                "to start at the newest post."
            ) from None

    def save(self, cursor: Cursor) -> None:
        draft = Path(f"{self._path}.new")
        try:
            with draft.open("w", encoding="utf-8") as file:
                print(cursor.model_dump_json(), file=file, flush=True)
                os.fsync(file.fileno())
            draft.replace(self._path)
        except OSError as error:
            raise self._unusable(error) from None

    def _unusable(self, error: OSError) -> InputError:
        return InputError(f"cannot keep the cursor in {self._path}: {error.strerror}.")
