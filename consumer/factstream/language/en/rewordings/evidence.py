"""Reads a claim as the passage that refuted it does, which says who or what it is about."""

from itertools import dropwhile

import regex

from factstream.language.en.rewordings.claims import LONGEST, common_form
from factstream.language.en.rewordings.numbers import whole_words
from factstream.language.en.words import is_demonym, is_english_word, tokenize
from factstream_schemas import Citation

_NAME = regex.compile(r"\b\p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}+)+\b")
_POINTER = whole_words(
    r"he|she|him|his|her|it|they|them|this|these|those|we|us|our|me|my|^(?:i|its|their|that)"
)


def group_key(claim: str, against: Citation | None) -> str:
    """Claims with equal keys are one group."""
    if against is None or len(claim) > LONGEST:
        return common_form(claim)
    form = common_form(_with_full_names(claim, f"{against.title}. {against.quote}"[:LONGEST]))
    # "She was born in Vienna" is another claim for each woman. So is "the fee is $5" for each shop.
    if against.origin == "context":
        is_open = _POINTER.search(form) or not any(token.is_name for token in tokenize(claim))
        return f"{form}\n{against.quote}" if is_open else form
    return f"{form}\n{against.title or against.id}" if _POINTER.search(form) else form


def _with_full_names(claim: str, passage: str) -> str:
    """Complete a surname that has one bearer. Shortening would join Marie and Pierre Curie."""
    runs = (run.split() for run in _NAME.findall(f"{passage}. {claim}"))
    names = {(*dropwhile(_is_no_given_name, run[:-1]), run[-1]) for run in runs}
    names = {name for name in names if len(name) > 1}
    for *given, surname in sorted(names):
        if surname.lower() not in claim.lower() or any(map(_is_no_given_name, given)):
            continue
        if sum(surname in name for name in names) == 1:
            alone = rf"(?<!\b{given[-1]} |[\w-]){surname}(?![\w-])"
            claim = regex.sub(alone, " ".join([*given, surname]), claim, flags=regex.IGNORECASE)
    return claim


def _is_no_given_name(word: str) -> bool:
    """Sudan is not South Sudan, nor Guiana French Guiana."""
    return is_english_word(word) or is_demonym(word)
