"""The events that wait for the receiver. The caller commits."""

import sqlite3
from collections.abc import Collection
from typing import NamedTuple

from factstream.monitor.rows import PADDING
from factstream_schemas.events import EVENT, Event

REFUSED_AFTER = 5
"""So many refusals show that the receiver objects to the event itself."""
_COLUMNS = "number, first_failed_at, failures, refusals, cause, event"


class Waiting(NamedTuple):
    number: int
    first_failed_at: float | None
    failures: int
    refusals: int
    cause: str | None
    event: Event


class Backlog(NamedTuple):
    waiting: int
    refused: int
    oldest: float | None
    """When the oldest that is not refused was made."""


class Outbox:
    def __init__(self, database: sqlite3.Connection, types: Collection[str] = ()) -> None:
        """It takes only events of these `types`."""
        self._run = database.execute
        self.types = types

    def put(self, event: Event, subject: bytes, post: bytes | None, *, first: bool = False) -> None:
        if event.type in self.types:
            now = event.timestamp.timestamp()
            self._run(
                "INSERT INTO outbox (subject, post, made_at, due_at, padding, event) "
                "VALUES (?, ?, ?, ?, ?, ?)",
                [subject, post, now, 0 if first else now, PADDING, event.model_dump_json()],
            )

    def due(self, now: float) -> Waiting | None:
        """Return the event that is longest due, of those that are first for their subject."""
        found = self._select(
            "due_at <= ? AND NOT EXISTS "
            "(SELECT 1 FROM outbox WHERE subject = e.subject AND number < e.number) "
            "ORDER BY due_at, number LIMIT 1",
            now,
        )
        return found[0] if found else None

    def remove(self, *events: Waiting) -> None:
        for waiting in events:
            self._run("DELETE FROM outbox WHERE number = ?", [waiting.number])

    def postpone(self, failed: Waiting, due_at: float) -> None:
        self._run(
            "UPDATE outbox SET first_failed_at = :first_failed_at, failures = :failures, "
            "refusals = :refusals, cause = :cause, due_at = :due_at WHERE number = :number",
            failed._asdict() | {"due_at": due_at},
        )

    def retry_now(self) -> None:
        self._run("UPDATE outbox SET due_at = made_at WHERE due_at > made_at")

    def rewrite(self, number: int, event: Event) -> None:
        """Put in its place a form of it that holds no post's words."""
        self._run(
            "UPDATE outbox SET post = NULL, event = ? WHERE number = ?",
            [event.model_dump_json(), number],
        )

    def quoting(self, post: bytes) -> list[Waiting]:
        return self._select("post = ?", post)

    def refused(self) -> list[Waiting]:
        return self._select("refusals >= ? ORDER BY number", REFUSED_AFTER)

    def superseded(self) -> list[Waiting]:
        """Return the refused events that hold up a newer one, which says all that is still true."""
        return self._select(
            "refusals >= ? AND EXISTS "
            "(SELECT 1 FROM outbox WHERE subject = e.subject AND number > e.number)",
            REFUSED_AFTER,
        )

    def backlog(self) -> Backlog:
        row = self._run(
            "SELECT count(*), count(*) FILTER (WHERE refusals >= :limit), "
            "min(made_at) FILTER (WHERE refusals < :limit) FROM outbox",
            {"limit": REFUSED_AFTER},
        ).fetchone()
        return Backlog(*row)

    def _select(self, condition: str, value: object) -> list[Waiting]:
        rows = self._run(f"SELECT {_COLUMNS} FROM outbox e WHERE {condition}", [value])
        return [Waiting._make([*fields, EVENT.validate_json(event)]) for *fields, event in rows]
