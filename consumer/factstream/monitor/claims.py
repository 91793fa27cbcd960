"""What the page and the alerts ask about claims."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from factstream.moderation.copies import claim_of
from factstream.monitor import history
from factstream.monitor.queries import StoredMessage, by_number, resolve
from factstream.monitor.wordings import wording_key
from factstream_schemas import Label, Review, SentenceVerdict, Verdict, result_key
from factstream_schemas.posts import author_of

_STEPS = 24
_SHORTEST_SPAN = 3600
_LISTED_WORDINGS, _WORDINGS, _TOP = 5, 50, 10
_POSTS_READ = 200
_IN_PERIOD = "FROM claims WHERE claim = :claim AND posted_at >= :start"
# An author counts once, at their first post, so one account can make neither a rank nor a trend.
_TALLY = """
SELECT claim, count(*) AS authors, min(first) AS first, max(latest) AS latest,
    sum(first >= :recent) AS recent, sum(first >= :earlier AND first < :recent) AS earlier,
    coalesce(max(reviewed), CASE WHEN sum(refuted) > sum(supported) THEN 'refuted'
        WHEN sum(supported) > sum(refuted) THEN 'supported' ELSE 'not_enough_info' END) AS label,
    max(reviewed) IS NULL AND NOT min(is_reviewed) AS is_open
FROM (
    SELECT claim, min(posted_at) AS first, max(posted_at) AS latest,
        max(label = 'refuted') AS refuted, max(label = 'supported') AS supported,
        max(iif(review IS NULL, NULL, label)) AS reviewed, min(is_reviewed) AS is_reviewed
    FROM claims WHERE claim IN ({}) AND posted_at >= :start GROUP BY claim, author
) GROUP BY claim"""
# Most posts of a stream make some unverified claim that nobody else makes.
_CANDIDATES = """
SELECT claim FROM claims WHERE posted_at >= :start GROUP BY claim HAVING count(*) > 1
UNION ALL SELECT * FROM (
    SELECT claim FROM claims WHERE posted_at >= :start GROUP BY claim
    HAVING count(*) = 1 AND label = 'refuted' AND NOT (is_reviewed AND :unreviewed)
    ORDER BY posted_at DESC, claim LIMIT :limit
)"""


@dataclass(frozen=True)
class _Period:
    start: float
    end: float

    @classmethod
    def of(cls, now: float, hours: float | None, first: float | None, last: float) -> "_Period":
        """With no `hours`, it is from the first post to the last."""
        if hours or first is None:
            return cls(now - (hours or 1) * 3600, now)
        return cls(min(first, last - _SHORTEST_SPAN), last)

    def values(self, **others: Any) -> dict[str, Any]:
        length = self.end - self.start
        quarters = {"recent": self.end - length / 4, "earlier": self.end - length / 2}
        return {"start": self.start, "step": length / _STEPS} | quarters | others


def spreading(
    database: sqlite3.Connection,
    now: float,
    hours: float | None,
    limit: int,
    *,
    label: Label | None = None,
    unreviewed: bool = False,
) -> dict[str, Any]:
    """Rank claims by their authors and their growth in the last `hours`, or in all that is stored.

    Without a `label`, they are the refuted and the unverified ones. `unreviewed` gives the queue.
    """
    first, last = database.execute(
        "SELECT (SELECT min(posted_at) FROM messages), (SELECT max(posted_at) FROM messages)"
    ).fetchone()
    period = _Period.of(now, hours, first, last)
    labels = dict.fromkeys(Label, 0) | dict(
        database.execute(
            "SELECT label, count(*) FROM messages WHERE posted_at >= ? GROUP BY +label",
            [period.start],
        )
    )
    ranked = database.execute(
        f"SELECT * FROM ({_TALLY.format(_CANDIDATES)}) "
        "WHERE iif(:label IS NULL, label IN ('refuted', 'not_enough_info'), label = :label) "
        "AND (authors > 1 OR label = 'refuted') AND (is_open OR NOT :unreviewed) "
        "ORDER BY authors + max(0, recent - earlier) DESC, authors DESC, label = 'refuted' DESC, "
        "first DESC, claim LIMIT :limit",
        period.values(label=label, unreviewed=unreviewed, limit=limit + 1),
    ).fetchall()
    return {
        "start": period.start,
        "end": period.end,
        "labels": labels,
        "posted_earlier": first is not None and first < period.start,
        "more": len(ranked) > limit,
        "claims": [
            _counts(database, row, period)
            | _description(database, row["claim"], row["label"], period.start, _LISTED_WORDINGS)
            for row in ranked[:limit]
        ],
    }


def claim(
    database: sqlite3.Connection,
    claim_id: str,
    now: float,
    hours: float | None,
    reviews: Collection[Review] = (),
) -> dict[str, Any] | None:
    """Return a claim's own page. Its counts are of the period, and the rest of all its posts."""
    if (current := resolve(database, claim_id)) is None:
        return None
    key = bytes.fromhex(current)
    tally = _TALLY.format(":claim")
    span = database.execute(
        "SELECT min(posted_at), max(posted_at) FROM claims WHERE claim = ?", [key]
    ).fetchone()
    period = _Period.of(now, hours, *span)
    ever = dict(database.execute(tally, period.values(claim=key, start=0)).fetchone())
    nobody = ever | {"authors": 0, "recent": 0, "earlier": 0}
    lately = database.execute(tally, period.values(claim=key)).fetchone() or nobody
    return {
        "start": period.start,
        "end": period.end,
        **_counts(database, lately, period),
        **_description(database, key, ever["label"], 0, _WORDINGS),
        **_sources(database, key),
        "first": ever["first"],
        "top_authors": _top_authors(database, key),
        "history": _history(database, key, reviews),
    }


