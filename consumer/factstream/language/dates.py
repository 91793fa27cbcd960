"""Reads dates and times."""

from datetime import UTC, datetime

import regex
from dateutil.parser import parse


def parse_time(text: str | None) -> datetime | None:
    """Return a time, date or year, as UTC if it has no zone, or None if it is not one."""
    if not text or not regex.search(r"\d{4}", text):
        return None
    try:
        moment = parse(text, default=datetime(2000, 1, 1))
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
