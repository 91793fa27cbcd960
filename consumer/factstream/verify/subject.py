"""The same-subject test.

NLI models assume that both texts are about one thing, so a sentence about another tower
"contradicts" any claim about this one. A contradiction counts only if it passes this test.
"""

from itertools import pairwise, takewhile

import regex

from factstream.language.en.grammar import Tokens, main_verb, names, subject
from factstream.language.en.stance import denied_statement
from factstream.language.en.words import (
    BE,
    content_stems,
    folded,
    is_english_word,
    stem,
    stems,
    tokenize,
    word_set,
)
from factstream.verify.premises import Premise

# Only one thing can be "the capital" or "the first", so naming another contradicts the claim.
_SINGULAR_ROLES = word_set("capital first last only")
# A passage gives these without using the word: "is 330 metres tall", not "has a height of".
_ATTRIBUTES = word_set(
    "name nickname height length width depth size area weight population age date year birthday "
    "birthplace nationality location headquarters price cost genre profession occupation"
)
_DISTINGUISHING = word_set("north south east west northern southern eastern western new old little")
_NAME_SUFFIXES = word_set("inc ltd corp plc fc")
_INITIAL = regex.compile(r"\p{L}\.")
_MIN_SHARED_WORDS = 0.66


def is_same_subject(claim: str, premise: Premise) -> bool:
    tokens = tokenize(claim)
    return (
        names_subject(claim, premise)
        or _names_another_holder(tokens, premise)
        or _names_another_agent(tokens, premise)
    )


def names_subject(claim: str, premise: Premise) -> bool:
    head = _subject(claim)
    subject_names = names(head)
    if not subject_names:
        return _is_described(head, premise)
    if head[-1] is subject_names[-1][-1] and all(t.tag not in ("IN", "POS", "CC") for t in head):
        # In "the English composer Arthur Sullivan", the name says it all.
        return _is_mentioned(subject_names[-1], head, premise)
    # Curie's husband is not Curie, and a replica of the tower is not the tower.
    noun = list(takewhile(lambda token: token.tag != "IN" or token is head[0], head))[-1]
    is_other_thing = noun.tag in ("NN", "NNS") and noun.lower not in _ATTRIBUTES
    dependent = any(token.tag in ("IN", "POS") for token in head)
    if dependent and is_other_thing and stem(noun.text) not in _known(premise):
        return False
    return all(_is_mentioned(name, head, premise) for name in subject_names)


def is_titled_after_subject(claim: str, premise: Premise) -> bool:
    """Tell whether the whole document is about the claim's subject."""
    return bool(_topic(premise)) and content_stems(_subject(claim)) == _topic(premise)


def _subject(claim: str) -> Tokens:
    tokens = tokenize(denied_statement(claim) or claim)
    return subject(tokens) or tokens


def _known(premise: Premise) -> set[str]:
    return stems(f"{premise.hit.title} {premise.body}")


def _topic(premise: Premise) -> set[str]:
    return content_stems(tokenize(regex.sub(r"\(.*", "", premise.hit.title)))


def _words(tokens: Tokens) -> set[str]:
    """Names are compared unstemmed, and without initials."""
    words = (token.text for token in tokens if not _INITIAL.fullmatch(token.text))
    return {folded(part) for word in words for part in word.split("-")}


def _is_mentioned(name: Tokens, head: Tokens, premise: Premise) -> bool:
    own = _words(name)
    present = _words(tokenize(f"{premise.hit.title}: {premise.body}"))
    if own <= present:
        in_title, in_body = (
            [other for other in names(tokenize(text)) if own <= _words(other)]
            for text in (premise.hit.title, premise.body)
        )
        fuller = in_title or in_body
        return not fuller or not all(_is_another_name(name, head, other) for other in fuller)
    # A shorter form is the same person, unless another first name stands before the surname.
    surname = folded(name[-1].text)
    uses = [
        words
        for other in names(tokenize(f"{premise.hit.title}: {premise.hit.text}"))
        if surname in (words := _words(other))
    ]
    is_distinctive = not is_english_word(surname) or any(len(use) > 1 for use in uses)
    shortened = name[-1].is_name and surname in present and bool(uses)
    return shortened and is_distinctive and all(use <= own for use in uses)


def _is_another_name(name: Tokens, head: Tokens, fuller: Tokens) -> bool:
    """Marie Curie is Curie, but West Virginia is not Virginia, nor Toy Story 3 Toy Story."""
    words = [token for token in fuller if folded(token.text) not in _NAME_SUFFIXES] or [*fuller]
    added = _words(fuller) - _words(head)
    initials = {t.text for t in fuller if _INITIAL.fullmatch(t.text)} - {t.text for t in name}
    renamed = bool(added & _DISTINGUISHING) or (bool(initials) and len(name) > 1)
    return renamed or not _words((words[-1],)) <= _words(head)


def _is_described(head: Tokens, premise: Premise) -> bool:
    """Test a subject with no name in it, such as "exercise" or "the museum"."""
    words = content_stems(tuple(token for token in head if token.tag != "CD"))
    # Part of someone's name is not the thing: Randy Savage says nothing about savages.
    passage = tokenize(f"{premise.hit.title}: {premise.body}")
    known = content_stems(
        tuple(t for t in passage if not t.is_name or folded(t.text) in _words(head))
    )
    known |= _topic(premise) if _topic(premise) <= words else set()
    if not words or len(words & known) < _MIN_SHARED_WORDS * len(words):
        return False
    if head[0].lower != "the" or len(words) > 1:
        return True
    # "The museum" could be any, unless the passage came with the message or is about just that.
    return premise.hit.origin == "context" or _topic(premise) == words


def _names_another_holder(tokens: Tokens, premise: Premise) -> bool:
    """Test a claim whose subject is the wrong part: "Sydney is the capital of Australia"."""
    verb = main_verb(tokens)
    if verb is None or tokens[verb].lower not in BE:
        return False
    role = tokens[verb + 1 :]
    if not role or role[0].lower != "the":
        return False
    if len(role) > 2 and role[2].lower in ("when", "where", "who"):
        # "2008 is the year when filming began" is about the filming.
        return bool(_topic(premise)) and len(content_stems(role[3:]) - _known(premise)) <= 1
    singular = any(token.lower in _SINGULAR_ROLES or token.tag == "JJS" for token in role[:3])
    return singular and bool(names(role)) and content_stems(role) <= _known(premise)


def _names_another_agent(tokens: Tokens, premise: Premise) -> bool:
    """Test "Dickens wrote Hamlet" against a passage on Hamlet that says who it was written by."""
    verb = main_verb(tokens)
    if verb is None or not names(subject(tokens)) or not _topic(premise):
        return False
    passives = {stem(a.text) for a, b in pairwise(tokenize(premise.body)) if b.lower == "by"}
    return stem(tokens[verb].text) in passives and _topic(premise) <= content_stems(tokens[verb:])
