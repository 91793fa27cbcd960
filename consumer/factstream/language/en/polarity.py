"""Adds or removes a claim's negation, and mends the verb after it."""

from itertools import pairwise

import regex

from factstream.language.en.grammar import Tokens, main_verb
from factstream.language.en.words import AUXILIARIES, DO, HAVE, inflect, tokenize, verb_lemma

_AFFIRMATIVES = {"without": "with", "nobody": "somebody", "nothing": "something", "none": "some"}
_ONLY_IF_NEGATED = ("any", "ever", "yet")
_UNCONTRACTED = {"can't": "can", "cannot": "can", "won't": "will"}
_REFUSAL = regex.compile(
    r"\b(?:(?P<perfect>has|have|had) yet|(?P<past>refused|failed|declined|w(?:as|ere) unable)"
    r"|(?P<singular>refuses|fails|is unable)|refuse|fail|are unable) to (?P<verb>\w+)"
)
_TENSE_OF = {"does": "VBZ", "did": "VBD", "do": "VB"}


def affirmed(claim: str, position: int) -> str:
    """Return the claim without the negation that is its token at `position`."""
    tokens = tokenize(claim)
    if place := _needing_negation(tokens, position):
        return affirmed(_splice(claim, tokens, place, place, ""), position)
    negation = tokens[position]
    if negation.lower in _AFFIRMATIVES:
        return _splice(claim, tokens, position, position, _AFFIRMATIVES[negation.lower])
    first, auxiliary = position, ""
    if negation.lower in AUXILIARIES:
        auxiliary = _UNCONTRACTED.get(negation.lower, negation.lower.removesuffix("n't"))
    elif negation.lower == "not" and position and tokens[position - 1].lower in DO:
        first, auxiliary = position - 1, tokens[position - 1].lower
    verb = next((i for i in range(position + 1, len(tokens)) if tokens[i].tag != "RB"), None)
    if auxiliary in _TENSE_OF and verb is not None:
        adverbs = claim[tokens[position + 1].start : tokens[verb].start]
        finite = inflect(tokens[verb].lower, _TENSE_OF[auxiliary])
        return _splice(claim, tokens, first, verb, adverbs + finite)
    return _splice(claim, tokens, position, position, auxiliary)


def _needing_negation(tokens: Tokens, position: int) -> int | None:
    """Find the "ever" of "not ever", or the "any" of "not win any cups", but not of "any of"."""
    near = pairwise(tokens[position + 1 : position + 4])
    for place, (word, following) in enumerate(near, position + 1):
        if word.lower in _ONLY_IF_NEGATED:
            return None if following.tag in ("IN", "PRP") else place
    return None


def without_refusal(claim: str) -> str | None:
    """Turn "refused to act" into "acted". None if the claim has no such hidden negation."""
    match = _REFUSAL.search(claim)
    if match is None or verb_lemma(match["verb"]) is None:
        return None
    if match["perfect"]:
        verb = f"{match['perfect']} {inflect(match['verb'], 'VBN')}"
    else:
        tense = "VBD" if match["past"] else "VBZ" if match["singular"] else "VBP"
        verb = inflect(match["verb"], tense)
    return claim[: match.start()] + verb + claim[match.end() :]


def negated(claim: str) -> str | None:
    """Return the claim with its main verb negated, or None if it has no verb."""
    tokens = tokenize(claim)
    position = main_verb(tokens)
    if position is None:
        return None
    verb = tokens[position]
    perfect = any(t.tag in ("VBN", "VBD") or t.lower == "been" for t in tokens[position + 1 :][:2])
    if verb.lower in AUXILIARIES and (verb.lower not in HAVE or perfect):
        words = "cannot" if verb.lower == "can" else f"{verb.text} not"
    elif lemma := verb_lemma(verb.text):
        forms = {lemma: "do", inflect(lemma, "VBZ"): "does"}
        words = f"{forms.get(verb.lower, 'did')} not {lemma}"
    else:
        return None
    return _splice(claim, tokens, position, position, words)


def _splice(claim: str, tokens: Tokens, first: int, last: int, words: str) -> str:
    spliced = claim[: tokens[first].start] + words + claim[tokens[last].end :]
    return regex.sub(r"  +| (?=[.,;])", lambda match: " " * (len(match[0]) > 1), spliced).strip()
