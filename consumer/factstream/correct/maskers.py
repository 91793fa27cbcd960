"""The four ways to choose which spans of a claim to rewrite."""

import math
import random
from collections.abc import Sequence
from itertools import dropwhile, groupby

from factstream.correct.settings import CorrectSettings
from factstream.correct.steps import PhraseSelector
from factstream.language.en.grammar import Tokens, main_verb, names, noun_phrases
from factstream.language.en.phrases import phrase_at, pieces
from factstream.language.en.quantities import find_quantities
from factstream.language.en.words import OPPOSABLE, Token, span_of, stems, tokenize
from factstream.language.spans import Span

_RANDOM_SHARE = 0.15


async def choose_masks(
    claim: str,
    evidence: str,
    at_fault: Sequence[Span],
    protected: Sequence[Span],
    settings: CorrectSettings,
    selector: PhraseSelector,
) -> list[Span]:
    """Return at most max_masks spans, none of which touches a protected one."""

    def is_editable(span: Span) -> bool:
        return not any(map(span.overlaps, protected))

    words = tuple(t for t in pieces(claim) if t.is_word and is_editable(Span(t.start, t.end)))
    known = stems(evidence)
    if settings.masker == "random":
        return _random(claim, words)[: settings.max_masks]
    if settings.masker == "heuristic":
        return list(filter(is_editable, _absent_runs(words, known)))[: settings.max_masks]

    spans = _phrases(claim, tokenize(claim))
    if settings.masker == "entity":
        return list(filter(is_editable, spans))[: settings.max_masks]

    singles = [Span(t.start, t.end) for t in words if _can_be_wrong(t)]
    # Half a name is seldom what is wrong, unless the evidence has the other half.
    spans += [s for s in singles if not phrase_at(claim, s).cuts_name]
    spans += _absent_runs(words, known)
    blamed = [span_of(run) for span in at_fault if (run := _within(span, pieces(claim)))]
    masks = list(dict.fromkeys(filter(is_editable, blamed)))[: settings.max_masks]
    rest = [span for span in dict.fromkeys(spans) if is_editable(span) and span not in masks]

    # What the verdict blames, or the evidence does not say, is chosen from first.
    suspect = [s for s in rest if any(map(s.overlaps, at_fault)) or not stems(s.of(claim)) <= known]
    for group in (suspect, [span for span in rest if span not in suspect]):
        room = settings.max_masks - len(masks)
        masks += await _diverse(claim, group, room, settings.mask_relevance, selector)
    return masks


def _within(span: Span, tokens: Tokens) -> Tokens:
    """An article stays, since no fill brings one."""
    words = (t for t in tokens if t.is_word and span.overlaps(Span(t.start, t.end)))
    return tuple(dropwhile(lambda word: word.lower in ("the", "a", "an"), words))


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
    opposable = word.lower in OPPOSABLE
    return word.is_content or word.is_negation or word.tag.startswith(("RB", "RP")) or opposable


def _absent_runs(words: Sequence[Token], known: set[str]) -> list[Span]:
    """Return the runs of words that the evidence lacks. A verb is a run of its own."""
    runs = groupby(
        words,
        lambda word: (_can_be_wrong(word) and not stems(word.text) <= known, word.tag[:2] == "VB"),
    )
    return [span_of(tuple(run)) for (absent, _), run in runs if absent]


def _random(claim: str, words: Sequence[Token]) -> list[Span]:
    # Seeded by the claim, so that the same message always gets the same correction.
    chosen = random.Random(claim).sample(list(words), math.ceil(_RANDOM_SHARE * len(words)))
    return sorted(Span(word.start, word.end) for word in chosen)
