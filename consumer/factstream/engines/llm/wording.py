"""Checks that what the model rewrote still says what the author said.

An author must not be accused of the model's words. A rewrite with an invented name or number is
unusable. One that is only loose gives way to the wording that rules make.
"""

import regex

from factstream.engines.llm.asking import Unusable
from factstream.text.grammar import Tokens, main_verb
from factstream.text.words import (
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
_POINTING = word_set("the this that these those")
# Cut off from one of these, the rest of a clause may say something else.
_SCOPING = regex.compile(
    r"(?i)\b(?:if|unless|whether|either|or|false|myth|wrongly|falsely|den(?:y|ies|ied)|doubts?"
    r"|sa(?:ys?|id)|believe[sd]?|thinks?|thought|claim(?:s|ed)?|allege(?:s|d|dly)?|argue[sd]?"
    r"|report(?:s|ed|edly)|according|legend|former(?:ly)?|once|one of|possibly|probably|perhaps"
    r"|fail(?:s|ed)?|refuse[sd]?|plan(?:s|ned)|tried|almost|nearly|than|at least|at most|up to"
    r"|(?:before|after|since|until|between|by|over|under|about|around) [$€£]?\d+)\b"
)
_RANKING = word_set("first second third last only most least")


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
        and (
            _all_in(kept, rewrite)
            if main_verb(old) is None
            else _in_order(kept, new) and _is_past(old) == _is_past(new)
        )
    )


def is_part(rewrite: str, clause: str) -> bool:
    """Tell whether it says some of the clause, with all that limits or reverses it."""
    old, new = tokenize(clause), tokenize(rewrite)
    # The largest city in Norway is not the largest city.
    ranks = any(token.tag == "JJS" or token.lower in _RANKING for token in new)
    if ranks or _negations(old) or _modals(old) or _SCOPING.search(clause):
        return is_restatement(rewrite, clause, "")
    return _adds_nothing(rewrite, clause) and not _negations(new)


def covers(parts: list[str], whole: str) -> bool:
    return content_stems(tokenize(whole)) <= stems(" ".join(parts))


def _must_stay(tokens: Tokens, position: int) -> bool:
    token, before = tokens[position], [t.lower for t in tokens[max(position - 2, 0) : position]]
    # A name may take the place of "the company", but not in "it is the capital".
    pointed_at = bool(before) and before[-1] in _POINTING and before[0] not in BE
    free = token.lower in _DROPPABLE or token.lower in AUXILIARIES or token.is_negation
    return token.is_word and not free and not (pointed_at and token.tag in ("NN", "NNS"))


def _is_past(tokens: Tokens) -> bool | None:
    verb = main_verb(tokens)
    return None if verb is None else tokens[verb].is_past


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
