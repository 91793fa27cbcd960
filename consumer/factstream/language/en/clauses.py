"""Splits a sentence into clauses that each stand alone and together say all that it says."""

import regex

from factstream.language.en.grammar import (
    RELATIVES,
    SUBORDINATORS,
    Tokens,
    main_verb,
    names,
    outside_brackets,
    subject,
    subject_start,
)
from factstream.language.en.words import (
    AUXILIARIES,
    BE,
    MODALS,
    REPORTING_VERB,
    capitalized,
    span_of,
    stems,
    tokenize,
    uncapitalized,
    verb_lemma,
    word_set,
)

_ATTRIBUTION = regex.compile(
    rf"(?:according to [^,]{{1,80}}, |[^,;]{{1,80}}? (?:{REPORTING_VERB}"
    r"|(?:report|suggest|show|warn)(?:s|ed)?|(?:state|announce|estimate)[sd]?|found|wrote) that )",
    regex.IGNORECASE,
)
# These govern the whole sentence, so that no part of it is asserted alone.
SCOPING = word_set("if unless whether either neither false myth denied denies doubt untrue")
_REPORTING = regex.compile(
    rf"(?i)\b(?:(?!believed to){REPORTING_VERB}|according to|not (?:true|the case))\b"
)
_JOINERS = word_set("and but while whereas")
_BARE_OPENERS = ("IN", "TO", "VBG", "VBN", "RB", "CC", "WDT", "WP", "WRB")


def split_clauses(sentence: str) -> list[str]:
    """Return the clauses, each with its subject, negation, modality and attribution."""
    if any(token.lower in SCOPING for token in tokenize(sentence)):
        return [sentence]
    attribution = _ATTRIBUTION.match(sentence)
    source = attribution[0] if attribution else ""
    body = sentence[len(source) :].rstrip(" .!")
    if _has_wide_scope(body):
        return [sentence]
    tokens = tokenize(body)
    opener = body[: tokens[subject_start(tokens)].start]
    clauses = _split(body[len(opener) :])
    if tokens[0].tag == "VBN" and opener.count(",") == 1 and (head := subject(tokens)):
        # "Born in Warsaw, Curie won" says where she was born.
        clauses.insert(0, f"{span_of(head).of(body)} was {uncapitalized(opener).rstrip(' ,')}")
        opener = ""
    if len(clauses) == 1:
        return [sentence]
    # "In 1990," dates every clause.
    source += uncapitalized(opener) if source else opener
    return [
        (source + uncapitalized(clause) if source else capitalized(clause)) + "."
        for clause in clauses
    ]


def closest_clause(sentence: str, statement: str) -> str:
    return max(split_clauses(sentence), key=lambda clause: len(stems(clause) & stems(statement)))


def _has_wide_scope(text: str) -> bool:
    """Tell whether a report or a denial may reach over the clauses, so that none stands alone."""
    tokens = tokenize(text)
    if not tokens or _REPORTING.search(text):
        return True
    return any(token.is_negation for token in subject(tokens))


def _split(text: str) -> list[str]:
    tokens = tokenize(text)
    verb = main_verb(tokens)
    if verb is None:
        return [text]
    for rule in (_semicolon, _aside_on_subject, _coordination, _closing_relative):
        if parts := rule(text, tokens, verb):
            return [clause for part in parts for clause in _split(part.strip(" ,"))]
    return [text]


def _semicolon(text: str, tokens: Tokens, verb: int) -> list[str] | None:
    for position, token in outside_brackets(tokens):
        if token.text == ";" and position > verb and _is_clause(tokens[position + 1 :]):
            return [text[: token.start], _with_subject(text, tokens, position + 1)]
    return None


def _aside_on_subject(text: str, tokens: Tokens, verb: int) -> list[str] | None:
    """Split "Curie, who was born in Warsaw, won" and "Curie, a physicist, won"."""
    head = subject(tokens)
    opening = subject_start(tokens) + len(head)
    if opening + 2 >= verb or tokens[opening].text != "," or tokens[verb - 1].text != ",":
        return None
    first = tokens[opening + 1]
    aside = text[first.start : tokens[verb - 1].start]
    past = tokens[verb].is_past
    if first.lower in ("who", "which") and tokens[opening + 2].tag.startswith(("VB", "MD", "RB")):
        statement = aside[len(first.text) + 1 :]
    elif first.lower in ("a", "an") or first.tag == "VBN":
        statement = f"{'was' if past or first.tag == 'VBN' else 'is'} {aside}"
    else:
        return None
    main = f"{text[: tokens[opening].start]} {text[tokens[verb].start :]}"
    return [f"{span_of(head).of(text)} {statement}", main]


