"""Keeps each message's current result, and forgets it when it is deleted or too old."""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from factstream.moderation.erase.deletions import deletion_under, erased_author
from factstream.monitor.database import MONITOR, writing
from factstream.monitor.grouper import BATCH, Grouper, Judge
from factstream.monitor.history import note_changes
from factstream.monitor.rows import (
    PADDING,
    author_digest,
    dump_version,
    load_version,
    replace_matches,
)
from factstream.monitor.search import searchable
from factstream.monitor.settings import MonitorStoreSettings
from factstream.monitor.wordings import replace_claims
from factstream.runtime.digests import digest
from factstream.stream.transport import Partition, Record
from factstream_schemas import (
    Correction,
    DeadLetter,
    Deletion,
    Verdict,
    Version,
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


class ResultStore:
    """The file's only writer. Its calls block, and must not overlap."""

    owner = MONITOR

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
        self._grouper: Grouper | None = None

    @classmethod
    @contextmanager
    def open(
        cls, path: Path, settings: MonitorStoreSettings, clock: Callable[[], float] = time.time
    ) -> Iterator[Self]:
        with writing(path, cls.owner) as database:
            yield cls(path, database, settings, clock)

    def origin(self) -> tuple[str, str]:
        """Return the names of the cluster and the topics that filled it, and the topics' ids."""
        origin, topic_ids = self._run("SELECT origin, topic_ids FROM state").fetchone()
        return origin, topic_ids

    def set_origin(self, origin: str, topic_ids: str) -> None:
        with self._database:
            self._run("UPDATE state SET origin = ?, topic_ids = ?", [origin, topic_ids])

    def positions(self) -> dict[Partition, int]:
        rows = self._run("SELECT topic, partition, position FROM positions")
        return {Partition(topic, number): position for topic, number, position in rows}

    def clear(self) -> None:
        with self._database:
            for table in ("texts", "claims", "messages", "corrections", "gone", "positions"):
                self._run(f"DELETE FROM {table}")
            self._run("UPDATE state SET origin = '', unreadable = 0, topic_ids = ''")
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
                if isinstance(result, Deletion) and (author := erased_author(result)):
                    self._erase_author(author, result)
            self._run("UPDATE state SET unreadable = unreadable + ?", [len(skipped)])
            self._database.executemany(
                "REPLACE INTO positions VALUES (?, ?, ?)",
                [(*partition, position) for partition, position in positions.items()],
            )
        self.revision += 1
        if skipped:
            logger.warning("Skipped %d unreadable records, from %s on.", len(skipped), skipped[0])

    def amend(self, results: Iterable[Result]) -> None:
        """Take in results that are on no topic."""
        with self._database:
            for result in results:
                self._apply(result)
        self.revision += 1

    def group(self, judge: Judge) -> bool:
        """Join some of the new wordings to their claims. True if more are left."""
        if self._grouper is None or self._grouper.judge is not judge:
            self._grouper = Grouper(self._database, judge)
        with self._database:
            taken = self._grouper.group_batch()
        self.revision += bool(taken)
        return taken == BATCH

    def prune(self) -> bool:
        """Drop what is past the limits, and erase what was dropped. True if more is left to do."""
        cutoff = self._cutoff()
        with self._database:
            (count,) = self._run("SELECT count(*) FROM messages").fetchone()
            (old,) = self._run(
                "SELECT count(*) FROM messages WHERE checked_at < ?", [cutoff]
            ).fetchone()
            excess = max(old, count - self._settings.monitor_max_messages)
            for key, stored in self._run(
                "SELECT key, version FROM messages ORDER BY checked_at LIMIT ?",
                [min(excess, _EXPIRED_AT_ONCE)],
            ).fetchall():
                version = load_version(stored)
                self._forget(key, version, is_deleted=False)
                for verdict_id, held in self._corrections(key).items():
                    if not held.is_newer(version):
                        self._drop_correction(key, verdict_id)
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

    def _has_expired(self, checked_at: float) -> bool:
        """Say whether a verdict is too old to keep as it arrives."""
        return checked_at < self._cutoff()

    def _apply(self, result: Result) -> None:
        """As `LatestResults.apply`, on the tables."""
        key, version = digest(result_key(result)), Version.of(result)
        checked_at = min(_seconds(result.checked_at), self._clock())
        row = self._run(
            "SELECT verdict_id, version FROM messages WHERE key = :key UNION ALL "
            "SELECT NULL, version FROM gone WHERE key = :key",
            {"key": key},
        ).fetchone()
        current_id, current = (row[0], load_version(row[1])) if row else (None, None)
        corrections = self._corrections(key)
        if isinstance(result, Correction):
            verdict_id = digest(result.verdict_id)
            is_void = current and verdict_id != current_id and current.is_newer(version)
            held = corrections.get(verdict_id)
            if not is_void and (held is None or version.replaces(held)):
                texts = [PADDING, result.model_dump_json(), dump_version(version)]
                self._run(
                    "REPLACE INTO corrections VALUES (?, ?, ?, ?, ?, ?, ?)",
                    [key, verdict_id, result.status, checked_at, *texts],
                )
        elif current is None or version.replaces(current):
            for verdict_id, held in corrections.items():
                if verdict_id != digest(result.id) and version.is_newer(held):
                    self._drop_correction(key, verdict_id)
            if isinstance(result, Deletion) or self._has_expired(checked_at):
                self._forget(key, version, is_deleted=isinstance(result, Deletion))
            else:
                self._keep(key, version, result, checked_at, current_id == digest(result.id))

    def _erase_author(self, author: bytes, erasure: Deletion) -> None:
        query = "SELECT verdict FROM texts JOIN messages ON message = id WHERE author = ?"
        for (record,) in self._run(query, [author]).fetchall():
            if deletion := deletion_under(erasure, Verdict.model_validate_json(record)):
                self._apply(deletion)

    def _corrections(self, key: bytes) -> dict[bytes, Version]:
        rows = self._run("SELECT verdict_id, version FROM corrections WHERE key = ?", [key])
        return {verdict_id: load_version(version) for verdict_id, version in rows}

    def _drop_correction(self, key: bytes, verdict_id: bytes) -> None:
        self._run("DELETE FROM corrections WHERE key = ? AND verdict_id = ?", [key, verdict_id])

    def _forget(self, key: bytes, version: Version, *, is_deleted: bool) -> None:
        self._run("DELETE FROM messages WHERE key = ?", [key])
        row = [key, is_deleted, self._clock(), dump_version(version)]
        self._run("REPLACE INTO gone VALUES (?, ?, ?, ?)", row)

    def _keep(
        self, key: bytes, version: Version, verdict: Verdict, checked_at: float, is_repeat: bool
    ) -> None:
        posted_at = _posting_time(verdict.created_at, checked_at)
        topic = verdict.source.topic if verdict.source else ""
        # A repeat keeps its place in the feed, and a message with no time of its own keeps the
        # first one that it got: neither is news.
        message, posted_at = self._run(
            "INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (key) "
            "DO UPDATE SET version = excluded.version, verdict_id = excluded.verdict_id, "
            "author = excluded.author, is_reviewed = excluded.is_reviewed, "
            "label = excluded.label, checked_at = iif(?, checked_at, excluded.checked_at), "
            "posted_at = min(posted_at, excluded.posted_at) RETURNING id, posted_at",
            [
                key,
                digest(verdict.id),
                topic,
                verdict.label,
                checked_at,
                posted_at,
                dump_version(version),
                author_digest(verdict),
                verdict.review is not None,
                is_repeat,
            ],
        ).fetchone()
        self._run("DELETE FROM gone WHERE key = ?", [key])
        if not is_repeat:
            note_changes(self._database, message, verdict, checked_at)
        self._run(
            "REPLACE INTO texts VALUES (?, ?, ?, ?)",
            [message, PADDING, searchable(verdict), verdict.model_dump_json()],
        )
        replace_claims(self._database, message, verdict, posted_at)
        replace_matches(self._database, message, verdict)


def _read(record: Record) -> Result | None:
    try:
        result = parse_output(record.value or b"")
        if isinstance(result, DeadLetter):
            return None
        Version.of(result)
        result.model_dump_json()  # Metadata can be too deep to write, though not to read.
    except ValueError:
        return None
    return result if not result.source or 0 <= result.source.offset < 2**63 else None


def _seconds(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _posting_time(created_at: str | None, checked_at: float) -> float:
    """The author's clock, unless it cannot be right: nothing is checked before it is posted."""
    moment = parse_time(created_at)
    seconds = moment.timestamp() if moment else checked_at
    return seconds if _EARLIEST_POST <= seconds <= checked_at else checked_at
