"""Shallow grammar: a clause's verb, its subject, and the phrases in it."""

from collections.abc import Callable, Iterator
from itertools import groupby

import regex

from factstream.language.en.words import (
    AUXILIARIES,
    Token,
    is_english_word,
    is_listed_name,
    tokenize,
    verb_lemma,
    word_set,
)

Tokens = tuple[Token, ...]

RELATIVES = word_set("who which that whom whose where")
SUBORDINATORS = word_set(
    "although though while whereas because since when after before if unless once as despite"
)
_ASKING = word_set("who what which when where why how")
_NOMINAL = ("NN", "PRP", "CD", "EX", "FW")
_DEMONSTRATIVES = word_set("this these those")


def outside_brackets(tokens: Tokens) -> Iterator[tuple[int, Token]]:
    """Yield the positions and tokens that are in no brackets or double quotes."""
    depth, quoted = 0, False
    for position, token in enumerate(tokens):
        if token.text in '"“”':
            quoted = not quoted
        elif token.text in "([":
            depth += 1
        elif token.text in ")]":
            depth = max(0, depth - 1)
        elif not depth and not quoted:
            yield position, token


def subject_start(tokens: Tokens) -> int:
    """Skip openers such as "In 1903," and "However,"."""
    start = 0
    for position, token in outside_brackets(tokens):
        first = tokens[start]
        opener = first.tag in ("IN", "RB", "TO", "CC", "VBN", "VBG", "WRB", "UH")
        opener = opener or (first.lower == "no" and token.text == ",")
        within_date = position + 1 < len(tokens) and tokens[position + 1].tag == "CD"
        if position > start and not (opener or first.lower in SUBORDINATORS):
            break
        if token.lower in AUXILIARIES and first.lower not in SUBORDINATORS:
            break
        if token.text == "," and not within_date and position + 2 < len(tokens):
            start = position + 1
    return start


def main_verb(tokens: Tokens, start: int | None = None) -> int | None:
    """Return the position of the verb that the subject governs."""
    start = subject_start(tokens) if start is None else start
    guess = None
    in_relative = False
    for position, token in outside_brackets(tokens):
        if position <= start:
            continue
        if token.lower in RELATIVES or token.lower in SUBORDINATORS or token.text in ";:":
            if guess is not None:
                break
            in_relative = token.lower in RELATIVES
        elif token.text == "," and guess is not None:
            break
        elif in_relative:
            # The first verb after "who" is the relative clause's own.
            in_relative = not (token.tag.startswith(("VB", "MD")) or token.text == ",")
        elif _opens_aside(tokens, start, position):
            continue
        elif (certain := _is_finite(tokens, position)) is not None:
            if certain:
                return position
            guess = position if guess is None else guess
    return guess


def has_verb(sentence: str) -> bool:
    return main_verb(tokenize(sentence)) is not None


def is_question(sentence: str) -> bool:
    tokens = tokenize(sentence)
    if regex.search(r"\?[!?\s)]*$", sentence):
        return True
    # Posts leave the mark out, but not the word order.
    if len(tokens) < 3 or sentence.endswith("."):
        return False
    if tokens[0].lower in _ASKING:
        return tokens[1].lower in AUXILIARIES
    inverted = tokens[0].lower in ("is", "are", "was", "were", "does", "did", "isn't", "didn't")
    return inverted and tokens[1].tag.startswith(("DT", "PRP", "NN", "EX"))


def is_cut_off(sentence: str) -> bool:
    """Platforms cut a text with "…". Authors trail off with "...", but after a whole thought."""
    if not sentence.endswith("..."):
        return sentence.endswith(("…", "[…]", "[...]"))
    last = tokenize(sentence.rstrip(". "))[-1:]
    return not any(
        token.is_content
        and (is_english_word(token.text) or is_listed_name(token.text))
        and token.tag != "CD"
        for token in last
    )


def is_past_tense(tokens: Tokens) -> bool | None:
    """None if there is no main verb."""
    verb = main_verb(tokens)
    return None if verb is None else tokens[verb].is_past


def subject(tokens: Tokens) -> Tokens:
    """Return the subject without what is said of it in passing, or nothing if there is no verb."""
    start, verb = subject_start(tokens), main_verb(tokens)
    if verb is None:
        return ()
    # A comma opens an aside only if another closes it. Otherwise it is part of a list.
    openers = ",(" if tokens[verb - 1].text == "," else "("
    asides = (
        position
        for position in range(start + 1, verb)
        if tokens[position].text in openers or tokens[position].lower in RELATIVES
    )
    end = next(asides, verb)
    while end > start + 1 and (tokens[end - 1].tag == "RB" or tokens[end - 1].text == ","):
        end -= 1
    return tokens[start:end]


def names(tokens: Tokens) -> list[Tokens]:
    """Return the runs of capitalised words, with the numbers that belong to them: Apollo 11."""
    runs = _runs(tokens, lambda token: token.is_name or token.tag == "CD")
    return [run for run in runs if any(token.is_name for token in run)]


def noun_phrases(tokens: Tokens) -> list[Tokens]:
    """Return the runs of nouns, numbers and adjectives."""
    verb = main_verb(tokens)
    verb_token = None if verb is None else tokens[verb]
    return _runs(
        tokens,
        lambda token: token.tag.startswith(("NN", "CD", "JJ", "FW")) and token is not verb_token,
    )


def _runs(tokens: Tokens, belongs: Callable[[Token], bool]) -> list[Tokens]:
    return [tuple(run) for inside, run in groupby(tokens, belongs) if inside]


def _opens_aside(tokens: Tokens, start: int, position: int) -> bool:
    """As "born" does in "Curie, born in Warsaw, won"."""
    if tokens[position].tag != "VBN":
        return False
    commas = [n for n in range(start, len(tokens)) if tokens[n].text == ","]
    return len(commas) > 1 and commas[0] == position - 1


def _is_finite(tokens: Tokens, position: int) -> bool | None:
    """Return True for a finite verb, False for what may be one, and None for anything else."""
    token = tokens[position]
    before = next((t for t in reversed(tokens[:position]) if t.tag != "RB"), tokens[0])
    follows_noun = (
        before.tag.startswith(_NOMINAL) and before.tag != "PRP$"
    ) or before.lower in _DEMONSTRATIVES
    if token.lower in AUXILIARIES and not token.is_name:
        return True if before.lower not in ("to", "and", "or", "but") else None
    if token.is_name or not (follows_noun or before.text in ',)"”' or before.tag == "VBG"):
        return None
    if token.tag in ("VBZ", "VBD", "VBP"):
        return before.text != "," or tokens[position - 1].text == ","
    after = tokens[position + 1] if position + 1 < len(tokens) else None
    if token.tag == "VBN":
        return None if after is not None and after.lower == "by" else False
    if not follows_noun or after is None or after.lower == "of":
        return None
    if token.tag == "VB":
        return False
    if verb_lemma(token.text) is None and is_english_word(token.text):
        return None
    # "flows" and "cause" are mostly nouns. They are verbs where they agree with a subject.
    plural_subject = before.tag in ("NNS", "NNPS", "PRP")
    agrees = token.tag == "NNS" or (token.tag == "NN" and plural_subject)
    return False if agrees else None
