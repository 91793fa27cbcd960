"""Verifies statements: pretrained models read the evidence, and a fitted one weighs it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from factstream.engines.local.context_readings import ContextReader
from factstream.engines.local.decision import Decision
from factstream.engines.local.readings import Reader, Reading, rivals
from factstream.engines.local.triage import FIRST_HITS, Triage
from factstream.evidence.protocols import Hit
from factstream.language.en.quantities import value_gap
from factstream.verify.conversation import Conversation
from factstream.verify.premises import Premise, undecided
from factstream.verify.staleness import STALE, Volatility, age_of
from factstream.verify.steps import Finding, Inquiry, VolatilityJudge
from factstream_schemas import Label
from factstream_schemas.dates import parse_time

_MIN_SUPPORT = 0.55
_MIN_OBJECTION = 0.25
_MIN_CONFLICT = 0.5
_HITS_FOR_PART = 5


@dataclass(frozen=True)
class NLIVerifier:
    reader: Reader
    decision: Decision
    judge: VolatilityJudge
    triage: Triage

    async def verify(self, inquiries: Sequence[Inquiry]) -> list[Finding]:
        return await asyncio.gather(*map(self._with_amounts_checked, inquiries))

    async def _with_amounts_checked(self, inquiry: Inquiry) -> Finding:
        """A looser limit follows from the true one. Only the grounding heads know it is wrong."""
        finding, statement = await self._verify(inquiry), inquiry.statement
        quoted = " ".join(citation.quote for citation in finding.citations)
        if finding.label is not Label.SUPPORTED or not value_gap(quoted, statement):
            return finding
        quotes = [Hit(own.id, own.title, own.quote) for own in finding.citations]
        read = await ContextReader(self.reader, quotes, Conversation(())).read(statement)
        if read and self.decision.grounded(read.reading) < _MIN_SUPPORT:
            return Finding(Label.NOT_ENOUGH_INFO, "weak_contradiction", None, finding.citations)
        return finding

    async def _verify(self, inquiry: Inquiry) -> Finding:
        claim, hits = inquiry.part_of or inquiry.statement, inquiry.hits
        if not await self.triage.is_worth_reading(claim, hits):
            closest = await self.reader.rank(claim, hits[:FIRST_HITS])
            return undecided(closest[0] if closest else None)
        if inquiry.part_of:
            hits = [premise.hit for premise in await self.reader.rank(claim, hits)][:_HITS_FOR_PART]
        ranked = await self.reader.rank(inquiry.statement, hits)
        volatility = Volatility()
        if any(premise.hit.date for premise in ranked):
            [volatility] = await self.judge.volatility([inquiry.statement])
        clock = _Clock(inquiry, volatility)
        ranked = clock.with_latest_read(ranked)
        if inquiry.part_of:
            # Its sentence was read against the rival passages, so it needs them only to accuse.
            finding = await self._decide(ranked[:1], clock)
            if finding.label is not Label.REFUTED:
                return finding
        return await self._decide(ranked, clock)

    async def _decide(self, ranked: list[Premise], clock: "_Clock") -> Finding:
        while readings := await self.reader.read(clock.inquiry.statement, ranked):
            conflict = self._conflict(readings)
            if conflict is None:
                return self._weigh(readings, clock)
            outdated = clock.outdated(*conflict)
            if outdated is None:
                citations = tuple(c for premise in conflict for c in premise.citations())
                return Finding(Label.NOT_ENOUGH_INFO, "conflicting_evidence", None, citations)
            ranked = [premise for premise in ranked if premise.hit.date != outdated.hit.date]
        return undecided(ranked[0] if ranked else None)

    def _support(self, reading: Reading) -> float:
        return self.decision.supported(reading) if reading.can_support else 0

    def _objection(self, reading: Reading) -> float:
        return self.decision.refuted(reading) if reading.can_refute else 0

    def _conflict(self, readings: Sequence[Reading]) -> tuple[Premise, Premise] | None:
        """Return a supporting premise, and a refuting one from another source."""
        singles = [reading for reading in readings if not reading.is_joint]
        supporting = [r for r in singles if self._support(r.alone) >= _MIN_SUPPORT]
        refuting = [r for r in singles if self._objection(r.alone) >= _MIN_CONFLICT]
        pairs = ((a.premises[0], b.premises[0]) for a in supporting for b in refuting)
        return next((pair for pair in pairs if _source(pair[0]) != _source(pair[1])), None)

    def _weigh(self, readings: Sequence[Reading], clock: "_Clock") -> Finding:
        least = clock.inquiry.min_refutation_confidence
        support, backing = max(((self._support(r), r) for r in readings), key=_first)
        objections = [(self._objection(reading), reading) for reading in readings]
        objection, objecting = max(objections, key=_first)
        refutation, refuting = max(((p * clock.currency(r), r) for p, r in objections), key=_first)
        if support >= max(_MIN_SUPPORT, objection):
            if clock.is_too_old_to_support(backing):
                return Finding(Label.NOT_ENOUGH_INFO, "stale_evidence", None, backing.citations())
            finding = Finding(Label.SUPPORTED, None, round(support, 3), backing.citations())
            return replace(finding, faults=self.decision.faults(backing, is_supported=True))
        if refutation >= least:
            # Where only the fuller reading objects, that is the one to show.
            is_mild = refuting.features["contradiction"] < _MIN_CONFLICT
            shown = readings[-1] if is_mild and readings[-1].is_joint else refuting
            finding = Finding(Label.REFUTED, None, round(refutation, 3), shown.citations())
            return replace(finding, faults=self.decision.faults(shown))
        if objection >= _MIN_OBJECTION:
            reason = "stale_evidence" if objection >= least else "weak_contradiction"
            return Finding(Label.NOT_ENOUGH_INFO, reason, None, objecting.citations())
        return undecided(readings[0].premises[0])


@dataclass(frozen=True)
class _Clock:
    """Relates the passages' dates to the time of the claim."""

    inquiry: Inquiry
    volatility: Volatility

    def currency(self, reading: Reading) -> float:
        return self.volatility.currency(self._age(reading.premises[0]) or timedelta())

    def is_too_old_to_support(self, reading: Reading) -> bool:
        """A toll that was reported stands until another is, but not for years."""
        slowly = Volatility(yearly=self.volatility.daily + self.volatility.yearly)
        return slowly.currency(self._age(reading.premises[0]) or timedelta()) <= STALE

    def with_latest_read(self, ranked: list[Premise]) -> list[Premise]:
        """Move the last report up, so that older ones in the claim's words cannot crowd it out."""
        dated = [p for p in rivals(ranked) if self._age(p) is not None]
        if not (self.volatility.changes and dated):
            return ranked
        return list(dict.fromkeys([ranked[0], min(dated, key=self._lateness), *ranked]))

    def outdated(self, supporting: Premise, refuting: Premise) -> Premise | None:
        """Return the one that the other has replaced, by the time of the claim."""
        age, supporting_age = self._age(refuting), self._age(supporting)
        if age is None or age == supporting_age:
            return None
        if supporting_age is None:
            return refuting if self.volatility.currency(age) <= STALE else None
        older = max(supporting, refuting, key=self._lateness)
        # On a timeless matter a later source may just be wrong, which must not accuse anyone.
        return older if self.volatility.changes or older is refuting else None

    def _lateness(self, premise: Premise) -> tuple[bool, timedelta]:
        """It is least for the last report before the claim, whose time is known to the hour."""
        age = self._age(premise) or timedelta()
        return age < -timedelta(hours=1), abs(age)

    def _age(self, premise: Premise) -> timedelta | None:
        written = parse_time(premise.hit.date)
        return None if written is None else age_of(written, self.inquiry.made_at)


def _source(premise: Premise) -> tuple[str, str | None]:
    """One page's sentences qualify each other, where two pages would disagree."""
    hit = premise.hit
    return hit.url or hit.title or hit.id, hit.date


def _first(pair: tuple[float, Reading]) -> float:
    return pair[0]
