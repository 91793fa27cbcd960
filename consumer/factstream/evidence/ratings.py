"""Tells what a fact-check's rating says of its claim. In doubt, the answer is unknown.

A rating is read as `false`, `true`, `mixed` or `unknown`, whatever its case, accents and
punctuation. "Mostly false" and "Miscaptioned" are false, "Half true" and "Misleading" are mixed,
and "Unproven", "Satire" and all unlisted ratings are unknown. The list covers English most fully.

An explanation may follow, as in "False. No such law exists." The rating becomes mixed if a second
one contradicts it, or if "True." is followed by a word such as "but". A sentence that does not open
with a rating is unknown, and so is "Correct: ...", which can introduce a correction. A number is
unknown because publishers' scales differ, and is shown as "1 on a scale of 1 to 5".
"""

import tomllib
import unicodedata
from collections import ChainMap
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Literal, get_args

import regex

Truth = Literal["false", "true", "mixed", "unknown"]

# A question mark counts as a word: "True?" is not "True".
_WORD = regex.compile(r"(?<!\w)-\d+|[\p{L}\p{M}\p{N}]+|[?؟]")
_ACCENT = regex.compile(r"[\u0300-\u036f]")
_CLAUSE_END = regex.compile(r"([.!](?=\s|$)|[:;|。।—–\n]|\s-\s)")
_MAX_CHARACTERS = 5000


def truth_of(rating: str | None, overrides: Mapping[str, Truth]) -> Truth:
    """Read a rating such as "Pants on Fire", or "False. No such law exists."

    `overrides` outrank the built-in ratings, and are matched as they are: whatever the case,
    accents and punctuation.
    """
    return listed_truth(rating or "", overrides) or "unknown"


def listed_truth(rating: str, overrides: Mapping[str, Truth]) -> Truth | None:
    """Return None if no list has the rating. "Unproven" is listed, as unknown."""
    known = ChainMap({_plain(name): truth for name, truth in overrides.items()}, _built_in())
    rating = unicodedata.normalize("NFKC", rating[:_MAX_CHARACTERS]).strip()
    if whole := _look_up(rating, known):
        return whole
    first, *rest = _CLAUSE_END.split(rating)
    truth = _look_up(first, known)
    if truth not in ("false", "true"):
        return truth
    marks, clauses = rest[::2], rest[1::2]
    # As in "False: the date. True: the place."
    if {_look_up(clause, known) for clause in clauses} & {"false", "true", "mixed"} - {truth}:
        return "mixed"
    if truth == "true":
        if marks[0] not in ".!。।":
            return None  # "Correct:" can also introduce the correction of a false claim.
        if not set(_vocabulary()["reservations"]).isdisjoint(_plain(" ".join(clauses)).split()):
            return "mixed"
    return truth


def _look_up(clause: str, known: Mapping[str, Truth]) -> Truth | None:
    plain = _plain(clause)
    return known.get(plain) or known.get(_opening().sub("", plain))


def _plain(rating: str) -> str:
    # Upper case first, or the Turkish dotless i would differ from its capital.
    folded = _ACCENT.sub("", unicodedata.normalize("NFKD", rating).upper().casefold())
    return " ".join(_WORD.findall(folded)) or folded.strip()


@cache
def _vocabulary() -> dict[str, list[str]]:
    lists = tomllib.loads(files(__package__).joinpath("ratings.toml").read_text(encoding="utf-8"))
    return {name: list(map(_plain, phrases)) for name, phrases in lists.items()}


@cache
def _built_in() -> dict[str, Truth]:
    return {rating: truth for truth in get_args(Truth) for rating in _vocabulary()[truth]}


@cache
def _opening() -> regex.Pattern[str]:
    return regex.compile(r"^(?:\L<openings> )+", openings=_vocabulary()["openings"])
