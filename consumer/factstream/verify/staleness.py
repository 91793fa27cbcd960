"""Tells when a passage is from another time than a claim about something that changes."""

from datetime import datetime, timedelta

import regex

from factstream.language.en.grammar import is_past_tense
from factstream.language.en.quantities import find_quantities
from factstream.language.en.words import tokenize
from factstream_schemas.dates import parse_time

_TOLL = regex.compile(
    r"(?i)\b(?:tolls?|dead|deaths|died|killed|injured|missing|cases|infected|casualties|evacuated"
    r"|hospitali[sz]ed|vaccinated|so far)\b"
)
_STANDING = regex.compile(
    r"(?i)\b(?:president|minister|chancellor|premier|king|queen|monarch|pope|emperor|governor|mayor"
    r"|senator|secretary|speaker|leader|leads|led by|head|chief|ceo|chair\w*|director of|coach\w*"
    r"|manage[rs]|captain|champions?|record|owne[rd]|owns|member|population|inhabitants|residents"
    r"|people|employees|employs|users|subscribers|price|costs?|worth|rate|wage|inflation|ranked"
    r"|plays for|works (?:for|at)|lives in|married|years old|alive|dead|latest|newest|largest"
    r"|biggest|tallest|richest|fastest|oldest|currently|current|now|today|still)\b"
)
_TOLL_SHELF_LIFE = timedelta(days=1)
_STANDING_SHELF_LIFE = timedelta(days=365)


def can_go_stale(claim: str) -> bool:
    return bool(_TOLL.search(claim) or _STANDING.search(claim))


def is_stale(claim: str, made_at: datetime, passage_date: str | None) -> bool:
    written = parse_time(passage_date)
    if written is None:
        return False
    quantities = find_quantities(claim)
    years = [q.value for q in quantities if q.kind == "year"]
    if years and max(years) < min(written.year, made_at.year):
        # Both look back on something that was over by then.
        return False
    if _TOLL.search(claim) and any(q.kind not in ("year", "date") for q in quantities):
        return abs(made_at - written) > _TOLL_SHELF_LIFE
    if years and max(years) > written.year:
        # A passage cannot know what happened after it was written.
        return made_at - written > _STANDING_SHELF_LIFE and bool(_STANDING.search(claim))
    changeable = bool(_STANDING.search(claim)) and not is_past_tense(tokenize(claim))
    return changeable and abs(made_at - written) > _STANDING_SHELF_LIFE
