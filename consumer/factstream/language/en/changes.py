"""What a correction does to its claim: swaps a value, changes the topic, or turns it around."""

from factstream.language.en.grammar import Tokens, main_verb, names, subject
from factstream.language.en.overlap import names_subject
from factstream.language.en.phrases import pieces
from factstream.language.en.words import AUXILIARIES, HAVE, content_stems, stem, stems, tokenize
from factstream.language.spans import Span

_VALUES = {"NNP", "NNPS", "CD", "SYM"}


def subject_words(claim: str) -> list[Span]:
    head = subject(tokenize(claim))
    # The count in "500 people died" is no part of who died, as the 11 of "Apollo 11" is.
    named = {token for name in names(head) for token in name}
    return [Span(t.start, t.end) for t in head if t.tag != "CD" or t in named]


def swaps_values(claim: str, fix: str) -> bool:
    """Tell whether names or numbers take the place of others, and perhaps of their nouns."""
    added, removed = _lacking(fix, claim), _lacking(claim, fix)
    new, old = ({t.tag for t in tokens} - {"DT"} for tokens in (added, removed))
    return bool(new) and new <= _VALUES and bool(old & _VALUES) and old <= _VALUES | {"NN", "NNS"}


def adds_negation(claim: str, fix: str) -> bool:
    return negations(fix) > negations(claim)


def turns_around(claim: str, fix: str) -> bool:
    """Tell whether it says the opposite of the same things, and so names no other thing."""
    is_detail = any(t.tag.startswith(("NN", "CD")) for t in _lacking(fix, claim))
    return negations(fix) != negations(claim) or not is_detail


def keeps_topic(claim: str, fix: str) -> bool:
    """The topic of "Curie discovered penicillin" is the deed. That of any other is its subject."""
    topic = content_stems(_deed(claim) or subject(tokenize(claim)))
    return topic <= stems(fix)


def may_keep_topic(claim: str, passage: str) -> bool:
    deed = _deed(claim)
    return content_stems(deed) <= stems(passage) if deed else names_subject(claim, passage)


def _deed(claim: str) -> Tokens:
    """Return the verb and its object, if the claim credits someone by name with a past act."""
    tokens = tokenize(claim)
    position = main_verb(tokens)
    if position is None or not any(token.is_name for token in subject(tokens)):
        return ()
    verb, *rest = (token for token in tokens[position:] if token.is_word)
    is_act = verb.is_past and verb.lower not in AUXILIARIES | HAVE
    has_object = bool(rest) and rest[0].tag.startswith(("NN", "DT", "JJ"))
    # A wrong date or count is a detail of the deed, and no question of who did it.
    return (verb, *rest) if is_act and has_object and all(t.tag != "CD" for t in rest) else ()


def _lacking(text: str, other: str) -> Tokens:
    known = {stem(token.text) for token in pieces(other)}
    return tuple(token for token in pieces(text) if stem(token.text) not in known)


def negations(text: str) -> int:
    return sum(token.is_negation for token in tokenize(text))
