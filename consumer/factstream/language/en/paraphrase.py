"""Checks that what the model rewrote still says what the author said.

An author must not be accused of the model's words. A rewrite that fails these checks gives way to
the wording that rules make.
"""

from difflib import SequenceMatcher

import regex

from factstream.language.en.grammar import Tokens, is_past_tense, main_verb
from factstream.language.en.quantities import find_quantities
from factstream.language.en.words import (
    AUXILIARIES,
    BE,
    MODALS,
    Token,
    content_stems,
    folded,
    stem,
    stems,
    tokenize,
    word_set,
)

# Making a sentence of "the tower in Paris" takes words that add no fact.
_LINKING = stems(
    "a an the 's is has does of in on at by as that which who and it there located based situated "
    "called named known took place happened occurred"
)
_DROPPABLE = word_set(
    "a an the this that these those its his her their he she it they him them there here and but "
    "also however moreover furthermore additionally who which 's yes"
)
_JOINING = stems("to for from with while whereas where")
_POINTING = word_set("the this that these those")
_POSSESSIVE = regex.compile(r"(?i)['’]s\b")


def occurs(phrase: str, text: str) -> bool:
    """Tell whether the phrase stands in the text as whole words, whatever their case."""
    bare = (folded(_POSSESSIVE.sub("", part)) for part in (phrase, text))
    words, within = (" ".join(regex.findall(r"\w+", part)) for part in bare)
    return bool(words) and f" {words} " in f" {within} "


def is_restatement(rewrite: str, sentence: str, context: str) -> bool:
    """Tell whether it is the whole sentence, with nothing added but words of the context."""
    old, new = tokenize(sentence), tokenize(rewrite)
    kept = [token for position, token in enumerate(old) if _must_stay(old, position)]
    return (
        adds_nothing(rewrite, f"{sentence} {context}")
        and _negations(old) == _negations(new)
        and _modals(old) == _modals(new)
        and (
            _all_in(kept, rewrite)
            if main_verb(old) is None
            else _in_order(kept, new)
            and is_past_tense(old) == is_past_tense(new)
            and _only_names(old, new)
        )
    )


def covers(parts: list[str], whole: str) -> bool:
    """A "before", an "only" or a "because" that no part has is a claim left unverified."""
    said = stems(" ".join(parts)) | _LINKING | _JOINING
    return all(
        stems(token.text) <= said
        for token in tokenize(whole)
        if token.is_word and token.lower not in _DROPPABLE
    )


def _only_names(old: Tokens, new: Tokens) -> bool:
    """Tell whether all that was inserted completes a noun, and is no further circumstance."""
    matcher = SequenceMatcher(None, [t.lower for t in old], [t.lower for t in new], autojunk=False)
    return all(
        not content_stems(new[start:end])
        or new[start].lower == "of"
        or (new[end - 1].is_content and any(t.tag.startswith("NN") for t in old[at : at + 1]))
        for operation, at, _, start, end in matcher.get_opcodes()
        if operation == "insert"
    )


def _must_stay(tokens: Tokens, position: int) -> bool:
    token, before = tokens[position], [t.lower for t in tokens[max(position - 2, 0) : position]]
    # A name may take the place of "the company", but not in "it is the capital".
    pointed_at = bool(before) and before[-1] in _POINTING and before[0] not in BE
    free = token.lower in _DROPPABLE or token.lower in AUXILIARIES or token.is_negation
    return token.is_word and not free and not (pointed_at and token.tag in ("NN", "NNS"))


def adds_nothing(rewrite: str, source: str) -> bool:
    words = {stem(p) for t in tokenize(rewrite) if t.is_word for p in t.text.split("-") if p}
    known = {quantity.value for quantity in find_quantities(source)}
    same_values = all(q.value in known or q.kind == "year" for q in find_quantities(rewrite))
    return bool(words) and words <= stems(source) | _LINKING | stems("not") and same_values


def _negations(tokens: Tokens) -> int:
    return sum(token.is_negation for token in tokens)


def _modals(tokens: Tokens) -> set[str]:
    return {token.lower for token in tokens if token.lower in MODALS}


def _in_order(words: list[Token], tokens: Tokens) -> bool:
    rest = (stem(token.text) for token in tokens)
    return all(stem(word.text) in rest for word in words)


def _all_in(words: list[Token], text: str) -> bool:
    return all(stems(word.text) <= stems(text) for word in words)
