"""Matches a message to published fact-checks. A match is context: only an assertion is refuted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from factstream.evidence.protocols import FactCheck
from factstream.evidence.ratings import Truth, truth_of
from factstream.language.markup import Sentence, topic_wording
from factstream.runtime.tasks import concurrently
from factstream.verify.assertion import MAX_POST_CHARACTERS
from factstream.verify.elementcheck import ElementCheck, Outcome
from factstream.verify.rated_claims import refutation_by
from factstream.verify.screening import NEIGHBOURS
from factstream.verify.steps import Claim, Context, Finding, Inquiry, Match, Stances
from factstream_schemas import FactCheckMatch, Label, Stance

SEARCH_DEPTH = 12
_MOST_LISTED = 5
# A weaker match is not worth the large model's time.
LEAST_TO_READ, _LEAST_SHARE_OF_BEST = 0.25, 0.5
_LIKELY = 0.5
_CONFLICT = "conflicting_evidence"
_DOUBTS = (_CONFLICT, "quoted_to_reject", "ambiguous_reference")


@dataclass(frozen=True)
class _Matched:
    match: Match
    context: Context | None
    """The part of the message that is about it. None if that is not in English."""
    places: tuple[int, ...]
    stances: Stances = field(default_factory=Stances)

    @property
    def score(self) -> float:
        """Whoever asserts a claim is writing about it."""
        return max(self.match.score, self.stances.asserts * (self.stance == "asserts"))

    @property
    def stance(self) -> Stance:
        if self.stances.asserts >= _LIKELY:
            return "asserts"
        return "denies" if self.stances.denies >= _LIKELY else "related"


@dataclass(frozen=True)
class FactChecking:
    """One message's sentences, and what each was found to be."""

    check: ElementCheck
    ratings: Mapping[str, Truth]
    sentences: Sequence[Sentence]
    found: Sequence[Claim | Finding]

    async def apply(self, outcomes: list[Outcome]) -> tuple[list[Outcome], list[FactCheckMatch]]:
        """Return the outcomes as the fact-checks leave them, and the matches to list."""
        matched = await self._matches()
        asserted: dict[int, list[_Matched]] = {}
        for item in matched:
            if item.stance == "asserts":
                asserted.setdefault(await self._place(item), []).append(item)
        outcomes = list(outcomes)
        for place, items in asserted.items():
            if isinstance(claim := self.found[place], Claim):
                outcomes[place] = await self._decide(claim, outcomes[place], items)
        listed = [
            item
            for rank, item in enumerate(sorted(matched, key=lambda item: -item.score))
            if item.stance == "asserts"
            or (rank < _MOST_LISTED and item.score >= self.check.settings.min_match_score)
        ]
        return outcomes, list(map(_record, listed))

    async def _matches(self) -> list[_Matched]:
        least = min(LEAST_TO_READ, self.check.settings.min_match_score)

        async def search(query: str) -> list[Match]:
            hits = await self.check.evidence.fact_checks(query, SEARCH_DEPTH)
            return await self.check.steps.matcher.match(query, hits, least)

        parts = self._parts()
        best: dict[FactCheck, _Matched] = {}
        to_read: dict[FactCheck, dict[Context, _Matched]] = {}
        for (context, places), matches in zip(
            parts.values(), await concurrently(map(search, parts)), strict=True
        ):
            for match in matches:
                item, check = _Matched(match, context, places), match.hit.check
                best[check] = max(best.get(check, item), item, key=lambda own: own.score)
                floor = max(LEAST_TO_READ, _LEAST_SHARE_OF_BEST * matches[0].score)
                if context and match.score >= floor:
                    to_read.setdefault(check, {}).setdefault(context, item)
        pairs = [pair for own in to_read.values() for pair in own.items()]
        stances = await self.check.steps.matcher.stances(
            [(c, i.match.hit.check.text) for c, i in pairs]
        )
        for (_, item), read in zip(pairs, stances, strict=True):
            earlier = best[item.match.hit.check]
            if read.asserts >= earlier.stances.asserts:
                match = max(earlier.match, item.match, key=lambda own: own.score)
                best[item.match.hit.check] = replace(item, match=match, stances=read)
        return list(best.values())

    def _parts(self) -> dict[str, tuple[Context | None, tuple[int, ...]]]:
        """Return each query, with the text and the sentences that it stands for."""
        claims = {n: item for n, item in enumerate(self.found) if isinstance(item, Claim)}
        places = tuple(
            n for n, s in enumerate(self.sentences) if s.kind not in ("code", "thinking")
        )
        post = "\n".join(self.sentences[n].written for n in places)
        if len(post) > MAX_POST_CHARACTERS:
            own = set(places)
            # The stance is that of a sentence and its neighbours, any of which may carry the claim.
            near = {n: set(range(n - NEIGHBOURS, n + NEIGHBOURS + 1)) for n in claims}
            return {
                claim.text: (claim.context or Context.of(claim.text), tuple(near[n] & own))
                for n, claim in claims.items()
            }
        queries = [topic_wording(post)]
        if len(claims) > 1:
            queries += [claim.text for claim in claims.values() if not claim.unworthy]
        whole = Context.of(post) if claims else None
        parts = dict.fromkeys(filter(None, queries), (whole, places))
        # "Yes." says what its question does.
        answers = {c.text: (Context.of(c.text), (n,)) for n, c in claims.items() if not c.context}
        return parts | answers

    async def _place(self, item: _Matched) -> int:
        """Return the sentence that carries the claim."""
        wordings = [
            found.text if isinstance(found := self.found[n], Claim) else self.sentences[n].plain
            for n in item.places
        ]
        return item.places[await self.check.steps.matcher.closest(item.match.hit.check, wordings)]

    async def _decide(self, claim: Claim, outcome: Outcome, items: Sequence[_Matched]) -> Outcome:
        def rated(truth: Truth) -> list[_Matched]:
            return [i for i in items if truth_of(i.match.hit.check.rating, self.ratings) == truth]

        findings = [outcome.finding]
        if not claim.unclear and outcome.finding.reason not in _DOUBTS:
            findings += await concurrently(
                refutation_by(self.check, i.match.hit.check, i.stances.asserts)
                for i in rated("false")
            )
        findings += await concurrently(self._support(claim, item) for item in rated("true"))
        refuting, supporting = (
            [finding for finding in findings if finding.label is label]
            for label in (Label.REFUTED, Label.SUPPORTED)
        )
        if not (deciding := refuting + supporting):
            return outcome
        citations = tuple(citation for finding in deciding for citation in finding.citations)
        if refuting and supporting:
            finding = Finding(Label.NOT_ENOUGH_INFO, _CONFLICT, None, citations)
        else:
            surest = max(deciding, key=lambda finding: finding.confidence or 0)
            finding = replace(surest, citations=citations)
        if outcome.finding.label is finding.label:
            return replace(outcome, finding=finding)
        return Outcome(finding, claim.text, "direct")

    async def _support(self, claim: Claim, item: _Matched) -> Finding:
        """The sentence may say more than the claim that was rated true."""
        check, least = item.match.hit.check, self.check.settings.min_refutation_confidence
        inquiry = Inquiry(claim.text, [replace(check, title="")], self.check.made_at, least)
        [finding] = await self.check.steps.verifier.verify([inquiry])
        if finding.label is not Label.SUPPORTED:
            return Finding(Label.NOT_ENOUGH_INFO)
        return replace(finding, citations=(check.cite(check.text),))


def _record(item: _Matched) -> FactCheckMatch:
    check = item.match.hit.check
    return FactCheckMatch(
        id=check.id,
        claim=check.text,
        rating=check.rating,
        title=check.title,
        publisher=check.publisher,
        url=check.url,
        date=check.date,
        score=round(item.score, 3),
        stance=item.stance,
    )
