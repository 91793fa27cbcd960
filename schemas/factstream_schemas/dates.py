"""Reads the dates and times in records, documents and flags. One with no zone is in UTC."""

import re
from datetime import UTC, datetime

from dateutil.parser import parse

_MAX_CHARACTERS = 100
# Seconds since 1970, or their thousandths, millionths or billionths, from 1979 to 2065.
_EPOCH = re.compile(r"(?P<seconds>[12][0-9]{9}|[3-9][0-9]{8})(?P<parts>(?:[0-9]{3}){0,3})(\.\d+)?")
_YEAR_OR_MONTH = re.compile(r"\d{4}(-(0[1-9]|1[0-2]))?")


def parse_time(text: str | None) -> datetime | None:
    """Return a time, or the start of a day, month or year; None if the text is none of them.

    It reads 01/02/2024 with the month first, so use it only where the year is close enough.
    """
    return _parse(text or "", datetime(2000, 1, 1), day_first=False)


def exact_time(text: str) -> datetime:
    """Raise ValueError unless the text names one day, and perhaps a time in it."""
    moment = parse_time(text)
    if moment is None or moment != _other_reading(text):
        raise ValueError("not a time such as 2026-05-01T09:00")
    return moment


def iso_date(text: str) -> str | None:
    """Return the date in ISO 8601, as exact as it was given. Raise ValueError rather than guess."""
    if not (text := text.strip()):
        return None
    if _YEAR_OR_MONTH.fullmatch(text):
        return text
    one, other = parse_time(text), _other_reading(text)
    if one and other and one.date() == other.date():
        return one.date().isoformat()
    if (
        one
        and other
        and (one.year, one.month, one.day, 3) == (other.year, other.month, 1, other.day)
    ):
        return one.date().isoformat()[:7]
    raise ValueError(f"the date {text[:40]!r} is unclear: write it as 2024-03-31, or as 2024")


def _other_reading(text: str) -> datetime | None:
    """What the text leaves out, or leaves open, differs from `parse_time`'s reading."""
    return _parse(text, datetime(2004, 3, 3), day_first=not text.strip()[:4].isdigit())


def _parse(text: str, default: datetime, *, day_first: bool) -> datetime | None:
    if len(text) > _MAX_CHARACTERS or not re.search(r"\d{4}", text):
        return None
    if epoch := _EPOCH.fullmatch(text.strip()):
        return datetime.fromtimestamp(float(f"{epoch['seconds']}.{epoch['parts']}0"), UTC)
    try:
        try:
            moment = datetime.fromisoformat(text)  # Far faster, and most times are written so.
        except ValueError:
            moment = parse(text, default=default, dayfirst=day_first)
        moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        moment.astimezone(UTC)  # Refuses an offset of days, and a time at the calendar's end.
    except (ValueError, ArithmeticError):
        return None
    return moment
