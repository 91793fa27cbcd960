"""Each message's current result, read from the result topics into a temporary file."""

import asyncio
import sqlite3
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import NamedTuple, Self

import orjson

from factstream.moderation.posts import CLOCK_SKEW_SECONDS, Post, result_in
from factstream.stream.kafka.transport import as_record
from factstream.stream.transport import Record
from factstream_producers import KafkaSettings
from factstream_producers.subscriber import TopicReader
from factstream_schemas import Correction, Deletion, Topics, Verdict, Version, result_key

# `right_at` is the latest index version for which a verdict is known to be right. A result that
# is not to be rechecked has neither that nor a `verdict`, and only outranks those that come late.
_SCHEMA = """
PRAGMA journal_mode = OFF; PRAGMA secure_delete = ON;
CREATE TABLE results (
    key TEXT UNIQUE, version BLOB, log TEXT, offset INTEGER, id TEXT, checked_at REAL,
    written_at REAL, right_at TEXT, verdict BLOB,
    number INTEGER PRIMARY KEY AUTOINCREMENT
);
CREATE INDEX results_by_place ON results (log, offset);
CREATE TABLE corrections (
    key TEXT, verdict_id TEXT, log TEXT, offset INTEGER, correction BLOB, UNIQUE (key, verdict_id)
);
CREATE INDEX corrections_by_place ON corrections (log, offset);
"""
_DUE = "number > :after AND checked_at >= :since AND right_at != :version"
_PAGE = 256


class Due(NamedTuple):
    """A post that has not been compared with the newest index."""

    post: Post
    right_at: str
    row: int


class CurrentResults:
    """Use it as `async with`. It follows the upsert rule, and raises BrokerError."""

    def __init__(self, kafka: KafkaSettings, topics: Topics, since: Callable[[], float]) -> None:
        self._reader = TopicReader(kafka, topics.results, strict=True)
        self._since = since
        self._reading = asyncio.Lock()

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            # With no name, SQLite keeps what outgrows its cache in a file that it deletes itself.
            self._database = sqlite3.connect("")
            stack.callback(self._database.close)
            self._database.executescript(_SCHEMA)
            self._run = self._database.execute
            await stack.enter_async_context(self._reader)
            await self._read_from(since := self._since())
            # A late verdict may follow its message's deletion, though that follows the message.
            (written,) = self._run("SELECT min(written_at) FROM results").fetchone()
            if written is not None and written < since:
                await self._read_from(written)
            self._close = stack.pop_all().aclose
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._close()

    async def read_on(self) -> None:
        """Take in all that Kafka has acknowledged by now."""
        async with self._reading:
            await self._reader.refresh_ends()
            async for batch in self._reader.until(self._reader.ends):
                with self._database:
                    for record in batch:
                        self._apply(as_record(record))

    async def drop_expired(self) -> None:
        """A text that Kafka has dropped must not be published again."""
        for (topic, number), start in (await self._reader.current_starts()).items():
            with self._database:
                for table in ("results", "corrections"):
                    place = [f"{topic}:{number}", start]
                    self._run(f"DELETE FROM {table} WHERE log = ? AND offset < ?", place)

    def forget_versions(self) -> None:
        """Make every verdict due, as if nothing were known of its index."""
        with self._database:
            self._run("UPDATE results SET right_at = '' WHERE right_at IS NOT NULL")

    def count_due(self, version: str, after: int) -> dict[str, int]:
        """Count them by the index version for which they are known to be right."""
        query = f"SELECT right_at, count(*) FROM results WHERE {_DUE} GROUP BY right_at"
        return dict(self._run(query, {"since": self._since(), "version": version, "after": after}))

    def last_row(self) -> int:
        return int(self._run("SELECT coalesce(max(number), 0) FROM results").fetchone()[0])

    def due(self, version: str, after: int, last: int) -> list[Due]:
        """Return the next few, in the order in which they came."""
        rows = self._run(
            "SELECT number, right_at, verdict, correction FROM results r LEFT JOIN corrections c "
            "ON c.key = r.key AND c.verdict_id = r.id WHERE number <= :last "
            f"AND {_DUE} ORDER BY number LIMIT {_PAGE}",
            {"since": self._since(), "version": version, "after": after, "last": last},
        )
        return [Due(_post(*values), right_at, row) for row, right_at, *values in rows]

    def is_current(self, due: Due) -> bool:
        """A repeat of the same verdict does not count as another result."""
        held = self._run("SELECT verdict FROM results WHERE key = ?", [due.post.key]).fetchone()
        now = held and held[0] and Verdict.model_validate_json(held[0])
        return bool(now and (now.id, now.source) == (due.post.verdict.id, due.post.verdict.source))

    def note_right(self, due: Due, version: str) -> None:
        with self._database:
            self._run("UPDATE results SET right_at = ? WHERE number = ?", [version, due.row])

    async def _read_from(self, seconds: float) -> None:
        self._database.executescript("DELETE FROM results; DELETE FROM corrections;")
        self._reader.seek(await self._reader.offsets_at(seconds - CLOCK_SKEW_SECONDS))
        await self.read_on()

    def _apply(self, record: Record) -> None:
        if not (result := result_in(record)):
            return
        key, version = result_key(result), Version.of(result)
        place = [str(record.partition), record.offset]
        if isinstance(result, Correction):
            conflict = "IGNORE" if version.is_fallback else "REPLACE"
            row = [key, result.verdict_id, *place, record.value]
            self._run(f"INSERT OR {conflict} INTO corrections VALUES (?, ?, ?, ?, ?)", row)
            return
        held = self._run("SELECT version FROM results WHERE key = ?", [key]).fetchone()
        if held and not version.replaces(Version(*orjson.loads(held[0]))):
            return
        if isinstance(result, Deletion):
            self._run("DELETE FROM corrections WHERE key = ?", [key])
        checked_at = result.checked_at.timestamp()
        details: list[object] = [None] * 3
        if (
            isinstance(result, Verdict)
            and result.source
            and not (result.review or version.is_fallback or checked_at < self._since())
        ):
            index_version = str(result.provenance.get("index_version"))
            written_at = (result.source_timestamp or 0) / 1000 or checked_at
            details = [written_at, index_version, record.value]
        row = [key, orjson.dumps(tuple(version)), *place, result.id, checked_at, *details]
        self._run("REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)", row)


def _post(verdict: bytes, correction: bytes | None) -> Post:
    fix = Correction.model_validate_json(correction) if correction else None
    return Post(Verdict.model_validate_json(verdict), fix)
