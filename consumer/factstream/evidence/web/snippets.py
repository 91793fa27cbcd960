"""Turns a search result into whole sentences, a title and a date."""

import html
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby, pairwise
from typing import Any

import regex
from dateutil.relativedelta import relativedelta

from factstream.evidence.web.addresses import Link
from factstream.language.en import stance
from factstream.language.en.words import word_set
from factstream.language.sentences import split_sentences
from factstream.language.spans import Span
from factstream.verify.premises import FACT_CHECK_TITLE
from factstream_schemas.dates import parse_time

_MAX_SNIPPET_CHARACTERS = 1500
_MAX_TITLE_CHARACTERS = 200
_MIN_FRAGMENT_WORDS = 6
_HIGHLIGHT = regex.compile(r"(?i)</?(?:b|i|em|strong|span|mark)\b[^<>]*>")
_ELLIPSIS = regex.compile(r"\[?(?:…|\.{5,}|\.{3}(?!\.)|\. \. \.(?! ?\.))\]?")
# Google joins a table's cells and a list's items with a dot.
_SEPARATOR = regex.compile(r" [·•] ")
_SENTENCE_END = regex.compile(r"[.!?][\"”’')\]]*$")
_ABBREVIATION = regex.compile(r"(?:\b\p{Lu}\p{Ll}{0,2}|\b(?:vs|approx|e\.g|i\.e))\.$")
# After a cut, a name has its capital anywhere in a sentence. These have one only at its start.
_OPENERS = word_set("The A An It Its He She They His Her Their This These There In On At As")
_AGO = regex.compile(r"(\d{1,3}|an?) (second|min|hour|day|week|month|year)(?:ute)?s? ago")
_DAY = r"\p{Lu}\p{Ll}+\.? \d\d?, \d{4}|\d\d? \p{Lu}\p{Ll}+ \d{4}"
_DATE_FIRST = regex.compile(rf"(?P<date>{_AGO.pattern}|{_DAY}) ?(?:[—–·-]|\.\.\.|…) ")
_SITE_LAST = regex.compile(r"(?r) [-–—|·] (?P<site>[^–—|·]{1,40}?)$")


@dataclass(frozen=True)
class Found:
    """What the web has at one address."""

    link: Link
    title: str
    date: str | None
    passages: tuple[str, ...]
    """Runs of whole sentences."""
    fragments: tuple[str, ...] = ()
    """Sentences that were cut short, each with its ellipsis."""


def read_result(url: str, title: str, snippet: str, date: str) -> Found | None:
    link = Link.parse(url)
    if link is None:
        return None
    text = _plain(snippet[:_MAX_SNIPPET_CHARACTERS])
    if opening := _DATE_FIRST.match(text):
        date, text = date or opening["date"], text[opening.end() :]
    passages, fragments = tuple(_whole_sentences(text)), tuple(_fragments(text))
    return Found(link, plain_title(title, link), iso_date(date), passages, fragments)


def plain_title(title: str, link: Link) -> str:
    """A title is read as part of each passage, so it loses its site's name, and goes if cut."""
    title = _plain(title[: _MAX_TITLE_CHARACTERS * 2])
    if ending := _SITE_LAST.search(title):
        site = regex.sub(r"\W", "", ending["site"].casefold())
        if any(len(label) > 2 and label in site for label in link.host.split(".")[:-1]):
            title = title[: ending.start()]
    is_cut = _ELLIPSIS.search(title) or len(title) > _MAX_TITLE_CHARACTERS
    return "" if is_cut and not is_dispute(title) else title[:_MAX_TITLE_CHARACTERS]


def is_dispute(title: str) -> bool:
    """Tell whether a title marks a fact-check, whose claim it may repeat without asserting it."""
    return bool(FACT_CHECK_TITLE.search(title))


def iso_date(text: str) -> str | None:
    """Return the day of "3 days ago", "Mar 3, 2024" or a timestamp."""
    if ago := _AGO.fullmatch(text.strip().lower()):
        unit = ago[2].replace("min", "minute")
        count: dict[str, Any] = {f"{unit}s": int(ago[1]) if ago[1].isdecimal() else 1}
        return (datetime.now(UTC) - relativedelta(**count)).date().isoformat()
    moment = parse_time(text[:100])
    return moment.date().isoformat() if moment else None


def is_fragment(text: str) -> bool:
    return any(match.end() == len(text) for match in _ELLIPSIS.finditer(text))


def is_whole(sentence: str) -> bool:
    return bool(_SENTENCE_END.search(sentence))


def visible(text: str) -> str:
    return " ".join(regex.sub(r"[\p{Cf}\p{Cs}]|[^\P{Cc}\s]", "", text).split())


def runs_of(text: str, sentences: Iterable[Span], keep: Callable[[Span], bool]) -> list[str]:
    """Return each run of kept sentences as it stands, so that no two become neighbours."""
    runs = (list(run) for kept, run in groupby(sentences, keep) if kept)
    return [text[run[0].start : run[-1].end] for run in runs]


def _plain(text: str) -> str:
    return visible(html.unescape(_HIGHLIGHT.sub("", text)))


def _whole_sentences(text: str) -> Iterable[str]:
    """The rest of a cut sentence could be "..., a hoax claims", so it is kept apart."""
    pieces = _ELLIPSIS.split(text)
    for number, piece in enumerate(pieces):
        sentences = split_sentences(piece)
        if not sentences:
            continue
        first, last = sentences[0].of(piece), sentences[-1].of(piece)
        cut = set()
        if _lacks_start(first, follows_cut=number > 0):
            cut.add(sentences[0])
        if number + 1 < len(pieces) and _ABBREVIATION.search(last):
            cut.add(sentences[-1])
        cut |= {s for s in sentences if not is_whole(s.of(piece)) or _SEPARATOR.search(s.of(piece))}
        # A sentence goes too if the denial that follows it is lost.
        cut |= {
            a for a, b in pairwise(sentences) if b in cut and stance.denies_previous(b.of(piece))
        }
        if any(stance.denies_previous(after.strip()) for after in pieces[number + 1 : number + 2]):
            cut.add(sentences[-1])
        yield from runs_of(piece, sentences, (set(sentences) - cut).__contains__)


def _fragments(text: str) -> Iterable[str]:
    start = 0
    for ellipsis in _ELLIPSIS.finditer(text):
        piece = text[start : ellipsis.start()]
        if sentences := split_sentences(piece):
            last = sentences[-1].of(piece)
            has_start = len(sentences) > 1 or not _lacks_start(last, follows_cut=start > 0)
            if has_start and not is_whole(last) and len(last.split()) >= _MIN_FRAGMENT_WORDS:
                yield text[start + sentences[-1].start : ellipsis.end()]
        start = ellipsis.end()


def _lacks_start(sentence: str, *, follows_cut: bool) -> bool:
    return sentence[0].islower() or (follows_cut and sentence.split()[0] not in _OPENERS)
