"""The feed as a CSV file that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

import regex

from factstream.monitor.database import reading
from factstream.monitor.queries import Filters, StoredMessage, find
from factstream_schemas import Citation, Label, Verdict, VerdictReview, result_key
from factstream_schemas.posts import author_of, post_url

_MATCH_FIELDS = ("stance", "publisher", "rating", "claim", "date", "link")
_REVIEW_COLUMNS = (
    *("reviewer", "reviewed_at", "review_scope", "review_label", "review_note", "review_source"),
    "machine_label",
)
COLUMNS = (
    *("key", "posted_at", "checked_at", "label", "text", "refuted_claims", "quotes", "sources"),
    *("correction", "corrected_text", "url", "score"),
    *(f"fact_check_{field}" for field in _MATCH_FIELDS),
    *("author", "words_at_fault", "partial_text", "suggested_note"),
    *_REVIEW_COLUMNS,
)
_ROWS_AT_ONCE = 500
# Excel holds 32,767 UTF-16 units in a cell, and reads the rest as further rows.
_CELL_UNITS = 32_000
# Where the list separator is not a comma, a cell can also start at a semicolon, tab or line break.
_FORMULA = regex.compile(r"""(?<=^|[;\t\n])(?=[\p{Z}\p{Cf}"]*+[=+\-@＝＋－＠])|^(?=[\t\n])""")
_CONTROL = regex.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def csv_chunks(store: Path, filters: Filters) -> Iterator[bytes]:
    """Yield the file in parts. No snapshot stays open while a slow client reads."""
    yield "\ufeff".encode() + _lines([COLUMNS])  # Without the mark, Excel does not take UTF-8.
    before = None
    while True:
        with reading(store) as database:
            rows = [(m.cursor, _row(m)) for m in find(database, filters, _ROWS_AT_ONCE, before)]
        if not rows:
            return
        before = rows[-1][0]
        yield _lines(row for _, row in rows)


def safe_cell(text: str) -> str:
    text = _CONTROL.sub("\ufffd", text.replace("\r\n", "\n").replace("\r", "\n"))
    units = _FORMULA.sub("'", text).encode("utf-16-le")
    cut = " [cut]" if len(units) > 2 * _CELL_UNITS else ""
    return units[: 2 * _CELL_UNITS].decode("utf-16-le", errors="ignore") + cut


def _lines(rows: Iterable[Iterable[str]]) -> bytes:
    file = io.StringIO()
    csv.writer(file, quoting=csv.QUOTE_ALL).writerows(map(safe_cell, row) for row in rows)
    return file.getvalue().encode()


def _row(message: StoredMessage) -> list[str]:
    verdict, correction = message.verdict, message.correction
    refuted = [sentence for sentence in verdict.sentences if sentence.label is Label.REFUTED]
    deciding = [sentence for sentence in verdict.sentences if sentence.label is verdict.label]
    cited = [_cited(citation, verdict) for sentence in deciding for citation in sentence.evidence]
    url, matches = post_url(verdict) or verdict.metadata.get("url"), verdict.published_checks()
    return [
        result_key(verdict),
        _time(message.posted_at),
        _time(message.cursor[0]),
        verdict.label,
        verdict.text,
        "\n".join(sentence.claim or sentence.text for sentence in refuted),
        "\n".join(quote for quote, _ in cited),
        "\n".join(source for _, source in cited),
        correction.status if correction else "",
        correction.corrected_text or "" if correction else "",
        url if isinstance(url, str) else "",
        "" if verdict.context_score is None else str(verdict.context_score),
        *(_one_a_line(getattr(m, field) for m in matches) for field in _MATCH_FIELDS),
        author_of(verdict) or "",
        _one_a_line(verdict.text[span.start : span.end] for s in deciding for span in s.spans),
        correction.partial_text or "" if correction else "",
        correction.note or "" if correction else "",
        *_review_cells(verdict.review),
    ]


def _review_cells(review: VerdictReview | None) -> list[str]:
    if review is None:
        return [""] * len(_REVIEW_COLUMNS)
    who = [review.reviewer, _time(review.reviewed_at.timestamp()), review.scope]
    return [*who, review.label, review.note or "", review.url or "", review.machine_label]


def _cited(citation: Citation, verdict: Verdict) -> tuple[str, str]:
    """Return the quote and its source."""
    match = verdict.fact_check_for(citation)
    quote, url = (match.describe(), match.link) if match else (citation.quote, citation.url)
    return quote, url or citation.title or citation.id


def _one_a_line(values: Iterable[str | None]) -> str:
    return "\n".join(" ".join((value or "").split()) for value in values)


def _time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"
