"""Keeps each message's current result, and forgets it when it is deleted or too old."""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from factstream.language.en.rewordings.evidence import group_key
from factstream.monitor.database import PADDING, digest, writing
from factstream.monitor.search import searchable
from factstream.monitor.settings import MonitorStoreSettings
from factstream.stream.transport import Partition, Record
from factstream_schemas import (
    Correction,
    DeadLetter,
    Deletion,
    Label,
    LatestResults,
    Source,
    Verdict,
    parse_output,
    result_key,
)
from factstream_schemas.dates import parse_time

logger = logging.getLogger(__name__)

Result = Verdict | Correction | Deletion
# Longer than Kafka keeps a dead letter by default, whose replay is the latest that a verdict comes.
GONE_SECONDS = 30 * 24 * 3600
_EXPIRED_AT_ONCE = 2000
_EARLIEST_POST = datetime(1990, 1, 1, tzinfo=UTC).timestamp()


class _Known(LatestResults):
    """The readers' rule, applied to what the store knows of one message."""

    def kept(self, key: str) -> tuple[Verdict | Deletion | None, dict[str, Correction]]:
        return self._newest.get(key), self._corrections.get(key, {})


class ResultStore:
    """The file's only writer. Its calls block, and must not overlap."""

    def __init__(
        self,
        path: Path,
        database: sqlite3.Connection,
        settings: MonitorStoreSettings,
        clock: Callable[[], float],
    ) -> None:
        self.path = path
        self.revision = time.time_ns() // 1000
        """Changes whenever the messages may have."""
        self._database = database
        self._run = database.execute
        self._settings = settings
        self._clock = clock

    @classmethod
    @contextmanager
    def open(
        cls, path: Path, settings: MonitorStoreSettings, clock: Callable[[], float] = time.time
    ) -> Iterator[Self]:
        with writing(path) as database:
            yield cls(path, database, settings, clock)

    def origin(self) -> str:
        return str(self._run("SELECT origin FROM state").fetchone()[0])

    def positions(self) -> dict[Partition, int]:
        rows = self._run("SELECT topic, partition, position FROM positions")
        return {Partition(topic, number): position for topic, number, position in rows}

    def clear(self, origin: str = "") -> None:
        with self._database:
            for table in ("texts", "claims", "messages", "corrections", "gone", "positions"):
                self._run(f"DELETE FROM {table}")
            self._run("UPDATE state SET origin = ?, unreadable = 0", [origin])
        self.revision += 1

    def add(self, records: Iterable[Record], positions: Mapping[Partition, int]) -> None:
        """Take in records of the result topics and the offsets after them: both, or neither."""
        skipped = []
        with self._database:
            for record in records:
                if result := _read(record):
                    self._apply(result)
                else:
                    skipped.append(record.position)
            self._run("UPDATE state SET unreadable = unreadable + ?", [len(skipped)])
            self._database.executemany(
                "REPLACE INTO positions VALUES (?, ?, ?)",
                [(*partition, position) for partition, position in positions.items()],
            )
        self.revision += 1
        if skipped:
            logger.warning("Skipped %d unreadable records, from %s on.", len(skipped), skipped[0])

    def prune(self) -> bool:
        """Drop what is past the limits, and erase what was dropped. True if more is left to do."""
        cutoff = self._cutoff()
        with self._database:
            (count,) = self._run("SELECT count(*) FROM messages").fetchone()
            (old,) = self._run(
                "SELECT count(*) FROM messages WHERE checked_at < ?", [cutoff]
            ).fetchone()
            excess = max(old, count - self._settings.monitor_max_messages)
            for key, offset in self._run(
                "SELECT key, source_offset FROM messages ORDER BY checked_at LIMIT ?",
                [min(excess, _EXPIRED_AT_ONCE)],
            ).fetchall():
                self._forget(key, offset, is_deleted=False)
                self._run(
                    "DELETE FROM corrections WHERE key = ? AND source_offset <= ?", [key, offset]
                )
            self._run(
                "DELETE FROM corrections AS c WHERE checked_at < ? AND NOT EXISTS "
                "(SELECT 1 FROM messages m WHERE m.key = c.key AND m.verdict_id = c.verdict_id)",
                [cutoff],
            )
            self._run(
                "DELETE FROM gone WHERE is_deleted IN (0, 1) AND since < ?", [cutoff - GONE_SECONDS]
            )
            # Every message expires, so these would outgrow any limit on messages.
            self._run(
                "DELETE FROM gone WHERE is_deleted = 0 AND since < (SELECT since FROM gone "
                "WHERE is_deleted = 0 ORDER BY since DESC LIMIT 1 OFFSET ?)",
                [self._settings.monitor_max_messages - 1],
            )
        self.revision += bool(excess)
        self._database.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")
        return bool(excess > _EXPIRED_AT_ONCE)

    def _cutoff(self) -> float:
        return self._clock() - self._settings.monitor_retention_hours * 3600

    def _apply(self, result: Result) -> None:
        name = result_key(result)
        key, offset = digest(name), result.source.offset if result.source else -1
        # The file has hashes of ids, so the rule gets those.
        if isinstance(result, Correction):
            ruled: Result = result.model_copy(update={"verdict_id": _hex(result.verdict_id)})
        else:
            ruled = result.model_copy(update={"id": _hex(result.id)})
        known = _Known()
        for earlier in self._outlines(key, result):
            known.apply(earlier)
        previous, had = known.kept(name)
        had = dict(had)
        known.apply(ruled)
        newest, corrections = known.kept(name)

        for verdict_id in had.keys() - corrections.keys():
            self._run(
                "DELETE FROM corrections WHERE key = ? AND verdict_id = ?",
                [key, bytes.fromhex(verdict_id)],
            )
        checked_at = min(_seconds(result.checked_at), self._clock())
        if isinstance(result, Correction):
            if corrections.get(_hex(result.verdict_id)) is ruled:
                row = [key, digest(result.verdict_id), offset, result.status, checked_at]
                self._run(
                    "REPLACE INTO corrections VALUES (?, ?, ?, ?, ?, ?, ?)",
                    [*row, PADDING, result.model_dump_json()],
                )
        elif newest is not ruled:
            return
        elif isinstance(result, Deletion) or checked_at < self._cutoff():
            self._forget(key, offset, is_deleted=isinstance(result, Deletion))
        else:
            is_repeat = isinstance(previous, Verdict) and previous.id == ruled.id
            self._keep(key, offset, result, checked_at, is_repeat)

    def _outlines(self, key: bytes, like: Result) -> Iterator[Result]:
        """Yield what is stored under the key, with only the fields that the rule reads."""
        kinds: dict[str, type[Result]] = {"v": Verdict, "d": Deletion, "c": Correction}
        for kind, verdict_id, offset in self._run(
            "SELECT 'v', verdict_id, source_offset FROM messages WHERE key = :key UNION ALL "
            "SELECT 'd', x'', source_offset FROM gone WHERE key = :key UNION ALL "
            "SELECT 'c', verdict_id, source_offset FROM corrections WHERE key = :key",
            {"key": key},
        ).fetchall():
            source = like.source and Source(topic=like.source.topic, partition=0, offset=offset)
            fields = {"id": verdict_id.hex(), "verdict_id": verdict_id.hex(), "source": source}
            yield kinds[kind].model_construct(message_id=like.message_id, **fields)

    def _forget(self, key: bytes, offset: int, *, is_deleted: bool) -> None:
        self._run("DELETE FROM messages WHERE key = ?", [key])
        self._run("REPLACE INTO gone VALUES (?, ?, ?, ?)", [key, offset, is_deleted, self._clock()])

    def _keep(
        self, key: bytes, offset: int, verdict: Verdict, checked_at: float, is_repeat: bool
    ) -> None:
        posted_at = _posting_time(verdict.created_at, checked_at)
        topic = verdict.source.topic if verdict.source else ""
        # A repeat keeps its place in the feed, and a message with no time of its own keeps the
        # first one that it got: neither is news.
        message, posted_at = self._run(
            "INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE "
            "SET source_offset = excluded.source_offset, verdict_id = excluded.verdict_id, "
            "label = excluded.label, checked_at = iif(?, checked_at, excluded.checked_at), "
            "posted_at = min(posted_at, excluded.posted_at) RETURNING id, posted_at",
            [
                key,
                offset,
                digest(verdict.id),
                topic,
                verdict.label,
                checked_at,
                posted_at,
                is_repeat,
            ],
        ).fetchone()
        self._run("DELETE FROM gone WHERE key = ?", [key])
        self._run("DELETE FROM claims WHERE message = ?", [message])
        words = searchable(f"{verdict.text} {verdict.message_id}")
        self._run(
            "REPLACE INTO texts VALUES (?, ?, ?, ?)",
            [message, PADDING, words, verdict.model_dump_json()],
        )
        for number, sentence in enumerate(verdict.sentences):
            if sentence.label is Label.REFUTED:
                claim = sentence.claim or sentence.text
                group = group_key(claim, next(iter(sentence.evidence), None))
                self._run(
                    "INSERT OR IGNORE INTO claims VALUES (?, ?, ?, ?, ?)",
                    [message, digest(group), digest(claim), number, posted_at],
                )


def _read(record: Record) -> Result | None:
    try:
        result = parse_output(record.value or b"")
        if isinstance(result, DeadLetter):
            return None
        result.model_dump_json()  # Metadata can be too deep to write, though not to read.
    except ValueError:
        return None
    return result if not result.source or 0 <= result.source.offset < 2**63 else None


def _hex(result_id: str) -> str:
    return digest(result_id).hex()


def _seconds(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _posting_time(created_at: str | None, checked_at: float) -> float:
    """The author's clock, unless it cannot be right: nothing is checked before it is posted."""
    moment = parse_time(created_at)
    seconds = moment.timestamp() if moment else checked_at
    return seconds if _EARLIEST_POST <= seconds <= checked_at else checked_at
