"""Writes the candidate corrections of a claim from one passage."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from factstream.correct.steps import Blank, Filler
from factstream.language.en import fills, polarity
from factstream.language.en.words import stems, tokenize
from factstream.language.spans import Span

_MAX_DOUBLE_FIXES = 6


@dataclass(frozen=True)
class Candidates:
    replacements: list[str]
    """They say what is true instead."""
    last_resorts: list[str]
    """They change two spans, or only take something back."""


async def write_candidates(
    claim: str, masks: Sequence[Span], evidence: str, filler: Filler
) -> Candidates:
    tokens = tokenize(claim)
    negations = [
        position
        for position, token in enumerate(tokens)
        if position
        and token.is_negation
        and any(mask.contains(Span(token.start, token.end)) for mask in masks)
    ]
    affirmations = [polarity.affirmed(claim, position) for position in negations]
    affirmations += filter(None, [polarity.without_refusal(claim)])
    # Under a negation nearly any fill is true, so there only names and numbers are replaced.
    negated = any(token.is_negation for token in tokens)
    fillable = [mask for mask in masks if not negated or fills.is_value(claim, mask)]
    blanks = [Blank(claim, m, evidence, tuple(fills.options(claim, m, evidence))) for m in fillable]
    blanks = [blank for blank in blanks if blank.options or fills.is_one_word(claim, blank.mask)]
    usable = {
        blank.mask: [
            part for fill in proposed for part in fills.admitted(claim, blank.mask, fill, evidence)
        ]
        for blank, proposed in zip(blanks, await filler.fill(blanks), strict=True)
    }
    replacements = [
        fills.filled(claim, m, fill, evidence) for m, found in usable.items() for fill in found
    ]

    deletable = [mask for mask in fillable if fills.is_deletable(claim, mask)]
    last_resorts = [fills.filled(claim, mask, "", evidence) for mask in deletable]
    last_resorts += _double_fixes(claim, usable, evidence)
    # "X is not in Rome" is always safe and says little, so the evidence must itself deny something.
    denies = any(token.is_negation or token.lower == "false" for token in tokenize(evidence))
    exclusive = " the only " in claim
    if (denies or exclusive) and not negated:
        last_resorts += filter(None, [polarity.negated(claim)])
    return Candidates(list(dict.fromkeys(affirmations + replacements)), last_resorts)


def _double_fixes(claim: str, usable: dict[Span, list[str]], evidence: str) -> list[str]:
    """With two errors no single fix is entailed, so pair those that the evidence does not say."""
    known = stems(evidence)
    suspects = sorted(
        (rank, mask, fill)
        for mask, found in usable.items()
        for rank, fill in enumerate(list(dict.fromkeys(found))[:2])
        if not stems(mask.of(claim)) <= known and stems(fill) <= known
        if fills.is_value(claim, mask) or fills.kind_of(claim, mask) == "modifier"
    )
    pairs = sorted(combinations(suspects, 2), key=lambda pair: pair[0][0] + pair[1][0])
    fixes = []
    for pair in pairs:
        (first, first_fill), (second, second_fill) = sorted(item[1:] for item in pair)
        if first.end + 1 < second.start and not stems(first_fill) & stems(second_fill):
            half_fixed = fills.filled(claim, second, second_fill, evidence)
            fixes.append(fills.filled(half_fixed, first, first_fill, evidence))
    return fixes[:_MAX_DOUBLE_FIXES]
