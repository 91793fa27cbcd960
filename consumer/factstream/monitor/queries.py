"""What the page asks about messages."""

import sqlite3
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any, Literal

from pydantic import BaseModel, Field, PrivateAttr

from factstream.moderation import Post
from factstream.monitor import history
from factstream.monitor.search import needles
from factstream.records import REVIEWED
from factstream.runtime.digests import digest
from factstream_schemas import (
    Correction,
    Label,
    LabelledSpan,
    Review,
    SentenceVerdict,
    Stance,
    Verdict,
    result_key,
)
from factstream_schemas.posts import author_of, post_url

HEX_ID = r"^[0-9a-f]{32}$"
_LATEST = 50
_EXCERPT, _LEAD = 400, 80
_CORRECTION = "FROM corrections c WHERE c.key = m.key AND c.verdict_id = m.verdict_id"
# A claim's id is the hash of a wording, which may since have joined another, or a checked claim.
_RESOLVED = (
    "SELECT claim FROM (SELECT ? AS id) AS asked, claims WHERE claim = coalesce("
    "(SELECT claim FROM wordings WHERE claim = asked.id), "
    "(SELECT claim FROM wordings WHERE key = asked.id), "
    "(SELECT claim FROM claims WHERE words = asked.id)) LIMIT 1"
)


class Filters(BaseModel):
    q: str = Field("", max_length=500, description="Words that a message must all have.")
    label: Label | None = None
    topic: str | None = Field(None, max_length=249)
    correction: Literal["corrected", "withheld"] | None = None
    match: Literal["any"] | Stance | None = Field(None, description="Its stance to a fact-check.")
    claim: str | None = Field(None, pattern=HEX_ID, description="A group of rewordings.")
    author: str | None = Field(None, max_length=1000, description="Exactly `metadata.author`.")
    reviewed: bool | None = None
    hours: float | None = Field(None, ge=0.01, le=100_000, description="Posted within these.")
    _asked_at: float = PrivateAttr(default_factory=time.time)

    @property
    def start(self) -> float | None:
        """The period's start, which stays put however long an export takes."""
        return self.hours and self._asked_at - self.hours * 3600


@dataclass(frozen=True)
class StoredMessage:
    id: str
    cursor: tuple[float, int]
    """Its place in the feed: when it was checked, and its number."""
    posted_at: float
    verdict: Verdict
    correction: Correction | None

    @property
    def post(self) -> Post:
        """A correction that only stands in for a review is not the machine's, so it is left out."""
        is_machines = self.correction and self.correction.reason != REVIEWED
        return Post(self.verdict, self.correction if is_machines else None)


def find(
    database: sqlite3.Connection,
    filters: Filters,
    limit: int,
    before: tuple[float, int] | None = None,
) -> Iterator[StoredMessage]:
    """Yield messages, the last checked first."""
    matches, values = _condition(filters)
    numbers = database.execute(
        f"SELECT id FROM messages m WHERE {matches} AND (m.checked_at, m.id) < (?, ?) "
        "ORDER BY m.checked_at DESC, m.id DESC LIMIT ?",
        [*values, *(before or (float("inf"), 0)), limit],
    ).fetchall()
    for (number,) in numbers:
        yield from _load(database, "m.id", number)


def count(
    database: sqlite3.Connection, filters: Filters, since: tuple[float, int]
) -> dict[str, int]:
    """Count the matches: all of them, those from a place in the feed up, and the refuted there."""
    matches, values = _condition(filters)
    row = database.execute(
        "SELECT count(*) AS total, count(*) FILTER (WHERE is_since) AS since, "
        "count(*) FILTER (WHERE is_since AND label = 'refuted') AS refuted_since FROM "
        "(SELECT label, (m.checked_at, m.id) >= (?, ?) AS is_since "
        f"FROM messages m WHERE {matches})",
        [*since, *values],
    ).fetchone()
    return dict(row)