def label_of(database: sqlite3.Connection, claim_id: str) -> Label:
    """Return the label on a stored claim's page. The id must be its present one."""
    values = {"claim": bytes.fromhex(claim_id), "start": 0, "recent": 0, "earlier": 0}
    return Label(database.execute(_TALLY.format(":claim"), values).fetchone()["label"])


def copies(database: sqlite3.Connection, claim_id: str) -> Iterator[tuple[StoredMessage, int]]:
    """Yield each of a claim's posts once, with the number of the sentence that makes it."""
    for message, sentence in database.execute(
        "SELECT message, min(sentence) FROM claims WHERE claim = ? GROUP BY message",
        [bytes.fromhex(resolve(database, claim_id) or "")],
    ).fetchall():
        yield by_number(database, message), sentence


def _counts(database: sqlite3.Connection, tally: Any, period: _Period) -> dict[str, Any]:
    values = period.values(claim=tally["claim"])
    trend = Counter[int]()
    for step, authors in database.execute(
        "SELECT CAST((first - :start) / :step AS INTEGER), count(*) FROM "
        f"(SELECT min(posted_at) AS first {_IN_PERIOD} GROUP BY author) GROUP BY 1",
        values,
    ):
        trend[min(step, _STEPS - 1)] += authors
    # A post that makes the claim twice counts once.
    posts = database.execute(
        "SELECT label, count(*), sum(is_reviewed) FROM (SELECT max(label) AS label, "
        f"min(is_reviewed) AS is_reviewed {_IN_PERIOD} GROUP BY message) GROUP BY label",
        values,
    ).fetchall()
    return {
        "authors": tally["authors"],
        "posts": sum(count for _, count, _ in posts),
        "labels": {label: count for label, count, _ in posts},
        "reviewed_posts": sum(reviewed for *_, reviewed in posts),
        "growth": tally["recent"] - tally["earlier"],
        "direction": _direction(tally["recent"], tally["earlier"], tally["authors"]),
        "trend": [trend[step] for step in range(_STEPS)],
        "first": tally["first"],
        "latest": tally["latest"],
    }


def _direction(recent: int, earlier: int, authors: int) -> str | None:
    """Compare the new authors of the period's last two quarters. A stray post is no trend."""
    if recent >= max(1.5 * earlier, earlier + 2):
        return "rising"
    if not recent:
        return "quiet"
    if earlier >= max(1.5 * recent, recent + 2):
        return "falling"
    return "steady" if authors > 2 else None


def _description(
    database: sqlite3.Connection, key: bytes, label: str, start: float, most: int
) -> dict[str, Any]:
    values = {"claim": key, "start": start, "label": label}
    # With min(), SQLite takes the other columns from the same row: here the wording's first post.
    wordings = database.execute(
        "SELECT count(DISTINCT author) AS authors, count(*) AS posts, min(posted_at) AS first, "
        f"message, sentence {_IN_PERIOD} GROUP BY words ORDER BY authors DESC, first, message",
        values,
    ).fetchall()
    shown = [(row, by_number(database, row["message"])) for row in wordings[:most]]
    texts = [claim_of(post.verdict.sentences[row["sentence"]]) for row, post in shown]
    deciding = database.execute(
        f"SELECT message, sentence, review {_IN_PERIOD} "
        "ORDER BY review IS NULL, label != :label, posted_at DESC LIMIT 1",
        values,
    ).fetchone()
    grouped = "SELECT 1 FROM wordings WHERE claim = :claim AND place IS NOT NULL"
    return {
        "id": key.hex(),
        "settled": database.execute(grouped, values).fetchone() is not None,
        "text": texts[0],
        "label": label,
        "example": shown[0][1].id,
        "example_key": result_key(shown[0][1].verdict),
        "example_sentence": shown[0][0]["sentence"],
        **_grounds(by_number(database, deciding["message"]).verdict, *deciding[1:]),
        "wording_count": len(wordings),
        "wordings": [
            {"text": text, "posts": row["posts"], "authors": row["authors"], "example": post.id}
            for (row, post), text in zip(shown, texts, strict=True)
        ],
    }


