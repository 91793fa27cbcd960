"""The four ways to choose which spans of a claim to rewrite."""

import math
import random
from collections.abc import Sequence
from itertools import groupby, pairwise

from factstream.correct.settings import CorrectSettings
from factstream.correct.steps import PhraseSelector
from factstream.language.en.grammar import Tokens, main_verb, names, noun_phrases
from factstream.language.en.quantities import CALENDAR_WORDS, find_quantities
from factstream.language.en.words import OPPOSABLE, Token, is_demonym, span_of, stems, tokenize
from factstream.language.spans import Span

_RANDOM_SHARE = 0.15


async def choose_masks(
    claim: str,
    evidence: str,
    protected: list[Span],
    settings: CorrectSettings,
    selector: PhraseSelector,
) -> list[Span]:
    """Return at most max_masks spans, none of which touches a protected one."""

    def is_editable(span: Span) -> bool:
        return not any(map(span.overlaps, protected))

    tokens = tokenize(claim)
    words = tuple(t for t in tokens if t.is_word and is_editable(Span(t.start, t.end)))
    known = stems(evidence)
    if settings.masker == "random":
        return _random(claim, words)[: settings.max_masks]
    if settings.masker == "heuristic":
        return _absent_runs(words, known)[: settings.max_masks]

    spans = _phrases(claim, tokens)
    if settings.masker == "diversity":
        spans += [Span(t.start, t.end) for t in words if _can_be_wrong(t)]
        spans += _absent_runs(words, known)
    spans = [s for s in dict.fromkeys(spans) if is_editable(s) and not _cuts_name(s, tokens)]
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


def _cuts_name(span: Span, tokens: Tokens) -> bool:
    """Half a name cannot be replaced. A date's month and a nationality can."""
    return any(
        a.is_name and b.is_name and (span.end == a.end or span.start == b.start)
        for a, b in pairwise(tokens)
        if not any(token.text in CALENDAR_WORDS or is_demonym(token.text) for token in (a, b))
    )


def _can_be_wrong(word: Token) -> bool:
    opposable = word.lower in OPPOSABLE
    return word.is_content or word.is_negation or word.tag.startswith("RB") or opposable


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
