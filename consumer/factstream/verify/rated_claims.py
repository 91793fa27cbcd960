"""What a claim's rating decides, also where a passage holds the two as "Claim:" and "Rating:".

The NLI model does not know that "Hoax" or "Four Pinocchios" denies the line before it.
"""

from collections.abc import Mapping
from dataclasses import replace

import regex

from factstream.evidence.protocols import FactCheck, Hit
from factstream.evidence.ratings import Truth, listed_truth
from factstream.language.en.quantities import find_quantities
from factstream.verify.elementcheck import ElementCheck, Outcome
from factstream.verify.staleness import Volatility, age_of
from factstream.verify.steps import Claim, Context, Finding
from factstream_schemas import Citation, Label
from factstream_schemas.dates import parse_time

_CLAIM_LINE = regex.compile(r"[^:]{0,12}\b(?:claim(?:ed)?|rumou?r): *(\S.*)", regex.IGNORECASE)
_UNDECIDED = ("inconclusive_evidence", "weak_contradiction")
_MAY_FOLLOW = 0.1


async def with_ratings_read(
    check: ElementCheck, ratings: Mapping[str, Truth], claim: Claim, outcome: Outcome
) -> Outcome:
    """A claim that the cited passage rates supports nothing, and refutes its copies if false."""
    finding, stances = outcome.finding, check.steps.matcher.stances
    is_supported = finding.label is Label.SUPPORTED
    # An LLM, which needs no stance model, reads a rating by itself.
    if check.steps.stance is None or not (is_supported or finding.reason in _UNDECIDED):
        return outcome
    for citation in finding.citations:
        for rated, truth in await _rated_in_quote(check, ratings, claim, citation):
            # Support may come from an update below the rating, so it is only withdrawn.
            if truth == "false" and not (claim.unclear or is_supported):
                [stance] = await stances([(Context.of(claim.text), rated.text)])
                refutation = await refutation_by(check, rated, stance.asserts)
                if refutation.label is Label.REFUTED:
                    return Outcome(replace(refutation, citations=(citation,)), claim.text, "direct")
            if truth != "true" and is_supported:
                [follows] = await stances([(Context.of(rated.text), claim.text)])
                if follows.asserts >= _MAY_FOLLOW:
                    doubt = Finding(Label.NOT_ENOUGH_INFO, _UNDECIDED[0], citations=(citation,))
                    outcome = Outcome(doubt, claim.text, "direct")
    return outcome


async def _rated_in_quote(
    check: ElementCheck, ratings: Mapping[str, Truth], claim: Claim, citation: Citation
) -> list[tuple[FactCheck, Truth]]:
    """Anyone can write such lines on the web, so only the index's count."""
    if citation.origin != "index" or not any(map(_CLAIM_LINE.match, citation.quote.splitlines())):
        return []
    local = await check.evidence.local()
    hits = await local.search(claim.text, check.settings.search_depth)
    whole = [hit for hit in hits if hit.id == citation.id and citation.quote in hit.text]
    rated = rated_in(whole[0], ratings) if whole else []
    return [
        (own, truth)
        for own, truth in rated
        if own.text in citation.quote and str(own.rating) in citation.quote
    ]


def rated_in(passage: Hit, ratings: Mapping[str, Truth]) -> list[tuple[FactCheck, Truth]]:
    """Return none unless one rating follows each claim, since some pages put the rating first."""
    rated: list[tuple[FactCheck, Truth]] = []
    claim = None
    for line in map(str.strip, passage.text.splitlines()):
        if stated := _CLAIM_LINE.match(line):
            if claim:
                return []
            claim = stated[1]
        elif ":" in line and (truth := listed_truth(line.replace(":", " ", 1), ratings)):
            if not claim:
                return []
            rated.append(
                (FactCheck(passage.id, passage.title, claim, date=passage.date, rating=line), truth)
            )
            claim = None
    return [] if claim else rated


async def refutation_by(check: ElementCheck, rated: FactCheck, confidence: float) -> Finding:
    """`confidence` is that the author asserts the claim. A toll or an office may have come true."""
    if written := parse_time(rated.date):
        [volatility] = await check.steps.volatility.volatility([rated.text])
        if not find_quantities(rated.text):
            volatility = Volatility(yearly=volatility.daily + volatility.yearly)
        if volatility.changes:
            confidence *= volatility.currency(age_of(written, check.made_at))
    if confidence < check.settings.min_refutation_confidence:
        return Finding(Label.NOT_ENOUGH_INFO)
    return Finding(Label.REFUTED, None, round(confidence, 3), (rated.cite(rated.text),))
