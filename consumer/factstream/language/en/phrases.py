"""Runs of words that can be masked in a claim, or taken from the evidence to fill a mask."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Literal

import regex

from factstream.language.en.grammar import Tokens
from factstream.language.en.quantities import CALENDAR_WORDS, find_quantities
from factstream.language.en.words import Token, content_stems, is_demonym, stem, tokenize
from factstream.language.spans import Span

Kind = Literal["year", "number", "calendar", "demonym", "name", "verb", "noun", "other"]

_MAX_TOKENS = 5
_YEAR = regex.compile(r"1\d{3}|20\d\d")
_NOMINAL = ("NN", "JJ", "CD", "FW")


@dataclass(frozen=True)
class Phrase:
    """A run of words, described so that it can be compared with another."""

    span: Span
    text: str
    tokens: Tokens
    kind: Kind
    stems: frozenset[str]
    """Those of its content words."""
    before: str
    after: str
    """The stems of its neighbours, articles aside."""
    unit: str | None
    """What its number counts or measures."""
    cuts_name: bool
    cuts_start: bool
    cuts_end: bool
    """A noun phrase goes on before it, or after it."""

    @property
    def length(self) -> int:
        """In words, of which a name is one."""
        names = sum(a.is_name and b.is_name for a, b in pairwise(self.tokens))
        return sum(token.is_word for token in self.tokens) - names

    @property
    def has_name(self) -> bool:
        return any(token.is_name for token in self.tokens)

    @property
    def is_value(self) -> bool:
        return self.kind in ("year", "number", "calendar", "demonym", "name")


@lru_cache(maxsize=4096)
def pieces(text: str) -> Tokens:
    """Return the tokens, with the parts of "five-year" each on its own."""
    found: list[Token] = []
    for token in tokenize(text):
        if "-" not in token.text[1:] or token.is_name:
            found.append(token)
            continue
        for part in regex.finditer(r"[^-]+|-", token.text):
            start = token.start + part.start()
            found.append(Token(part[0], start, start + len(part[0]), tokenize(part[0])[0].tag))
    return tuple(found)


def phrase_at(text: str, span: Span) -> Phrase:
    """The span must hold a token."""
    tokens = pieces(text)
    places = [n for n, token in enumerate(tokens) if span.overlaps(Span(token.start, token.end))]
    return _phrase(text, tokens, places[0], places[-1] + 1, span)


@lru_cache(maxsize=64)
def phrases(text: str) -> tuple[Phrase, ...]:
    """Return each short run of words that begins and ends with one that means something."""
    tokens = pieces(text)
    found = []
    for start, first in enumerate(tokens):
        if not (_means_something(first) or first.text in "$€£"):
            continue
        for end in range(start + 1, min(start + _MAX_TOKENS, len(tokens)) + 1):
            last = tokens[end - 1]
            if not last.is_word and last.text not in "-$€£&,'s":
                break
            if _means_something(last):
                found.append(_phrase(text, tokens, start, end, Span(first.start, last.end)))
    return tuple(found)


def _means_something(token: Token) -> bool:
    return token.is_word and (token.is_content or token.tag.startswith("RB"))


def _phrase(text: str, tokens: Tokens, start: int, end: int, span: Span) -> Phrase:
    own = tokens[start:end]
    edges = [(tokens[n - 1], tokens[n]) if 0 < n < len(tokens) else () for n in (start, end)]
    cuts_start, cuts_end = (
        bool(edge) and all(t.tag.startswith(_NOMINAL) or t.text in "-$€£" for t in edge)
        for edge in edges
    )
    return Phrase(
        span=span,
        text=span.of(text),
        tokens=own,
        kind=_kind(own),
        stems=frozenset(content_stems(own)),
        before=next((stem(t.text) for t in reversed(tokens[:start]) if t.tag != "DT"), ""),
        after=next((stem(t.text) for t in tokens[end:] if t.tag != "DT"), ""),
        unit=next((kind for where, kind in _units(text) if where.overlaps(span)), None),
        cuts_name=any(n in _inside_names(text) for n in (start, end)),
        cuts_start=cuts_start,
        cuts_end=cuts_end,
    )


@lru_cache(maxsize=64)
def _inside_names(text: str) -> frozenset[int]:
    """Return the places between two words of a name. The number in "Fox 2000 Pictures" is one."""
    marks = {"name": "N", "demonym": "D", "number": "0", "year": "0"}
    shape = "".join(marks.get(_kind((token,)), " ") for token in pieces(text))
    runs = regex.finditer(r"(?:D|N0?)(?:N0?)*N", shape)
    return frozenset(n for run in runs for n in range(run.start() + 1, run.end()))


@lru_cache(maxsize=64)
def _units(text: str) -> tuple[tuple[Span, str], ...]:
    return tuple((quantity.span, quantity.kind) for quantity in find_quantities(text))


def _kind(tokens: Tokens) -> Kind:
    first, last = tokens[0], tokens[-1]
    if len(tokens) == 1:
        if _YEAR.fullmatch(first.text):
            return "year"
        if first.text in CALENDAR_WORDS:
            return "calendar"
        if is_demonym(first.text):
            return "demonym"
    if any(t.tag == "CD" for t in tokens) and (not first.is_name or first.text in CALENDAR_WORDS):
        return "number"
    if last.is_name or last.tag == "CD":
        return "name"
    if first.tag.startswith("VB"):
        return "verb"
    return "noun" if last.tag.startswith("NN") else "other"
