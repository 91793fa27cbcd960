"""Puts the web beside a message's other evidence, and says where a result lacks it."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from factstream.evidence.protocols import Evidence, Hit
from factstream.evidence.retrievers import fuse
from factstream.evidence.web.gaps import Gap
from factstream.evidence.web.lookup import Lookup
from factstream.evidence.web.snippets import is_fragment
from factstream.runtime.tasks import concurrently
from factstream.verify.elementcheck import ElementCheck, Outcome
from factstream.verify.staleness import is_stale
from factstream.verify.steps import Claim, Finding
from factstream_schemas import Citation, Label, SentenceCorrection, SentenceVerdict

# How far behind a page with no date may be: too far for a toll, or for who holds an office.
_AGE_OF_REFERENCE, _AGE_OF_OTHER_PAGE = timedelta(days=2), timedelta(days=730)
# The withheld corrections that more evidence might have let through.
_FOR_WANT_OF_EVIDENCE = ("no_candidate", "not_supported")
_CONFLICT = "conflicting_evidence"


class WebEvidence:
    """`beside` makes evidence of the message's other sources and the web passages it is given."""

    def __init__(
        self,
        lookup: Lookup,
        beside: Callable[[list[Hit]], Evidence],
        *,
        with_fragments: bool = False,
    ) -> None:
        self._with_fragments = with_fragments
        self._lookup = lookup
        self._beside = beside
        self._others = beside([])
        self.provenance = lookup.provenance

    async def check_all(self, check: ElementCheck, claims: Sequence[Claim]) -> list[Outcome]:
        """Verify on whole sentences, and again with the cut ones where those could matter."""
        outcomes = dict(zip(claims, await check.check_all(claims), strict=True))
        doubted = [claim for claim in claims if self._fragments_matter(claim, outcomes[claim])]
        fuller = WebEvidence(self._lookup, self._beside, with_fragments=True)
        second_looks = await replace(check, evidence=fuller).check_all(doubted)
        for claim, second in zip(doubted, second_looks, strict=True):
            outcomes[claim] = self._reconciled(outcomes[claim], second)
        return [self._qualified(claim, outcomes[claim], check.made_at) for claim in claims]

    async def search(self, query: str, k: int) -> list[Hit]:
        """The web's passages come on top of the k, so that they push out none of the index's."""
        both: list[Awaitable[list[Hit]]] = [
            self._others.search(query, k),
            self._lookup.passages(query),
        ]
        others, web = await concurrently(both)
        return fuse([others, web, self._lookup.fragments(query) if self._with_fragments else []])

    @property
    def voters(self) -> Sequence[str]:
        return self._others.voters

    async def rankings(
        self, query: str, k: int, voters: Sequence[str] = ()
    ) -> dict[str, list[Hit]]:
        return await (await self._found_for([query])).rankings(query, k, voters)

    async def behind(self, sentences: Iterable[SentenceVerdict]) -> Evidence:
        """Return the passages that these verdicts saw, which the cache still has.

        A correction works from them alone, so it costs no search.
        """
        return await self._found_for(claim for s in sentences for claim in _searched(s))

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

    def _fragments_matter(self, claim: Claim, outcome: Outcome) -> bool:
        searched = [claim.text, *(part.claim for part in outcome.refined_claims)]
        fragments = [hit for text in searched for hit in self._lookup.fragments(text)]
        if _is_refuted_by_web(outcome.finding):
            return bool(fragments)
        is_open = outcome.finding.reason == "no_evidence"
        return is_open and any(self._lookup.is_reference(hit.url) for hit in fragments)

    def _reconciled(self, first: Outcome, second: Outcome) -> Outcome:
        """A cut sentence can hold back an accusation. Only a reference work's can support."""
        finding = second.finding
        if first.finding.label is Label.REFUTED:
            if finding.label is Label.UNCHECKED or finding.reason == _CONFLICT:
                return second
            if finding.label is Label.SUPPORTED:
                both = (*finding.citations, *first.finding.citations)
                return replace(first, finding=Finding(Label.NOT_ENOUGH_INFO, _CONFLICT, None, both))
            return first
        cut = [c for c in finding.citations if c.origin == "web" and is_fragment(c.quote)]
        trusted = all(self._lookup.is_reference(citation.url) for citation in cut)
        return second if finding.label is Label.SUPPORTED and trusted else first

    def _qualified(self, claim: Claim, outcome: Outcome, made_at: datetime) -> Outcome:
        """Return the outcome, unless it says more than was looked up."""
        finding = outcome.finding
        if finding.label is Label.NOT_ENOUGH_INFO:
            gap = self._lookup.gap([claim.text, *(part.claim for part in outcome.refined_claims)])
            if gap is Gap.SOME_PAGES_UNREADABLE:
                silent = finding.reason == "no_evidence"
                finding = replace(finding, reason=gap.value) if silent else finding
            elif gap:
                finding = Finding(Label.UNCHECKED, gap.value, citations=finding.citations)
        elif _is_refuted_by_web(finding):
            # A refutation stands only if the sentence's other readings were looked up too.
            gap = self._lookup.gap(claim.alternatives)
            if gap and gap is not Gap.SOME_PAGES_UNREADABLE:
                finding = Finding(Label.UNCHECKED, gap.value, citations=finding.citations)
            elif any(self._may_be_outdated(claim.text, c, made_at) for c in finding.citations):
                finding = Finding(
                    Label.NOT_ENOUGH_INFO, "undated_evidence", None, finding.citations
                )
        return replace(outcome, finding=finding)

    def _may_be_outdated(self, claim: str, citation: Citation, made_at: datetime) -> bool:
        if citation.date or citation.origin != "web":
            return False
        age = _AGE_OF_REFERENCE if self._lookup.is_reference(citation.url) else _AGE_OF_OTHER_PAGE
        written = max(made_at.date(), datetime.min.date() + age) - age
        return is_stale(claim, made_at, written.isoformat())


def _is_refuted_by_web(finding: Finding) -> bool:
    return finding.label is Label.REFUTED and any(c.origin == "web" for c in finding.citations)


def _searched(sentence: SentenceVerdict) -> list[str]:
    return [sentence.claim or sentence.text, *(part.claim for part in sentence.refined_claims)]
