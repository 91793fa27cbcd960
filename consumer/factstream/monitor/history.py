"""How the labels of a message, or of a claim's posts, have changed, and who reviewed them."""

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from factstream_schemas import Review, Verdict, Version

Event = dict[str, Any]
WHOLE_MESSAGE = -1
_MOST_EVENTS = 100
_EVENT_SECONDS = 3600
_DECISION = {"id", "scope", "label", "machine_label", "note", "url", "ended", "refused"}


def decision_of(review: Review) -> dict[str, Any]:
    """Leave out the post's text and author, which may since have been edited or deleted."""
    return review.model_dump(mode="json", include={"reviewer", "reviewed_at", *_DECISION})


def note_changes(
    database: sqlite3.Connection, message: int, verdict: Verdict, checked_at: float
) -> None:
    """Call it before the verdict is stored. An edited message starts a new history."""
    row = database.execute("SELECT verdict FROM texts WHERE message = ?", [message]).fetchone()
    if row is None:
        return
    old = Verdict.model_validate_json(row[0])
    if old.text != verdict.text:
        database.execute("DELETE FROM changes WHERE message = ?", [message])
        return
    was, now = (v.review and v.review.id for v in (old, verdict))
    steps = [(WHOLE_MESSAGE, old.label, verdict.label, was, now)]
    before = {sentence.start: sentence for sentence in old.sentences}
    for number, new in enumerate(verdict.sentences):
        if held := before.get(new.start, old.sentences[0] if len(before) == 1 else None):
            steps.append((number, held.label, new.label, held.review_id, new.review_id))
    # A review, and its withdrawal, keep the time of the machine's check.
    at = max(checked_at, Version.of(verdict).reviews_as_of if was != now else 0)
    database.executemany(
        "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)",
        [
            (message, number, at, old_label, label, review)
            for number, old_label, label, old_review, review in steps
            if (old_label, old_review) != (label, review)
        ],
    )


def events(
    database: sqlite3.Connection,
    sentences: str,
    values: Sequence[Any],
    reviews: Collection[Review],
    subjects: Iterable[str],
) -> list[Event]:
    """Return the newest first. `sentences` is SQL that selects messages and their sentences."""
    changes = database.execute(
        "SELECT max(at) AS at, was, label, review, count(DISTINCT message) AS posts FROM changes "
        f"WHERE (message, sentence) IN ({sentences}) "
        "GROUP BY was, label, review, CAST(at / ? AS INTEGER) ORDER BY at DESC",
        [*values, _EVENT_SECONDS],
    ).fetchall()
    by_id = {review.id: review for review in reviews}
    own = {*subjects, *(by_id[row["review"]].subject for row in changes if row["review"] in by_id)}
    found = [
        {
            "type": "verdict",
            "at": row["at"],
            "from": row["was"],
            "to": row["label"],
            "posts": row["posts"],
            "reviewer": by_id[row["review"]].reviewer if row["review"] in by_id else None,
        }
        for row in changes
        if row["was"] != row["label"]
    ][:_MOST_EVENTS]
    found += [
        {"type": "review", "at": r.reviewed_at.timestamp(), "review": decision_of(r)}
        for r in reviews
        if r.subject in own
    ]
    return sorted(found, key=lambda event: -event["at"])


def first_label(database: sqlite3.Connection, message: int, sentence: int, current: str) -> str:
    row = database.execute(
        "SELECT was FROM changes WHERE message = ? AND sentence = ? ORDER BY rowid",
        [message, sentence],
    ).fetchone()
    return str(row[0]) if row else current
