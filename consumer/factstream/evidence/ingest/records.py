"""Reads a document from a row or JSON object, under the field names that are in common use."""

import re
from collections.abc import Mapping
from datetime import datetime

from dateutil import parser as date_parser

from factstream_producers.files import Cells
from factstream_producers.readers.messages import plain_name
from factstream_schemas import Passage

MAX_ID_CHARACTERS = 1000
TEXT_FIELDS = ("text", "contents")
_ID_FIELDS = ("id", "_id", "docid")

# Pyserini's corpora put the title on a line of its own, in quotes if it has spaces.
_TITLE_LINE = re.compile(r'(?:"(?P<quoted>.+)"|(?P<bare>\S+))\n(?P<text>.+)')


def document_from(record: Mapping[str, object], *, dated: bool = True) -> Passage:
    """Raise ValueError with the cause if the record is no document."""
    if isinstance(record, Cells):
        record = record.with_whole_numbers(*_ID_FIELDS, "date")
    nested = record.get("metadata")  # BEIR keeps the URL there.
    fields = {
        plain_name(name): value
        for source in (nested if isinstance(nested, dict) else {}, record)
        for name, value in source.items()
        if source is record or name in ("url", "date")
    }
    if not fields.keys() & TEXT_FIELDS:
        found = ", ".join(name[:30] for name in list(record)[:10]) or "nothing"
        raise ValueError(f"it has no 'text' or 'contents' (found: {found})")
    document_id = _first(fields, *_ID_FIELDS)
    if len(document_id) > MAX_ID_CHARACTERS:
        raise ValueError(f"its id is longer than {MAX_ID_CHARACTERS:,} characters")
    title, text = _first(fields, "title"), _first(fields, *TEXT_FIELDS)
    if not title and "text" not in fields and (lines := _TITLE_LINE.fullmatch(text)):
        title, text = lines["quoted"] or lines["bare"], lines["text"]
    return Passage(
        id=document_id or None,
        title=" ".join(title.split()),
        text=text,
        url=_first(fields, "url") or None,
        date=iso_date(_first(fields, "date")) if dated else None,
    )


def iso_date(text: str) -> str | None:
    """Return the date in ISO 8601, as exact as it was given. Raise ValueError rather than guess."""
    if not (text := text.strip()):
        return None
    if re.fullmatch(r"\d{4}(-(0[1-9]|1[0-2]))?", text):
        return text
    unclear = ValueError(f"the date {text[:40]!r} is unclear: write it as 2024-03-31, or as 2024")
    if len(text) > 100 or not re.search(r"\d{4}", text):
        raise unclear
    try:
        # A part that the text leaves out comes from the default, and so differs between the two.
        one, other = (
            date_parser.parse(text, default=default, dayfirst=day_first, ignoretz=True)
            for default, day_first in (
                (datetime(2000, 1, 1), False),
                (datetime(2004, 3, 3), not text[:4].isdigit()),
            )
        )
    except (ValueError, OverflowError):
        raise unclear from None
    if one.date() == other.date():
        return one.date().isoformat()
    if (one.year, one.month, one.day, other.day) == (other.year, other.month, 1, 3):
        return one.date().isoformat()[:7]
    raise unclear


def _first(fields: Mapping[str, object], *names: str) -> str:
    for name in names:
        value = fields.get(name)
        if isinstance(value, bool | list | dict):
            raise ValueError(f"its '{name}' is not text")
        if value is not None and (text := str(value).replace("\r\n", "\n").strip()):
            return text
    return ""