def current(
    database: sqlite3.Connection, filters: Filters, ids: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """Yield the rows of those messages that are still stored, and whether each still matches."""
    matches, values = _condition(filters)
    rows = database.execute(
        f"SELECT key FROM messages m WHERE key IN ({', '.join('?' * len(ids))}) AND {matches}",
        [*map(bytes.fromhex, ids), *values],
    )
    matching = {key.hex() for (key,) in rows}
    for message in by_id(database, ids):
        yield summary(message) | {"is_match": message.id in matching}


def by_id(database: sqlite3.Connection, ids: Sequence[str]) -> Iterator[StoredMessage]:
    for message_id in ids:
        yield from _load(database, "m.key", bytes.fromhex(message_id))


def by_number(database: sqlite3.Connection, number: int) -> StoredMessage:
    return next(_load(database, "m.id", number))


def resolve(database: sqlite3.Connection, claim_id: str) -> str | None:
    """Return the id that a claim has now, or None if no post of it is stored."""
    row = database.execute(_RESOLVED, [bytes.fromhex(claim_id)]).fetchone()
    return row[0].hex() if row else None


def claims_of(database: sqlite3.Connection, message: StoredMessage) -> list[dict[str, Any]]:
    """Return the claims that the message's sentences make."""
    rows = database.execute(
        "SELECT own.sentence, lower(hex(claim)) AS claim, count(DISTINCT other.message) AS posts, "
        "count(DISTINCT other.author) AS authors FROM claims own JOIN claims other USING (claim) "
        "WHERE own.message = ? GROUP BY own.sentence",
        [message.cursor[1]],
    )
    return list(map(dict, rows))


def history_of(
    database: sqlite3.Connection, message: StoredMessage, reviews: Collection[Review] = ()
) -> list[history.Event]:
    verdict, whole = message.verdict, (message.cursor[1], history.WHOLE_MESSAGE)
    subjects = [result_key(verdict), *([verdict.review.subject] if verdict.review else [])]
    label = history.first_label(database, *whole, verdict.label)
    return [
        *history.events(database, "SELECT ?, ?", whole, reviews, subjects),
        {"type": "first_seen", "at": message.posted_at, "label": label},
    ]


def summary(message: StoredMessage) -> dict[str, Any]:
    """Return a row of the feed. Of a long text it has the part with the first refuted sentence."""
    verdict = message.verdict
    refuted = [sentence for sentence in verdict.sentences if sentence.label is Label.REFUTED]
    start = max(0, refuted[0].start - _LEAD) if refuted and refuted[0].end > _EXCERPT else 0
    end = start + _EXCERPT
    published = verdict.published_checks()
    matches = [match for match in verdict.cited_fact_checks() if match in published] or published
    return {
        "id": message.id,
        "key": result_key(verdict),
        "author": author_of(verdict),
        "url": post_url(verdict),
        "review": verdict.review and verdict.review.model_dump(mode="json"),
        "cursor": list(message.cursor),
        "posted_at": message.posted_at,
        "topic": verdict.source.topic if verdict.source else "",
        "label": verdict.label,
        "reason": next((s.reason for s in verdict.sentences if s.label is verdict.label), None),
        "correction": message.correction and _offer(message.correction),
        "score": verdict.context_score,
        "fact_check": matches[0].model_dump() if matches else None,
        "text": verdict.text[start:end],
        "cut": [start > 0, end < len(verdict.text)],
        "marks": [
            _shifted(s, start) | {"spans": [_shifted(span, start) for span in s.spans]}
            for s in refuted
            if s.start < end
        ],
    }


def _offer(correction: Correction) -> str:
    if correction.partial_text is not None:
        return "partial"
    return "note" if correction.note else correction.status


def _shifted(span: SentenceVerdict | LabelledSpan, by: int) -> dict[str, Any]:
    return {"start": span.start - by, "end": span.end - by, "label": span.label}


def totals(database: sqlite3.Connection) -> dict[str, Any]:
    messages, newest, ungrouped, unreadable = database.execute(
        "SELECT (SELECT count(*) FROM messages), (SELECT max(checked_at) FROM messages), "
        "(SELECT count(*) FROM wordings WHERE place IS NULL), unreadable FROM state"
    ).fetchone()
    topics: list[str] = []
    following = "SELECT min(topic) FROM messages WHERE topic > ?"
    while topic := database.execute(following, topics[-1:] or [""]).fetchone()[0]:
        topics.append(topic)
    latest = database.execute(
        "SELECT label, checked_at - posted_at FROM messages ORDER BY checked_at DESC LIMIT ?",
        [_LATEST],
    ).fetchall()
    return {
        "messages": messages,
        "newest": newest,
        "unreadable": unreadable,
        "ungrouped": ungrouped,
        "topics": topics,
        "all_unchecked": sum(label == Label.UNCHECKED for label, _ in latest) == _LATEST,
        "delay": median(delay for _, delay in latest) if latest else 0,
    }


def _condition(filters: Filters) -> tuple[str, list[Any]]:
    """Return the SQL that tests a row `m` of messages, and its values."""
    tests: list[tuple[str, Any]] = [
        ("m.label = ?", filters.label),
        ("m.topic = ?", filters.topic),
        ("m.author = ?", filters.author and digest(filters.author)),
        ("m.is_reviewed = ?", filters.reviewed),
        # Nothing is checked before it is posted, so the index that orders the feed serves here too.
        ("m.checked_at >= ?", filters.start),
        ("+m.posted_at >= ?", filters.start),
        (f"(SELECT status {_CORRECTION}) = ?", filters.correction),
        (
            "EXISTS (SELECT 1 FROM matches WHERE message = m.id AND ? IN ('any', stance))",
            filters.match,
        ),
        (
            f"m.id IN (SELECT message FROM claims WHERE claim = ({_RESOLVED}))",
            bytes.fromhex(filters.claim or ""),
        ),
    ]
    asked = {test: value for test, value in tests if value or value is False}
    conditions, values = list(asked), list(asked.values())
    for spellings in needles(filters.q):
        has_one = " OR ".join(["instr(words, ?)"] * len(spellings))
        conditions.append(f"(SELECT {has_one} FROM texts WHERE message = m.id)")
        values += spellings
    return " AND ".join(conditions) or "TRUE", values


def _load(database: sqlite3.Connection, column: str, value: int | bytes) -> Iterator[StoredMessage]:
    for row in database.execute(
        f"SELECT m.*, verdict, (SELECT correction {_CORRECTION}) AS correction "
        f"FROM messages m JOIN texts ON message = m.id WHERE {column} = ?",
        [value],
    ).fetchall():
        yield StoredMessage(
            row["key"].hex(),
            (row["checked_at"], row["id"]),
            row["posted_at"],
            Verdict.model_validate_json(row["verdict"]),
            Correction.model_validate_json(row["correction"]) if row["correction"] else None,
        )
