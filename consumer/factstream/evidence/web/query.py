"""Turns a claim into a query of plain words, in which no search engine finds a command."""

import unicodedata

import regex

from factstream.language.en.search import spell_exponents, spell_minus_signs

_MAX_QUERY_CHARACTERS = 400
# Anything with a scheme, an e-mail address, or a host followed by a path.
_ADDRESS = regex.compile(r"(?i)://|^\W*www\.|\w@[\w-]+\.\w|\w\.\p{L}{2,}\.?(?::\d+)?[/?#]\w")
_LETTERS = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*"
_WORD = regex.compile(
    rf"\p{{Sc}}?\d+(?:,\d{{3}})*(?:[.:]\d+\p{{L}}*)?(?![\p{{L}}\p{{N}}])%?|{_LETTERS}(?:['-]{_LETTERS})*"
)
_INITIALS = regex.compile(r"\b(?:\p{Lu}\.){2,}")
# Normalised, it would run into the digits before it.
_FRACTION = regex.compile(r"(?P<whole>\d{1,9})?(?P<part>[¼-¾⅐-⅞])")
_OPERATORS = frozenset({"OR", "AND", "NOT", "NEAR", "AROUND"})


def plain_query(claim: str) -> str:
    """Keep words and numbers. Every operator needs a mark or capitals, and an address is none."""
    text = _FRACTION.sub(_spelled_fraction, spell_exponents(claim))
    text = regex.sub(r"\p{Cf}", "", unicodedata.normalize("NFKC", text)).replace("’", "'")
    text = " ".join(part for part in text.split() if not _ADDRESS.search(part))
    text = _INITIALS.sub(lambda match: match[0].replace(".", ""), spell_minus_signs(text))
    query = " ".join(word.lower() if word in _OPERATORS else word for word in _WORD.findall(text))
    if len(query) <= _MAX_QUERY_CHARACTERS:
        return query
    return query[: _MAX_QUERY_CHARACTERS + 1].rpartition(" ")[0]


def _spelled_fraction(match: regex.Match[str]) -> str:
    return str(round(int(match["whole"] or 0) + unicodedata.numeric(match["part"]), 3))