def _coordination(text: str, tokens: Tokens, verb: int) -> list[str] | None:
    """Split "A did this, and B did that" and "A did this and was that"."""
    embedded = False
    for position, token in outside_brackets(tokens):
        if position <= verb + 1 or position + 2 >= len(tokens):
            continue
        embedded = embedded or token.lower in RELATIVES | (SUBORDINATORS - _JOINERS)
        if token.lower not in _JOINERS:
            continue
        rest = tokens[position + 1 :]
        left = text[: token.start]
        if _shares_subject(tokens[verb:position], rest):
            if not embedded:
                return [left, f"{span_of(subject(tokens)).of(text)} {text[rest[0].start :]}"]
        elif (tokens[position - 1].text == "," or _has_new_subject(rest)) and _is_clause(rest):
            if any(t.lower == "that" for t in tokens[verb:position]):
                return None
            return [left, _with_subject(text, tokens, position + 1)]
    return None


def _closing_relative(text: str, tokens: Tokens, verb: int) -> list[str] | None:
    """Split "... married Pierre Curie, who was a physicist", where "who" can mean one name only."""
    for position, token in outside_brackets(tokens[:-2]):
        if position < verb + 3 or token.lower not in ("who", "which"):
            continue
        comma, following = tokens[position - 1], tokens[position + 1]
        start = position - 1
        while start > verb and tokens[start - 1].is_name:
            start -= 1
        only_noun = not any(t.tag.startswith("NN") for t in tokens[verb + 1 : start])
        is_verb = following.lower in AUXILIARIES or following.tag in ("VBD", "VBZ")
        if comma.text == "," and start < position - 1 and only_noun and is_verb:
            name = span_of(tokens[start : position - 1]).of(text)
            return [text[: comma.start], f"{name} {text[following.start :]}"]
    return None


def _shares_subject(predicate: Tokens, rest: Tokens) -> bool:
    """Tell whether `rest` is a second finite predicate, beyond the first one's auxiliaries."""
    second = next((token for token in rest if token.tag != "RB"), rest[0])
    if second.lower in AUXILIARIES:
        return True
    first = predicate[0]
    if first.lower in MODALS or any(token.is_negation for token in predicate):
        return False
    if second.tag in ("VBD", "VBN"):
        # After "was built and opened", "opened" may share the "was".
        passive = first.lower in AUXILIARIES and not (
            first.lower in BE and predicate[1].tag == "DT"
        )
        return (not passive or second.tag == "VBD") and rest[1].lower != "by" and _has_object(rest)
    return second.tag == "VBZ" and verb_lemma(second.text) is not None


def _has_object(predicate: Tokens) -> bool:
    return predicate[1].tag in ("DT", "NNP", "CD", "PRP$", "IN", "TO")


def _has_new_subject(tokens: Tokens) -> bool:
    return tokens[0].lower in ("he", "she", "it", "they", "his", "her", "its", "their", "the")


def _is_clause(tokens: Tokens) -> bool:
    verb = main_verb(tokens, 0)
    if verb is None or tokens[0].tag in _BARE_OPENERS:
        return False
    # What only may be a verb is trusted after a short subject: "Curie married", not "a man named".
    short_subject = verb <= 3 and tokens[0].lower not in ("a", "an") and verb + 1 < len(tokens)
    doubtful = tokens[verb].tag in ("VBN", "NN", "VB")
    finite = not doubtful or (short_subject and _has_object(tokens[verb:]))
    return finite and not any(t.text == "," or t.lower in RELATIVES for t in tokens[:verb])


def _with_subject(text: str, tokens: Tokens, start: int) -> str:
    """Return the clause from `start`, with the sentence's subject in place of its pronoun."""
    pronoun = tokens[start]
    head = subject(tokens)
    between = tokens[subject_start(tokens) + len(head) : start]
    describes_subject = bool(between) and between[0].lower in BE
    if pronoun.lower in ("his", "her"):
        rivals = any(len(name) > 1 for name in names(between))
    else:
        counts_nouns = pronoun.tag == "PRP" and not describes_subject
        rivals = any(token.is_name or (counts_nouns and token.tag == "DT") for token in between)
    if rivals:
        # The pronoun could mean that other thing.
        return text[pronoun.start :]
    if pronoun.lower in ("he", "she", "it", "they"):
        return span_of(head).of(text) + text[pronoun.end :]
    if pronoun.lower in ("his", "her", "its", "their"):
        return f"{span_of(head).of(text)}'s{text[pronoun.end :]}"
    return text[pronoun.start :]
