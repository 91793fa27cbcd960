"""Verifies statements against a message's own context, with heads fitted to that job."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from factstream.engines.local.context_readings import ContextReader, ContextReading
from factstream.engines.local.decision import Decision
from factstream.verify.steps import Finding, Inquiry, Role, RoleJudge
from factstream_schemas import Label

_MIN_SUPPORT = 0.55
_MIN_ANSWERED = 0.8
_MIN_OBJECTION = 0.25
_MIN_SIMILARITY_TO_CITE = 0.3


@dataclass(frozen=True)
class GroundingVerifier:
    reader: ContextReader
    decision: Decision
    judge: RoleJudge

    async def roles(self, sentences: Sequence[str]) -> list[Role]:
        return await self.judge.roles(sentences)

    async def verify(self, inquiries: Sequence[Inquiry]) -> list[Finding]:
        return await asyncio.gather(*map(self._verify, inquiries))

    async def answer_despite(self, refusal: str) -> Finding | None:
        read = await self.reader.read_refusal(refusal)
        if read is None or (answered := self.decision.answered(read.reading)) < _MIN_ANSWERED:
            return None
        return Finding(
            Label.REFUTED, "answer_in_context", round(answered, 3), read.citations, 1 - answered
        )

    async def _verify(self, inquiry: Inquiry) -> Finding:
        """The user's words may settle which case applies, but never outweigh the documents."""
        finding = self._weigh(await self.reader.read(inquiry.statement), inquiry)
        if finding.label is Label.SUPPORTED:
            return finding
        is_open = finding.label is not Label.REFUTED
        read = await self.reader.read_with_prompt(inquiry.statement, echoes=is_open)
        fuller = self._weigh(read, inquiry)
        return fuller if fuller.label is Label.SUPPORTED else finding

    def _weigh(self, read: ContextReading | None, inquiry: Inquiry) -> Finding:
        if read is None:
            return Finding(Label.NOT_ENOUGH_INFO, "no_evidence")
        reading = read.reading
        support = self.decision.grounded(reading)
        # To an NLI model, a limit of 30 days entails one of 60.
        may_refute = reading.can_refute or reading.features["value_gap"]
        objection = self.decision.contradicted(reading) if may_refute else 0
        finding = Finding(Label.NOT_ENOUGH_INFO, None, None, read.citations, support)
        is_refuted = objection >= inquiry.min_refutation_confidence
        is_supported = support >= _MIN_SUPPORT and not is_refuted
        finding = replace(finding, faults=self.decision.faults(reading, is_supported=is_supported))
        if is_supported:
            return replace(finding, label=Label.SUPPORTED, confidence=round(support, 3))
        if is_refuted:
            return replace(finding, label=Label.REFUTED, confidence=round(objection, 3))
        if objection >= _MIN_OBJECTION:
            return replace(finding, reason="weak_contradiction")
        if reading.features["cosine"] < _MIN_SIMILARITY_TO_CITE:
            return replace(finding, reason="no_evidence", citations=())
        return replace(finding, reason="inconclusive_evidence")
