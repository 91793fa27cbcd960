"""Counts each day's paid calls in a file, which a restart or a second worker cannot reset."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from platformdirs import user_state_path

from factstream.runtime.errors import DependencyDown

# The table's name holds the format's version.
_CREATE = """CREATE TABLE IF NOT EXISTS usage_v1 (
    day TEXT, kind TEXT, calls INTEGER, PRIMARY KEY (day, kind))"""
_TAKE = """INSERT INTO usage_v1 VALUES (?, ?, 1)
    ON CONFLICT (day, kind) DO UPDATE SET calls = calls + 1 WHERE calls < ?"""
_GIVE_BACK = "UPDATE usage_v1 SET calls = calls - 1 WHERE day = ? AND kind = ?"
_LOCK_SECONDS = 30


def today() -> str:
    return datetime.now(UTC).date().isoformat()


class DailyUsage:
    """Its calls block. Each is one SQLite statement, so threads and processes may share a file."""

    def __init__(self, file: Path | None) -> None:
        self._file = (file or user_state_path("factstream") / "web-usage.sqlite").expanduser()

    def require_writable(self) -> None:
        self._change(_GIVE_BACK, "", "")

    def take(self, day: str, kind: str, cap: int) -> bool:
        """Count one call, unless the cap is reached."""
        return self._change(_TAKE, day, kind, cap)

    def give_back(self, day: str, kind: str) -> None:
        self._change(_GIVE_BACK, day, kind)

    def _change(self, statement: str, *values: object) -> bool:
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            connection = sqlite3.connect(self._file, _LOCK_SECONDS, isolation_level=None)
            with closing(connection):
                connection.execute(_CREATE)
                return connection.execute(statement, values).rowcount > 0
        except (OSError, sqlite3.Error) as error:
            raise DependencyDown(
                "web-usage-file",
                f"cannot count web calls in {self._file}: {error}. Set --web-usage-file to a "
                "file that can be written.",
            ) from error
