"""A monitor's store that also queues events, in the transactions that read the results."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self, TypeVar

from factstream.monitor import queries
from factstream.monitor.database import Owner, reading, require_owner, writing
from factstream.monitor.settings import MonitorStoreSettings
from factstream.monitor.store import Result, ResultStore
from factstream.notify.alerts import Alerts
from factstream.notify.cases import Cases
from factstream.notify.outbox import Outbox, Waiting
from factstream.notify.settings import RETENTION_HOURS, NotifySettings
from factstream.runtime.digests import digest
from factstream.runtime.errors import FactstreamError
from factstream_schemas import Deletion, result_key

FORMAT_VERSION = 1
"""Of the tables in schema.sql. The monitor's have their own."""
_SCHEMA = Path(__file__).with_name("schema.sql")
_COMPARED_AT_ONCE = 1000
_Answer = TypeVar("_Answer")


class NotifyStore(ResultStore):
    owner = Owner(
        "notifier",
        "--notify-store",
        int.from_bytes(b"fsno"),
        "a new store has none of the events that waited, and --since sends open cases again",
    )

    def __init__(
        self,
        path: Path,
        database: sqlite3.Connection,
        settings: NotifySettings,
        clock: Callable[[], float],
    ) -> None:
        limits = MonitorStoreSettings(monitor_retention_hours=RETENTION_HOURS)
        super().__init__(path, database, limits, clock)
        self.is_caught_up = False
        """Until it is, what it holds may be deleted or withdrawn further on in the topics."""
        self.outbox = Outbox(database, settings.webhook_events)
        self._cases = Cases(database, self.outbox)
        self._alerts = Alerts(database, self.outbox, settings)

    @classmethod
    @contextmanager
    def start(
        cls, path: Path, settings: NotifySettings, clock: Callable[[], float] = time.time
    ) -> Iterator[Self]:
        with writing(path, cls.owner) as database:
            # After a power cut, an event that was sent must not be made again with another id.
            database.execute("PRAGMA synchronous = FULL")
            if not database.execute("PRAGMA table_info(notifier)").fetchall():
                database.executescript(
                    f"BEGIN; {_SCHEMA.read_text(encoding='utf-8')}"
                    f"INSERT INTO notifier VALUES ({FORMAT_VERSION}, {clock()}); COMMIT;"
                )
            _require_format(path, database)
            yield cls(path, database, settings, clock)

    @classmethod
    def refused(cls, path: Path) -> list[Waiting]:
        """Read them while a notifier may be running."""
        require_owner(path, cls.owner)
        with reading(path) as database:
            _require_format(path, database)
            return Outbox(database).refused()

    def since(self, earlier: float | None = None) -> float:
        """Return the time from which results count. With an earlier one, they are read again."""
        since: float = self._run("SELECT since FROM notifier").fetchone()[0]
        if earlier is None or earlier >= since:
            return since
        self.clear()
        with self._database:
            self._run("UPDATE notifier SET since = ?", [earlier])
        return earlier

    def in_outbox(self, call: Callable[[Outbox], _Answer]) -> _Answer:
        with self._database:
            return call(self.outbox)

    def queue_cases(self) -> bool:
        """Queue the events of messages that changed. True if more is left to do."""
        with self._database:
            rows = self._run(
                "SELECT post FROM changed ORDER BY rowid LIMIT ?", [_COMPARED_AT_ONCE]
            ).fetchall()
            for message in queries.by_id(self._database, [post.hex() for (post,) in rows]):
                self._cases.compare(message)
            self._database.executemany("DELETE FROM changed WHERE post = ?", rows)
        return len(rows) == _COMPARED_AT_ONCE

    def queue_alerts(self) -> None:
        with self._database:
            self._alerts.look(self._clock())

    def clear(self) -> None:
        """What was sent, and what waits, stays. Results that are read again repeat no event."""
        while self.is_caught_up and self.queue_cases():
            pass
        self.is_caught_up = False
        super().clear()

    def prune(self) -> bool:
        """No message expires before its event is queued."""
        if self.is_caught_up:
            return self.queue_cases() or super().prune()
        return not self._run("SELECT 1 FROM changed").fetchone() and super().prune()

    def _has_expired(self, checked_at: float) -> bool:
        """However long the notifier was away, a result that it reads is news."""
        return False

    def _apply(self, result: Result) -> None:
        super()._apply(result)
        post = digest(result_key(result))
        if not isinstance(result, Deletion):
            self._run("INSERT OR IGNORE INTO changed VALUES (?)", [post])
        elif self._run("SELECT 1 FROM gone WHERE key = ? AND is_deleted", [post]).fetchone():
            self._cases.delete(result)
            self._alerts.delete(post)


def _require_format(path: Path, database: sqlite3.Connection) -> None:
    (version,) = database.execute("SELECT format_version FROM notifier").fetchone()
    if version != FORMAT_VERSION:
        raise FactstreamError(
            f"the events in {path} have format version {version}, and this factstream reads "
            f"{FORMAT_VERSION}. Use the factstream that wrote them, or another --notify-store."
        )