def _grounds(verdict: Verdict, number: int, review_id: str | None) -> dict[str, Any]:
    """Return what decided a post's sentence: a review, and a quote or a fact-check."""
    machine = verdict.without_review()
    sentence = machine.sentences[number]
    is_decided = sentence.label in (Label.REFUTED, Label.SUPPORTED)
    is_overruled = verdict.sentences[number].label is not sentence.label
    quote = next(iter(sentence.evidence), None) if is_decided and not is_overruled else None
    cited = quote and machine.fact_check_for(quote)
    match = cited or next((m for m in machine.fact_checks if m.stance == "asserts"), None)
    # A verdict names one review, though two of its sentences may have one each.
    review = verdict.review if verdict.review and verdict.review.id == review_id else None
    return {
        "quote": quote.model_dump() if quote and not cited else None,
        "fact_check": match.model_dump() if match else None,
        "review_id": review_id,
        "review": review.model_dump(mode="json") if review else None,
    }


def _sources(database: sqlite3.Connection, key: bytes) -> dict[str, list[dict[str, Any]]]:
    """Count what the machine cited and matched in the claim's latest posts."""
    read: list[tuple[Verdict, SentenceVerdict]] = []
    for message, number in database.execute(
        "SELECT message, min(sentence) FROM claims WHERE claim = ? GROUP BY message "
        "ORDER BY message DESC LIMIT ?",
        [key, _POSTS_READ],
    ).fetchall():
        verdict = by_number(database, message).verdict.without_review()
        read.append((verdict, verdict.sentences[number]))
    quotes = (
        ((citation.id, citation.quote), citation.model_dump() | {"label": sentence.label})
        for verdict, sentence in read
        for citation in sentence.evidence
        if not verdict.fact_check_for(citation)
    )
    checks = (((m.id, m.claim), m.model_dump()) for v, _ in read for m in v.fact_checks)
    return {"evidence": _commonest(quotes), "fact_checks": _commonest(checks)}


def _commonest(items: Iterable[tuple[tuple[str, str], dict[str, Any]]]) -> list[dict[str, Any]]:
    counts, first = Counter[tuple[str, str]](), dict[tuple[str, str], dict[str, Any]]()
    for name, item in items:
        counts[name] += 1
        first.setdefault(name, item)
    return [first[name] | {"posts": posts} for name, posts in counts.most_common(_TOP)]


def _top_authors(database: sqlite3.Connection, key: bytes) -> list[dict[str, Any]]:
    rows = database.execute(
        "SELECT count(DISTINCT message) AS posts, min(message) AS message FROM claims c "
        "JOIN messages m ON m.id = message WHERE claim = ? AND m.author IS NOT NULL "
        "GROUP BY c.author ORDER BY posts DESC, message LIMIT ?",
        [key, _TOP],
    ).fetchall()
    return [{"author": author_of(by_number(database, m).verdict), "posts": n} for n, m in rows]


def _history(
    database: sqlite3.Connection, key: bytes, reviews: Collection[Review]
) -> list[history.Event]:
    rows = database.execute(
        "SELECT DISTINCT words, review FROM claims WHERE claim = ?", [key]
    ).fetchall()
    # A store that was rebuilt may never have seen the verdicts of an earlier review.
    known = {value for row in rows for value in row}
    subjects = (
        review.subject
        for review in reviews
        if review.scope == "claim" and known & {review.id, wording_key(review.text)}
    )
    at, *first = database.execute(
        "SELECT min(posted_at), message, sentence, label FROM claims WHERE claim = ?", [key]
    ).fetchone()
    sentences = "SELECT message, sentence FROM claims WHERE claim = ?"
    return [
        *history.events(database, sentences, [key], reviews, subjects),
        {"type": "first_seen", "at": at, "label": history.first_label(database, *first)},
    ]
