"""A verdict is about an author, so it stands only on a claim that the author asserts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from factstream.evidence.ratings import Truth
from factstream.language.en.overlap import is_addressed
from factstream.runtime.tasks import concurrently
from factstream.verify import evidence_policy
from factstream.verify.elementcheck import ElementCheck, Outcome
from factstream.verify.rated_claims import with_ratings_read
from factstream.verify.steps import Claim, Finding, StanceJudge
from factstream_schemas import Label

MIN_ASSERTION, _MIN_ASSERTION_TO_SUPPORT = 0.6, 0.3
_DECIDED = (Label.REFUTED, Label.SUPPORTED)
_HITS_TO_COMPARE = 4
# In a post, one sentence often takes another back. An LLM's answer is asked only to accuse.
MAX_POST_CHARACTERS = 600


async def check_all(
    check: ElementCheck, claims: Sequence[Claim], ratings: Mapping[str, Truth]
) -> list[Outcome]:
    """A claim that seems not worth checking is verified only if local evidence addresses it."""

    async def rated(own: Sequence[Claim], outcomes: Sequence[Outcome]) -> dict[Claim, Outcome]:
        read = partial(with_ratings_read, check, ratings)
        return dict(zip(own, await concurrently(map(read, own, outcomes)), strict=True))

    worthy = [claim for claim in claims if not claim.unworthy]
    outcomes = await rated(worthy, await evidence_policy.check_all(check, worthy))
    if unworthy := [claim for claim in claims if claim.unworthy]:
        local = replace(check, evidence=await check.evidence.local())
        flags = await concurrently(_is_addressed(local, claim) for claim in unworthy)
        addressed = [claim for claim, flag in zip(unworthy, flags, strict=True) if flag]
        checked = await rated(addressed, await evidence_policy.check_all(local, addressed))
        outcomes |= {c: own for c, own in checked.items() if own.finding.label in _DECIDED}
    return [outcomes.get(claim) or without_evidence(claim) for claim in claims]


def without_evidence(claim: Claim) -> Outcome:
    if claim.unworthy:
        return Outcome(Finding(Label.NOT_CHECKWORTHY, claim.unworthy))
    return Outcome(Finding(Label.UNCHECKED, "no_evidence_source"), claim.text)


async def hold_to_author(
    found: Sequence[Claim | Finding],
    checked: dict[Claim, Outcome],
    stance: StanceJudge | None,
    *,
    doubts_support: bool,
) -> list[Outcome]:
    """Return each sentence's outcome, less the verdicts on what its author does not assert."""
    outcomes = [checked[item] if isinstance(item, Claim) else Outcome(item) for item in found]
    if stance is None:
        return outcomes
    doubted = {
        place: claim
        for place, claim in enumerate(found)
        if isinstance(claim, Claim)
        and _needs_asking(claim, outcomes[place].finding.label, doubts_support)
    }
    assertions = await stance.assertion(list(doubted.values()))
    for (place, claim), assertion in zip(doubted.items(), assertions, strict=True):
        is_support = outcomes[place].finding.label is Label.SUPPORTED and not claim.unworthy
        if assertion < (_MIN_ASSERTION_TO_SUPPORT if is_support else MIN_ASSERTION):
            outcomes[place] = _not_asserted(claim, outcomes[place])
    return outcomes


async def _is_addressed(check: ElementCheck, claim: Claim) -> bool:
    hits = await check.search(claim.text, _HITS_TO_COMPARE)
    return any(is_addressed(claim.text, hit.titled_text) for hit in hits)


def _needs_asking(claim: Claim, label: Label, doubts_support: bool) -> bool:
    if claim.context is None or label not in _DECIDED:
        return False
    if label is Label.REFUTED or claim.unworthy:
        return True
    return doubts_support and claim.context.text != claim.text


def _not_asserted(claim: Claim, outcome: Outcome) -> Outcome:
    if claim.context and claim.context.is_resolved and not claim.unworthy:
        citations = outcome.finding.citations
        finding = Finding(Label.NOT_ENOUGH_INFO, "ambiguous_reference", None, citations)
        return replace(outcome, finding=finding)
    return Outcome(Finding(Label.NOT_CHECKWORTHY, claim.unworthy or "quoted_to_reject"))
