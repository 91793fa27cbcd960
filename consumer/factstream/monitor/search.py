"""Turns texts and searches into words, so that a search is a plain test for a substring."""

import unicodedata

import regex

# These scripts have no spaces, so each of their characters is a word, as each symbol is.
_WORD = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{S}]"
    r"|[[\p{L}\p{N}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]+",
    regex.VERSION1,
)
_IGNORED = regex.compile(r"[\u0300-\u036f\ufe0f\p{Cf}]")
_TERM = regex.compile(r'["“”]([^"“”]+)["“”]|(\S+)')


def searchable(text: str) -> str:
    """Return the words without case and accents, each between spaces."""
    plain = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())
    return f" {' '.join(_WORD.findall(plain))} "


def needles(search: str) -> list[str]:
    """Return what a text must all contain: each quoted phrase, and the start of each other word."""
    terms = _TERM.findall(search)
    found = [searchable(phrase) if phrase else searchable(word)[:-1] for phrase, word in terms]
    # Punctuation is not searched for. Alone it finds nothing, as no text has three spaces.
    return [needle for needle in found if needle.strip()] or ["   "] * bool(terms)
