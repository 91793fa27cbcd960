"""The four ways to choose which spans of a claim to rewrite."""

import math
import random
from collections.abc import Sequence
from itertools import groupby

from factstream.correct.settings import CorrectSettings
from factstream.correct.steps import PhraseSelector
from factstream.text.grammar import Tokens, main_verb, names, noun_phrases
from factstream.text.quantities import find_quantities
from factstream.text.spans import Span
from factstream.text.words import Token, span_of, stems, tokenize

_RANDOM_SHARE = 0.15


async def choose_masks(
    claim: str, evidence: str, editable: Span, settings: CorrectSettings, selector: PhraseSelector
) -> list[Span]:
    """Return at most max_masks spans inside `editable`."""
    tokens = tokenize(claim)
    words = tuple(t for t in tokens if t.is_word and editable.contains(Span(t.start, t.end)))
    known = stems(evidence)
    if settings.masker == "random":
        return _random(claim, words)[: settings.max_masks]
    if settings.masker == "heuristic":
        return _absent_runs(claim, words, known)[: settings.max_masks]

    spans = _phrases(claim, tokens)
    if settings.masker == "diversity":
        spans += [Span(t.start, t.end) for t in words if _can_be_wrong(t)]
        spans += _absent_runs(claim, words, known)
    spans = [span for span in dict.fromkeys(spans) if editable.contains(span)]
    if settings.masker == "entity":
        return spans[: settings.max_masks]

    # What the evidence does not say is likelier to be the error, so it is chosen from first.
    suspect = [span for span in spans if not stems(span.of(claim)) <= known]
    masks: list[Span] = []
    for group in (suspect, [span for span in spans if span not in suspect]):
        room = settings.max_masks - len(masks)
        masks += await _diverse(claim, group, room, settings.mask_relevance, selector)
    return masks


async def _diverse(
    claim: str, spans: list[Span], count: int, relevance: float, selector: PhraseSelector
) -> list[Span]:
    if len(spans) <= count or not count:
        return spans[:count]
    phrases = list(dict.fromkeys(span.of(claim) for span in spans))
    chosen = await selector.select(claim, phrases, count, relevance)
    return [span for span in spans if span.of(claim) in chosen][:count]


def _phrases(claim: str, tokens: Tokens) -> list[Span]:
    """Return the names, quantities, and noun, adjective and verb phrases."""
    verb = main_verb(tokens)
    verbs = groupby(
        tokens,
        lambda t: (
            t.is_negation
            or (t.tag.startswith("VB") and t.is_content)
            or (verb is not None and t is tokens[verb] and t.is_content)
        ),
    )
    runs = [*names(tokens), *noun_phrases(tokens), *(tuple(run) for on, run in verbs if on)]
    spans = [quantity.span for quantity in find_quantities(claim)] + [span_of(run) for run in runs]
    return list(dict.fromkeys(spans))


def _can_be_wrong(word: Token) -> bool:
    opposable = word.lower in ("before", "after", "above", "below", "with", "all", "against")
    return word.is_content or word.is_negation or word.tag.startswith("RB") or opposable


def _absent_runs(claim: str, words: Sequence[Token], known: set[str]) -> list[Span]:
    runs = groupby(words, lambda word: _can_be_wrong(word) and not stems(word.text) <= known)
    return [span_of(tuple(run)) for absent, run in runs if absent]


def _random(claim: str, words: Sequence[Token]) -> list[Span]:
    # Seeded by the claim, so that the same message always gets the same correction.
    chosen = random.Random(claim).sample(list(words), math.ceil(_RANDOM_SHARE * len(words)))
    return sorted(Span(word.start, word.end) for word in chosen)
