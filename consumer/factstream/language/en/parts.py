"""Cuts a clause into its phrases, and states each in the clause's own words, without the others."""

from itertools import pairwise
from typing import NamedTuple

from factstream.language.en.clauses import SCOPING
from factstream.language.en.grammar import (
    RELATIVES,
    Tokens,
    main_verb,
    noun_phrases,
    outside_brackets,
)
from factstream.language.en.words import Token, span_of, tokenize, verb_lemma, word_set

# What comes before one of these holds only together with it.
_CONDITIONS = SCOPING | word_set("when until except provided according said says claims")
# The largest city in Norway is not the largest city, so nothing after one of these is left out.
_LIMITS = word_set("first second third last only all every any few between or than rather instead")
_BINDING = word_set("of as that like per out off up down about over under around")
_NOMINAL = ("NN", "JJ", "DT", "CD", "PRP$", "POS")
_PLACING = word_set("in on at near during")


class Part(NamedTuple):
    end: int
    """Where its phrase ends in the clause."""
    statement: str


def split_parts(clause: str) -> list[Part]:
    """Each statement follows from the clause, and has its subject, modality and attribution."""
    tokens = tokenize(clause.rstrip(" .!"))
    edges = [0, *_cuts(tokens), len(tokens)]
    pieces = [tokens[start:end] for start, end in pairwise(edges)]
    if len(pieces) == 1:
        return [Part(len(clause), clause)]
    return [Part(p[-1].end, _stated(clause, pieces[: n + 1])) for n, p in enumerate(pieces)]


def _cuts(tokens: Tokens) -> list[int]:
    verb = main_verb(tokens)
    if verb is None or any(token.lower in _CONDITIONS for token in tokens[verb + 1 :]):
        return []
    limit = next((n for n, token in enumerate(tokens) if _limits(token)), len(tokens))
    return [n for n, _ in outside_brackets(tokens[:-1]) if verb < n <= limit and _opens(tokens, n)]


def _limits(token: Token) -> bool:
    return token.is_negation or token.tag in ("JJS", "RBS") or token.lower in _LIMITS | SCOPING


def _opens(tokens: Tokens, position: int) -> bool:
    """Tell whether a phrase starts here that the words before it can do without."""
    before, token, after = tokens[position - 1 : position + 2]
    if token.lower in _PLACING and before.tag in ("VBN", "VBD"):
        return after.is_name or after.tag == "CD"
    if not (before.tag.startswith(("NN", "CD")) or before.text == ")"):
        return False
    if token.text == ",":
        return after.tag != "CD"
    if token.lower == "and":
        return not (before.is_name and after.is_name)
    is_preposition = token.tag == "IN" and token.lower not in _BINDING | _LIMITS
    return is_preposition or token.lower in RELATIVES - {"that"}


def _stated(clause: str, pieces: list[Tokens]) -> str:
    *earlier, own = pieces
    if earlier and (item := _as_item(own)):
        while len(earlier) > 1 and _as_item(earlier[-1]):
            earlier.pop()
        # A later item of a list takes the place of the first.
        if lead := _before_last_noun(earlier[-1]):
            return _worded(clause, [*earlier[:-1], lead, item])
        earlier = pieces[:-1]
    kept = [
        piece
        for piece, following in pairwise([*earlier, own])
        if not (piece is not pieces[0] and _is_time_or_place(piece) and following[0].tag == "IN")
    ]
    return _worded(clause, [*kept, own])


def _as_item(piece: Tokens) -> Tokens:
    """Return the piece without its comma or "and", if it is one more noun of a list."""
    joints = next((n for n, t in enumerate(piece) if t.lower not in (",", "and")), 0)
    item = piece[joints:]
    is_noun = all(token.tag.startswith(_NOMINAL) or token.lower == "of" for token in item)
    return item if joints and is_noun else ()


def _before_last_noun(piece: Tokens) -> Tokens:
    phrases = noun_phrases(piece)
    start = piece.index(phrases[-1][0]) if phrases and phrases[-1][-1] is piece[-1] else 0
    # The tags take "cause" for a noun even in "may cause cancer".
    is_verb = start and piece[start - 1].tag in ("MD", "TO") and verb_lemma(piece[start].text)
    lead = piece[: start + bool(is_verb)]
    if lead and lead[-1].tag in ("DT", "PRP$"):
        return lead[:-1]
    return () if lead and lead[-1].tag == "POS" else lead


def _is_time_or_place(piece: Tokens) -> bool:
    is_named = all(t.is_name or t.tag in ("CD", "DT") or t.text == "," for t in piece[1:])
    return piece[0].lower in _PLACING and is_named


def _worded(clause: str, pieces: list[Tokens]) -> str:
    text = " ".join(span_of(piece).of(clause) for piece in pieces)
    return text.replace(" , ", ", ") + "."
