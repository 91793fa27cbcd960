"""ElementCheck's Algorithm 1: verify a simple sentence whole, and a complex one by its elements."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from factstream.evidence.protocols import Evidence, Hit
from factstream.verify.graph import choose_route, group_subgraphs
from factstream.verify.settings import VerifySettings
from factstream.verify.steps import Claim, Finding, Inquiry, VerifySteps
from factstream_schemas import Element, Label, RefinedClaim, Route

_CLAIMS_AT_ONCE = 16
_AMBIGUOUS = Finding(Label.NOT_ENOUGH_INFO, "ambiguous_reference")


@dataclass(frozen=True)
class Outcome:
    """A finding, and how it was reached."""

    finding: Finding
    claim: str | None = None
    route: Route | None = None
    elements: list[Element] = field(default_factory=list)
    refined_claims: list[RefinedClaim] = field(default_factory=list)


@dataclass(frozen=True)
class ElementCheck:
    """Verifies one message's claims."""

    steps: VerifySteps
    settings: VerifySettings
    evidence: Evidence
    made_at: datetime

    async def check_all(self, claims: Sequence[Claim]) -> list[Outcome]:
        """A few at a time, so that a long answer cannot keep the models from short posts."""
        outcomes: list[Outcome] = []
        for start in range(0, len(claims), _CLAIMS_AT_ONCE):
            group = claims[start : start + _CLAIMS_AT_ONCE]
            outcomes += await asyncio.gather(*map(self._check, group))
        return outcomes

    async def _check(self, claim: Claim) -> Outcome:
        """Verify the claim. A refutation stands only if the sentence has no true reading."""
        outcome = await self.verify(claim.text)
        if outcome.finding.label is not Label.REFUTED:
            return outcome
        for alternative in claim.alternatives:
            other = await self.verify(alternative)
            if other.finding.label is Label.SUPPORTED:
                return replace(outcome, finding=_AMBIGUOUS)
        return replace(outcome, finding=_AMBIGUOUS) if claim.ambiguous else outcome

    async def verify(self, claim: str) -> Outcome:
        [elements] = await self.steps.extractor.extract([claim])
        hits = await self._retrieve(claim)
        if self._route(elements) == "direct":
            [finding] = await self._verify([(claim, hits)])
            return Outcome(finding, claim, "direct", elements)

        hypotheses = list(dict.fromkeys(element.hypothesis for element in elements))
        findings = await self._verify([(hypothesis, hits) for hypothesis in hypotheses])
        labels = {h: finding.label for h, finding in zip(hypotheses, findings, strict=True)}
        elements = [e.model_copy(update={"label": labels[e.hypothesis]}) for e in elements]
        undecided = [element for element in elements if element.label is Label.NOT_ENOUGH_INFO]
        if Label.REFUTED in labels.values() or not undecided:
            return Outcome(_conjunction(findings), claim, "element", elements)

        subgraphs = [(claim, subgraph) for subgraph in group_subgraphs(undecided)]
        refined = list(dict.fromkeys(await self.steps.refiner.refine(subgraphs)))
        new_hits = await asyncio.gather(*map(self._retrieve, refined))
        new_findings = await self._verify(list(zip(refined, new_hits, strict=True)))
        decided = [finding for finding in findings if finding.label is not Label.NOT_ENOUGH_INFO]
        refined_claims = [
            RefinedClaim(claim=text, label=finding.label)
            for text, finding in zip(refined, new_findings, strict=True)
        ]
        finding = _conjunction(decided + new_findings)
        return Outcome(finding, claim, "element", elements, refined_claims)

    def _route(self, elements: Sequence[Element]) -> Route:
        if self.settings.routing == "graph" or not elements:
            return choose_route(elements, self.settings.max_diameter)
        return self.settings.routing

    async def _retrieve(self, claim: str) -> list[Hit]:
        return await self.evidence.search(claim, self.settings.search_depth)

    async def _verify(self, statements: Sequence[tuple[str, list[Hit]]]) -> list[Finding]:
        threshold = self.settings.min_refutation_confidence
        return await self.steps.verifier.verify(
            [Inquiry(statement, hits, self.made_at, threshold) for statement, hits in statements]
        )


def _conjunction(findings: Sequence[Finding]) -> Finding:
    """One refuted part refutes the sentence; support needs every part."""
    label = min((finding.label for finding in findings), key=list(Label).index)
    deciding = [finding for finding in findings if finding.label is label]
    citations = {c.model_dump_json(): c for finding in deciding for c in finding.citations}
    known = [finding.confidence for finding in deciding if finding.confidence is not None]
    combine = max if label is Label.REFUTED else math.prod
    confidence = round(combine(known), 3) if known else None
    # A reason that comes with passages, such as a conflict, says more than "no evidence".
    reason = max(deciding, key=lambda finding: bool(finding.citations)).reason
    return Finding(label, reason, confidence, tuple(citations.values()))
