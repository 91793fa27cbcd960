"""What evidence may decide: a result never says more than was looked up, whole and current."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from factstream.evidence.protocols import Evidence, Hit
from factstream.verify.elementcheck import ElementCheck, Outcome
from factstream.verify.staleness import STALE
from factstream.verify.steps import Claim, Finding
from factstream_schemas import Citation, Label, SentenceCorrection, SentenceVerdict

# How old a passage with no date may be. Any is too old for a toll, and an ordinary web page for who
# holds an office too.
_AGE_IN_INDEX = timedelta(days=1)
_AGE_OF_REFERENCE, _AGE_OF_OTHER_PAGE = timedelta(days=2), timedelta(days=730)
# The withheld corrections that more evidence might have let through.
_FOR_WANT_OF_EVIDENCE = ("no_candidate", "not_supported")
_CONFLICT = "conflicting_evidence"


async def check_all(check: ElementCheck, claims: Sequence[Claim]) -> list[Outcome]:
    """Verify on whole sentences, and again with the cut ones where those could matter."""
    outcomes = dict(zip(claims, await check.check_all(claims), strict=True))
    doubted = [c for c in claims if _fragments_matter(check.evidence, c, outcomes[c])]
    fuller = _WithFragments(check.evidence)
    second_looks = await replace(check, evidence=fuller).check_all(doubted) if doubted else []
    for claim, second in zip(doubted, second_looks, strict=True):
        outcomes[claim] = _reconciled(fuller, outcomes[claim], second)
    return [await _qualified(check, claim, outcomes[claim]) for claim in claims]


async def for_corrections(evidence: Evidence, refuted: Sequence[SentenceVerdict]) -> Evidence:
    """A correction works from what its verdict saw, which is cached, so it costs no search."""
    return await evidence.local([query for sentence in refuted for query in _queries(sentence)])


def with_gaps_named(
    evidence: Evidence,
    refuted: Sequence[SentenceVerdict],
    corrections: Sequence[SentenceCorrection],
) -> list[SentenceCorrection]:
    """Give the gap as the reason of each correction that it may have held back."""
    return [
        correction.model_copy(update={"reason": gap.reason})
        if correction.reason in _FOR_WANT_OF_EVIDENCE and (gap := evidence.gap(_queries(sentence)))
        else correction
        for sentence, correction in zip(refuted, corrections, strict=True)
    ]


class _WithFragments(Evidence):
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._untrusted: list[Hit] = []

    async def search(self, query: str, k: int) -> list[Hit]:
        hits = await self._evidence.search(query, k)
        fragments = self._evidence.fragments(query)
        self._untrusted += [f for f in fragments if not self._evidence.is_reference(f.url)]
        return [*hits, *fragments]

    def is_untrusted(self, citation: Citation) -> bool:
        """Tell whether it quotes a cut sentence that is not a reference work's."""
        return any(f.id == citation.id and citation.quote in f.text for f in self._untrusted)


def _fragments_matter(evidence: Evidence, claim: Claim, outcome: Outcome) -> bool:
    fragments = [hit for query in _searched(claim, outcome) for hit in evidence.fragments(query)]
    if _is_refuted_by_web(outcome.finding):
        return bool(fragments)
    return outcome.finding.is_open and any(evidence.is_reference(hit.url) for hit in fragments)


def _reconciled(fuller: _WithFragments, first: Outcome, second: Outcome) -> Outcome:
    """A cut sentence can hold back an accusation. Only a reference work's can support."""
    finding = second.finding
    if first.finding.label is Label.REFUTED:
        if finding.label is Label.UNCHECKED or finding.reason == _CONFLICT:
            return second
        if finding.label is Label.SUPPORTED:
            both = (*finding.citations, *first.finding.citations)
            return replace(first, finding=Finding(Label.NOT_ENOUGH_INFO, _CONFLICT, citations=both))
        return first
    trusted = not any(map(fuller.is_untrusted, finding.citations))
    return second if finding.label is Label.SUPPORTED and trusted else first


async def _qualified(check: ElementCheck, claim: Claim, outcome: Outcome) -> Outcome:
    """Return the outcome, unless it says more than was looked up."""
    finding, citations = outcome.finding, outcome.finding.citations
    if finding.label is Label.NOT_ENOUGH_INFO:
        gap = check.evidence.gap(_searched(claim, outcome))
        if gap and not gap.partial:
            finding = Finding(Label.UNCHECKED, gap.reason, citations=citations)
        elif gap and finding.is_open:
            finding = replace(finding, reason=gap.reason)
    elif finding.label is Label.REFUTED:
        # The web's refutation stands only if the sentence's other readings were looked up too.
        gap = check.evidence.gap(claim.alternatives) if _is_refuted_by_web(finding) else None
        if gap and not gap.partial:
            finding = Finding(Label.UNCHECKED, gap.reason, citations=citations)
        elif await _may_be_outdated(check, claim.text, citations):
            finding = Finding(Label.NOT_ENOUGH_INFO, "undated_evidence", citations=citations)
    return replace(outcome, finding=finding)


async def _may_be_outdated(check: ElementCheck, claim: str, citations: Sequence[Citation]) -> bool:
    def age(citation: Citation) -> timedelta:
        if citation.origin == "index":
            return _AGE_IN_INDEX
        is_reference = check.evidence.is_reference(citation.url)
        return _AGE_OF_REFERENCE if is_reference else _AGE_OF_OTHER_PAGE

    ages = [age(own) for own in citations if own.origin != "context" and not own.date]
    if not ages:
        return False
    [volatility] = await check.steps.volatility.volatility([claim])
    return volatility.currency(max(ages)) <= STALE


def _is_refuted_by_web(finding: Finding) -> bool:
    return finding.label is Label.REFUTED and any(c.origin == "web" for c in finding.citations)


def _searched(claim: Claim, outcome: Outcome) -> list[str]:
    return [claim.text, *(part.claim for part in outcome.refined_claims)]


def _queries(sentence: SentenceVerdict) -> list[str]:
    return [sentence.claim or sentence.text, *(part.claim for part in sentence.refined_claims)]
