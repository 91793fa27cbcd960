"""What the result topics already say about a record that may have been read before.

That is one from a partition's backlog, or a replayed dead letter. With this, a second reading
neither publishes a deleted text again nor puts a failure in the place of a good result.
"""

import asyncio
import logging
import sqlite3
import time
from dataclasses import dataclass, field

import orjson

from factstream.runtime.errors import FactstreamError
from factstream.stream.retries import broker_retries
from factstream.stream.transport import Partition, Record, Transport
from factstream_schemas import (
    Correction,
    DeadLetter,
    Label,
    Topics,
    Verdict,
    Version,
    parse_output,
    result_key,
)

logger = logging.getLogger(__name__)

_CLOCK_SKEW_SECONDS = 60
_FOLLOW_EVERY_SECONDS = 5
_LONG_READ_SECONDS = 3600
# Going back means reading it all again, so it goes further than it must.
_REACH = 1.25


@dataclass(frozen=True)
class Earlier:
    """What was published about one message of a record. By default, nothing."""

    is_superseded: bool = False
    """The message has been deleted since, or the record was read before and has been edited."""
    has_verdict: bool = False
    """The checker has given this record a verdict."""
    uncorrected: frozenset[str] = field(default_factory=frozenset)
    """The ids of its refuted verdicts that have no correction record."""
    corrected: frozenset[str] = field(default_factory=frozenset)
    """The ids of those that the corrector has dealt with."""


class History:
    """It reads only as far back as it is asked to, and keeps no text."""

    def __init__(self, transport: Transport, topics: Topics) -> None:
        self._transport = transport
        self._topics = topics.results
        self._reading = asyncio.Lock()
        self._since = float("inf")
        self._read_at = 0.0
        self._has_seen_verdict = False
        self._positions: dict[Partition, int] = {}
        # With no name, SQLite keeps what outgrows its cache in a file that it deletes itself.
        self._database = sqlite3.connect("")
        self._database.executescript(
            "PRAGMA journal_mode = OFF;"
            "CREATE TABLE results (key TEXT, kind TEXT, verdict_id TEXT, version BLOB);"
            "CREATE INDEX results_by_key ON results (key);"
        )
        self._retries = broker_retries(transport.timeout)

    def close(self) -> None:
        self._database.close()

    async def earlier(self, record: Record, message_id: str, as_of: float) -> Earlier:
        """Heed all that was published until the time `as_of`. Raises BrokerError."""
        written = min((record.source_timestamp or 0) / 1000, as_of)
        await self._cover(written - _CLOCK_SKEW_SECONDS, as_of)
        earlier = self._look_up(record, message_id)
        self._has_seen_verdict |= earlier.has_verdict
        # Another group has been here, and may have published a deletion meanwhile.
        if self._has_seen_verdict and not earlier.is_superseded and not self._reading.locked():
            await self._cover(self._since, time.time() - _FOLLOW_EVERY_SECONDS)
            return self._look_up(record, message_id)
        return earlier

    def _look_up(self, record: Record, message_id: str) -> Earlier:
        rows = self._database.execute(
            "SELECT kind, verdict_id, version FROM results WHERE key = ?",
            [f"{record.partition.topic}/{message_id}"],
        )
        # At equal timestamps it ranks first, since what it says is not known yet.
        this = Version(
            record.offset,
            record.partition.number,
            record.topic_id,
            record.source_timestamp,
            None,
            2,
        )
        results = [(kind, name, Version(*orjson.loads(version))) for kind, name, version in rows]
        # With no topic id, a result from before the record was written may be an earlier topic's.
        written = (this.timestamp or 0) - 1
        results = [r for r in results if r[2].topic_id or (r[2].checked_at or 0) >= written]
        own = [result for result in results if result[2].shares_input(this)]
        newer = [v for kind, _, v in results if kind != "correction" and v.is_newer(this)]
        is_deleted = any(kind == "deletion" and _deletes(v, this) for kind, _, v in results)
        corrections = [(name, v) for kind, name, v in own if kind == "correction"]
        refuted = frozenset(name for kind, name, _ in own if kind == "refuted")
        return Earlier(
            # Partitions are read apart, so an edit's result from another proves no first reading.
            is_superseded=is_deleted or any(own or version.shares_log(this) for version in newer),
            has_verdict=any(kind != "correction" and not v.is_fallback for kind, _, v in own),
            uncorrected=refuted - {name for name, _ in corrections},
            corrected=frozenset(name for name, version in corrections if not version.is_fallback),
        )

    async def _cover(self, since: float, until: float) -> None:
        if self._covers(since, until):
            return
        async with self._reading:
            if self._covers(since, until):
                return
            now = time.time()
            if not self._since <= since <= self._read_at:
                self._since, self._read_at, self._positions = now - _REACH * (now - since), 0, {}
                self._database.execute("DELETE FROM results")
                if now - since > _LONG_READ_SECONDS:
                    logger.info("Reading the results since %s first.", _time(since))
            try:
                await self._retries.copy()(self._read)
            except sqlite3.OperationalError as error:
                raise FactstreamError(
                    f"cannot keep earlier results in a temporary file: {error}. Set TMPDIR to a "
                    "folder with free space."
                ) from None
            self._read_at = now

    def _covers(self, since: float, until: float) -> bool:
        return self._since <= since and until <= self._read_at

    async def _read(self) -> None:
        async for records in self._transport.read(self._topics, self._since, self._positions):
            with self._database:
                self._database.executemany(
                    "INSERT INTO results VALUES (?, ?, ?, ?)", filter(None, map(_row, records))
                )
            self._positions |= {record.partition: record.offset + 1 for record in records}


def _deletes(deletion: Version, record: Version) -> bool:
    """For a deletion that was published after the record was written."""
    # One by 0.1.0 has no input time, and its offset means nothing in another partition.
    is_unranked = deletion.timestamp is None and not deletion.shares_log(record)
    # The record is no deletion, so it loses to one of the same millisecond.
    return is_unranked or deletion.is_newer(record._replace(leniency=1))


def _time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%MZ", time.gmtime(max(0, seconds)))


def _row(record: Record) -> tuple[str, str, str, bytes] | None:
    try:
        result = parse_output(record.value or b"")
        if isinstance(result, DeadLetter):
            return None
        version = orjson.dumps(tuple(Version.of(result)))
    except (ValueError, TypeError):
        return None  # Not ours.
    is_refuted = isinstance(result, Verdict) and result.label is Label.REFUTED
    verdict_id = result.verdict_id if isinstance(result, Correction) else result.id
    return result_key(result), "refuted" if is_refuted else result.type, verdict_id, version
