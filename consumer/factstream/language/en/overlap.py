"""Measures what a claim and a passage share. NLI models assume that both are about one thing."""

from factstream.language.en.casing import in_sentence_case
from factstream.language.en.grammar import Tokens, main_verb, names, subject
from factstream.language.en.quantities import has_other_value, has_same_values
from factstream.language.en.references import has_unnamed_subject
from factstream.language.en.words import (
    Token,
    content_stems,
    is_english_word,
    stem,
    stems,
    tokenize,
)

_LEAST_SHARED_WORDS, _LEAST_SHARE = 2, 0.5
_FRAME_WORDS = 3
_LONG_CLAIM_WORDS = 30


def is_addressed(claim: str, passage: str) -> bool:
    """Tell whether the passage has most of the claim's content words, which must be several."""
    words = content_stems(tokenize(in_sentence_case(claim)))
    shared = len(words & stems(passage))
    return shared >= max(_LEAST_SHARED_WORDS, _LEAST_SHARE * len(words))


def names_subject(claim: str, passage: str) -> bool:
    tokens = tokenize(in_sentence_case(claim))
    head = tuple(token for token in _head(tokens) if token.tag != "CD")
    words = content_stems(tuple(filter(_is_name, head))) or content_stems(head)
    return _share(words, stems(passage)) >= _LEAST_SHARE


def claim_form(claim: str) -> dict[str, float]:
    tokens = tokenize(claim)
    head = _head(tokens)
    is_named = any(map(_is_name, head))
    return {
        "length": min(len(tokens) / _LONG_CLAIM_WORDS, 2),
        "few_words": 1 / max(len(content_stems(tokens)), 1),
        "has_verb": main_verb(tokens) is not None,
        "has_names": any(map(_is_name, tokens)),
        "unnamed_subject": has_unnamed_subject(claim),
        "points_away": any(
            token.lower in ("this", "these", "it", "them", "they") for token in tokens[-2:] + head
        ),
        "vague_subject": not is_named and len(head) == 2 and head[0].lower == "the",
        "first_person": any(token.lower in ("i", "my", "me", "i'm") for token in tokens),
        "negated": any(token.is_negation for token in tokens),
    }


def overlap(claim: str, title: str, premise: str, passage: str) -> dict[str, float]:
    """`premise` is what the model read of the whole `passage`."""
    tokens, read = tokenize(claim), tokenize(premise)
    head = _head(tokens)
    in_premise, in_passage = stems(premise), stems(f"{title} {passage}")
    words, topic = content_stems(tokens), content_stems(tokenize(title.partition("(")[0]))
    named = content_stems(tuple(filter(_is_name, tokens)))
    predicate = words - content_stems(head)
    subject_names = content_stems(tuple(filter(_is_name, head)))
    return {
        "words_covered": _share(words, in_premise),
        "words_missing": min(len(words - in_passage), 6) / 6,
        "subject_covered": _share(content_stems(head), in_passage),
        "subject_name_missing": bool(subject_names - in_passage),
        "predicate_covered": _share(predicate, in_premise),
        "only_subject_differs": len(predicate) > 1 and predicate <= in_premise,
        "names_missing": min(len(named - in_passage), 3) / 3,
        "names_shared": min(len(named & in_passage), 3) / 3,
        "has_title": bool(topic),
        "title_in_claim": _share(topic, stems(claim)),
        "title_is_subject": bool(topic) and topic == content_stems(head),
        "longer_name": _has_longer_names_only(subject_names, read, stems(claim)),
        "name_swapped": _swap_frame(tokens, read, in_passage) / _FRAME_WORDS,
        "premise_negated": any(token.is_negation for token in read),
        "other_value": has_other_value(premise, claim),
        "same_values": has_same_values(premise, claim),
        "number_missing": any(t.tag == "CD" and stem(t.text) not in in_passage for t in tokens),
    }


def _head(tokens: Tokens) -> Tokens:
    return subject(tokens) or tokens[:3]


def _is_name(token: Token) -> bool:
    """Posts leave out capitals, so a word that is in no dictionary counts too."""
    return token.is_name or (token.text.isalpha() and not is_english_word(token.text))


def _share(words: set[str], known: set[str]) -> float:
    return len(words & known) / len(words) if words else 0


def _has_longer_names_only(name: set[str], premise: Tokens, claim: set[str]) -> bool:
    """West Virginia is not Virginia, though Marie Curie is Curie."""
    uses = [words for run in names(premise) if name & (words := content_stems(run))]
    return bool(uses) and not any(words <= claim for words in uses)


def _swap_frame(claim: Tokens, premise: Tokens, known: set[str]) -> int:
    """Count the words that lead to one name or number in the claim, and another in the premise."""

    def frames(tokens: Tokens, others: set[str]) -> set[tuple[str, ...]]:
        words = [token for token in tokens if token.is_word and token.tag != "DT"]
        return {
            tuple(stem(word.text) for word in words[place - size : place])
            for place, token in enumerate(words)
            if (_is_name(token) or token.tag == "CD") and not stems(token.text) <= others
            for size in range(1, min(place, _FRAME_WORDS) + 1)
        }

    claimed = {stem(token.text) for token in claim}
    return max(map(len, frames(claim, known) & frames(premise, claimed)), default=0)
