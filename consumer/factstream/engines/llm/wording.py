"""Checks that what the model rewrote still says what the author said.

An author must not be accused of the model's words. A rewrite with an invented name or number is
unusable. One that is only loose gives way to the wording that rules make.
"""

import regex

from factstream.engines.llm.asking import Unusable
from factstream.text.grammar import Tokens, main_verb
from factstream.text.words import (
    AUXILIARIES,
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
    "also however moreover furthermore additionally who which 's"
)
_POINTING = word_set("the this that these those")


def occurs(phrase: str, text: str) -> bool:
    """Tell whether the phrase stands in the text as whole words, whatever their case."""
    words, within = (" ".join(regex.findall(r"\w+", folded(part))) for part in (phrase, text))
    return bool(words) and f" {words} " in f" {within} "


def require_nothing_invented(rewrite: str, source: str) -> None:
    known = stems(source)
    tokens = tokenize(rewrite)
    if not any(token.is_word for token in tokens):
        raise Unusable("it was empty")
    for token in tokens:
        if (token.is_name or token.tag == "CD") and not stems(token.text) <= known | _LINKING:
            raise Unusable("it had a name or a number that the text does not have")


def is_restatement(rewrite: str, sentence: str, context: str) -> bool:
    """Tell whether it is the whole sentence, with nothing added but words of the context."""
    old, new = tokenize(sentence), tokenize(rewrite)
    kept = [token for position, token in enumerate(old) if _must_stay(old, position)]
    return (
        _adds_nothing(rewrite, f"{sentence} {context}")
        and _negations(old) == _negations(new)
        and _modals(old) == _modals(new)
        and (_in_order(kept, new) if main_verb(old) is not None else _all_in(kept, rewrite))
    )


def is_part(rewrite: str, clause: str) -> bool:
    """Tell whether it says some of the clause, with all that limits or reverses it."""
    old, new = tokenize(clause), tokenize(rewrite)
    if _negations(old) or _modals(old) or _SCOPED.search(clause):
        return is_restatement(rewrite, clause, "")
    return _adds_nothing(rewrite, clause) and not _negations(new)


def covers(parts: list[str], whole: str) -> bool:
    return content_stems(tokenize(whole)) <= stems(" ".join(parts))


_SCOPED = regex.compile(
    r"(?i)\b(?:if|unless|whether|either|or|false|myth|wrongly|falsely|den(?:y|ies|ied)|doubts?"
    r"|sa(?:ys?|id)|believe[sd]?|thinks?|thought|claim(?:s|ed)?|allege(?:s|d|dly)?|argue[sd]?"
    r"|report(?:s|ed|edly)|according|legend|former(?:ly)?|once|until|almost|nearly|one of"
    r"|fail(?:s|ed)?|refuse[sd]?|plan(?:s|ned)|tried|possibly|probably|perhaps)\b"
)


def _must_stay(tokens: Tokens, position: int) -> bool:
    token = tokens[position]
    # A name may take the place of "the company".
    replaceable = (
        token.tag in ("NN", "NNS") and position and tokens[position - 1].lower in _POINTING
    )
    free = token.lower in _DROPPABLE or token.lower in AUXILIARIES or token.is_negation
    return token.is_word and not free and not replaceable and token.lower != "yes"


def _adds_nothing(rewrite: str, source: str) -> bool:
    words = {stem(p) for t in tokenize(rewrite) if t.is_word for p in t.text.split("-") if p}
    return words <= stems(source) | _LINKING | stems("not")


def _negations(tokens: Tokens) -> int:
    return sum(token.is_negation for token in tokens)


def _modals(tokens: Tokens) -> set[str]:
    return {token.lower for token in tokens if token.lower in MODALS}


def _in_order(words: list[Token], tokens: Tokens) -> bool:
    rest = (stem(token.text) for token in tokens)
    return all(stem(word.text) in rest for word in words)


def _all_in(words: list[Token], text: str) -> bool:
    return all(stems(word.text) <= stems(text) for word in words)
