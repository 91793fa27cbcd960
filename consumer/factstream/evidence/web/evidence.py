"""Puts the web beside a message's other evidence, and says where a result lacks it."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from datetime import datetime, timedelta

from factstream.evidence.protocols import Evidence, Hit
from factstream.evidence.retrievers import fuse
from factstream.evidence.web.gaps import Gap
from factstream.evidence.web.lookup import Lookup
from factstream.tasks import concurrently
from factstream.verify.elementcheck import Outcome
from factstream.verify.staleness import is_stale
from factstream.verify.steps import Claim, Finding
from factstream_schemas import Citation, Label, SentenceCorrection, SentenceVerdict

# How far behind a page with no date may be: too far for a toll, or for who holds an office.
_AGE_OF_REFERENCE, _AGE_OF_OTHER_PAGE = timedelta(days=2), timedelta(days=730)
# The withheld corrections that more evidence might have let through.
_FOR_WANT_OF_EVIDENCE = ("no_candidate", "not_supported")


class WebEvidence:
    """`beside` makes evidence of the message's other sources and the web passages it is given."""

    def __init__(self, lookup: Lookup, beside: Callable[[list[Hit]], Evidence]) -> None:
        self._lookup = lookup
        self._beside = beside
        self._others = beside([])
        self.provenance = lookup.provenance

    async def search(self, query: str, k: int) -> list[Hit]:
        """The web's passages come on top of the k, so that they push out none of the index's."""
        both: list[Awaitable[list[Hit]]] = [
            self._others.search(query, k),
            self._lookup.passages(query),
        ]
        return fuse(await concurrently(both))

    async def rankings(self, query: str, k: int) -> dict[str, list[Hit]]:
        return await (await self._found_for([query])).rankings(query, k)

    async def behind(self, sentences: Iterable[SentenceVerdict]) -> Evidence:
        """Return the passages that these verdicts saw, which the cache still has.

        A correction works from them alone, so it costs no search.
        """
        return await self._found_for(claim for s in sentences for claim in _searched(s))

    def qualified(self, claim: Claim, outcome: Outcome, made_at: datetime) -> Outcome:
        """Return the outcome, unless it says more than was looked up."""
        finding = outcome.finding
        if finding.label is Label.NOT_ENOUGH_INFO:
            gap = self._lookup.gap([claim.text, *(part.claim for part in outcome.refined_claims)])
            if gap is Gap.SOME_PAGES_UNREADABLE:
                silent = finding.reason == "no_evidence"
                finding = replace(finding, reason=gap.value) if silent else finding
            elif gap:
                finding = Finding(Label.UNCHECKED, gap.value, citations=finding.citations)
        elif finding.label is Label.REFUTED and all(c.origin == "web" for c in finding.citations):
            # A refutation stands only if the sentence's other readings were looked up too.
            gap = self._lookup.gap(claim.alternatives)
            if gap and gap is not Gap.SOME_PAGES_UNREADABLE:
                finding = Finding(Label.UNCHECKED, gap.value, citations=finding.citations)
            elif all(self._may_be_outdated(claim.text, c, made_at) for c in finding.citations):
                finding = Finding(
                    Label.NOT_ENOUGH_INFO, "undated_evidence", None, finding.citations
                )
        return replace(outcome, finding=finding)

    def explained(
        self, sentence: SentenceVerdict, correction: SentenceCorrection
    ) -> SentenceCorrection:
        gap = self._lookup.gap(_searched(sentence))
        if gap and correction.reason in _FOR_WANT_OF_EVIDENCE:
            return correction.model_copy(update={"reason": gap.value})
        return correction

    async def _found_for(self, claims: Iterable[str]) -> Evidence:
        found = await concurrently(map(self._lookup.passages, dict.fromkeys(claims)))
        return self._beside(list(dict.fromkeys(hit for hits in found for hit in hits)))

    def _may_be_outdated(self, claim: str, citation: Citation, made_at: datetime) -> bool:
        if citation.date:
            return False
        age = _AGE_OF_REFERENCE if self._lookup.is_reference(citation.url) else _AGE_OF_OTHER_PAGE
        written = max(made_at.date(), datetime.min.date() + age) - age
        return is_stale(claim, made_at, written.isoformat())


def _searched(sentence: SentenceVerdict) -> list[str]:
    return [sentence.claim or sentence.text, *(part.claim for part in sentence.refined_claims)]
