"""Turns a search result into whole sentences, a title and a date."""

import html
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby, pairwise

import regex

from factstream.evidence.web.addresses import Link
from factstream.language.en import denials, webtext
from factstream.language.sentences import split_sentences
from factstream.language.spans import Span

_MAX_SNIPPET_CHARACTERS = 1500
_MAX_TITLE_CHARACTERS = 200
_MIN_FRAGMENT_WORDS = 6
_HIGHLIGHT = regex.compile(r"(?i)</?(?:b|i|em|strong|span|mark)\b[^<>]*>")
_ELLIPSIS = regex.compile(r"\[?(?:…|\.{5,}|\.{3}(?!\.)|\. \. \.(?! ?\.))\]?")
# Google joins a table's cells and a list's items with a dot.
_SEPARATOR = regex.compile(r" [·•] ")
_SENTENCE_END = regex.compile(r"[.!?][\"”’')\]]*$")
_SITE_LAST = regex.compile(r"(?r) [-–—|·] (?P<site>[^–—|·]{1,40}?)$")


@dataclass(frozen=True)
class WebResult:
    """What the web has at one address."""

    link: Link
    title: str
    date: str | None
    passages: tuple[str, ...]
    """Runs of whole sentences."""
    fragments: tuple[str, ...] = ()
    """Sentences that were cut short, each with its ellipsis."""


def read_result(url: str, title: str, snippet: str, date: str) -> WebResult | None:
    link = Link.parse(url)
    if link is None:
        return None
    text = _plain(snippet[:_MAX_SNIPPET_CHARACTERS])
    opening_date, text = webtext.split_opening_date(text)
    day = webtext.iso_day(date or opening_date)
    passages, fragments = tuple(_whole_sentences(text)), tuple(_fragments(text))
    return WebResult(link, plain_title(title, link), day, passages, fragments)


def plain_title(title: str, link: Link) -> str:
    """A title is read as part of each passage, so it loses its site's name, and goes if cut."""
    title = _plain(title[: _MAX_TITLE_CHARACTERS * 2])
    if ending := _SITE_LAST.search(title):
        site = regex.sub(r"\W", "", ending["site"].casefold())
        if any(len(label) > 2 and label in site for label in link.host.split(".")[:-1]):
            title = title[: ending.start()]
    is_cut = _ELLIPSIS.search(title) or len(title) > _MAX_TITLE_CHARACTERS
    return "" if is_cut and not webtext.marks_fact_check(title) else title[:_MAX_TITLE_CHARACTERS]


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
        if number + 1 < len(pieces) and webtext.ends_in_abbreviation(last):
            cut.add(sentences[-1])
        cut |= {s for s in sentences if not is_whole(s.of(piece)) or _SEPARATOR.search(s.of(piece))}
        # A sentence goes too if the denial that follows it is lost.
        cut |= {
            a for a, b in pairwise(sentences) if b in cut and denials.denies_previous(b.of(piece))
        }
        if any(denials.denies_previous(after.strip()) for after in pieces[number + 1 : number + 2]):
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
    return sentence[0].islower() or (follows_cut and not webtext.opens_sentence(sentence))
