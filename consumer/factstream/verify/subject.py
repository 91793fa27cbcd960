"""The same-subject test.

NLI models assume that both texts are about one thing, so a sentence about another tower
"contradicts" any claim about this one. A contradiction counts only if it passes this test.
"""

from factstream.text.grammar import Tokens, main_verb, names, subject
from factstream.text.stance import denied_statement
from factstream.text.words import (
    BE,
    content_stems,
    is_english_word,
    stem,
    stems,
    tokenize,
    word_set,
)
from factstream.verify.premises import Premise

# Only one thing can be "the capital" or "the first", so naming another contradicts the claim.
_SINGULAR_ROLES = word_set("capital first last only")
_MIN_SHARED_WORDS = 0.66


def is_same_subject(claim: str, premise: Premise) -> bool:
    return names_subject(claim, premise) or _fills_same_role(tokenize(claim), _known(premise))


def names_subject(claim: str, premise: Premise) -> bool:
    tokens = tokenize(denied_statement(claim) or claim)
    head = subject(tokens) or tokens
    known = _known(premise)
    if subject_names := names(head):
        return all(_is_mentioned(name, known, premise) for name in subject_names)
    return _is_described(head, known, premise)


def _known(premise: Premise) -> set[str]:
    return stems(f"{premise.hit.title} {premise.body}")


def _is_mentioned(name: Tokens, known: set[str], premise: Premise) -> bool:
    parts = [token for token in name if len(token.text.rstrip(".")) > 1 or token.tag == "CD"]
    if content_stems(tuple(parts)) <= known:
        return True
    # A surname alone is the same person, unless another first name stands before it.
    surname = name[-1]
    if not surname.is_name or is_english_word(surname.text):
        return False
    uses = [
        other
        for other in names(tokenize(f"{premise.hit.title}. {premise.hit.text}"))
        if stem(surname.text) in content_stems(other)
    ]
    own = content_stems(name)
    return stem(surname.text) in known and all(content_stems(use) <= own for use in uses)


def _is_described(head: Tokens, known: set[str], premise: Premise) -> bool:
    """Test a subject with no name in it, such as "exercise" or "the museum"."""
    words = content_stems(tuple(token for token in head if token.tag != "CD"))
    if not words or len(words & known) < _MIN_SHARED_WORDS * len(words):
        return False
    if head[0].lower != "the" or len(words) > 1:
        return True
    # "The museum" could be any, unless the passage came with the message or is about just that.
    return premise.hit.origin == "context" or content_stems(tokenize(premise.hit.title)) == words


def _fills_same_role(tokens: Tokens, known: set[str]) -> bool:
    """Test a claim whose subject is the wrong part: "Sydney is the capital of Australia"."""
    verb = main_verb(tokens)
    if verb is None or tokens[verb].lower not in BE:
        return False
    role = tokens[verb + 1 :]
    singular = any(token.lower in _SINGULAR_ROLES or token.tag == "JJS" for token in role[:3])
    definite = bool(role) and role[0].lower == "the"
    return definite and singular and bool(names(role)) and content_stems(role) <= known
