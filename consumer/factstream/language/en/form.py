"""Describes a sentence's grammar in numbers, so that a classifier leans less on its topic."""

from factstream.language.en.grammar import main_verb, subject
from factstream.language.en.quantities import find_quantities
from factstream.language.en.words import tokenize


def sentence_form(sentence: str) -> dict[str, bool]:
    tokens = tokenize(sentence)
    head, verb = subject(tokens), main_verb(tokens)
    words = {token.lower for token in tokens}
    kinds = {quantity.kind for quantity in find_quantities(sentence)}
    return {
        "has_verb": verb is not None,
        "past": verb is not None and tokens[verb].is_past,
        "named_subject": any(token.is_name for token in head),
        "pointing": bool(head)
        and head[0].lower in ("this", "that", "these", "here", "there", "it"),
        "quantity": bool(kinds - {"year", "date"}),
        "year": bool(kinds & {"year", "date"}),
        "negated": any(token.is_negation for token in tokens),
        "first_person": bool(words & {"i", "my", "me", "i'm"}),
        "addresses_reader": bool(words & {"we", "our", "us", "you", "your"}),
        "advises": bool(words & {"should", "must", "need", "needs"}),
        "asks": bool(words & {"how", "what", "why"}),
        "imperative": bool(tokens) and tokens[0].tag == "VB" and verb != 1,
        "labelled": any(token.text == ":" for token in tokens[1:5]),
        "lead_in": sentence.endswith(":"),
        "short_statement": verb is not None and len(tokens) <= 12 and head[0].tag != "PRP",
    }
