"""ElementCheck's Algorithm 1: verify a sentence whole, and a complex one by its elements too."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice
from typing import NamedTuple, TypeVar

from factstream.evidence.protocols import Evidence, Hit
from factstream.language.en.clauses import closest_clause, split_clauses
from factstream.runtime.tasks import concurrently
from factstream.verify.combination import combined, doubted
from factstream.verify.graph import choose_route, group_subgraphs
from factstream.verify.settings import VerifySettings
from factstream.verify.steps import Claim, Finding, Inquiry, VerifySteps
from factstream_schemas import Element, Label, RefinedClaim, Route

_Input = TypeVar("_Input")
_Output = TypeVar("_Output")

_CLAIMS_AT_ONCE = 16
_LEADING_HITS = 3


@dataclass(frozen=True)
class Outcome:
    """A finding, and how it was reached."""

    finding: Finding
    claim: str | None = None
    route: Route | None = None
    elements: list[Element] = field(default_factory=list)
    refined_claims: list[RefinedClaim] = field(default_factory=list)


class _Answer(NamedTuple):
    inquiry: Inquiry
    finding: Finding


@dataclass
class _Case:
    """A claim on its way through the algorithm."""

    route: Route
    elements: list[Element]
    whole: _Answer
    parts: list[_Answer] = field(default_factory=list)
    """The elements' answers, where an undecided one has given way to a refined claim's."""
    refined_claims: list[RefinedClaim] = field(default_factory=list)

    @property
    def claim(self) -> str:
        return self.whole.inquiry.statement

    @property
    def is_settled(self) -> bool:
        """A fitted model's support is as good as its parts'. An LLM's has no confidence."""
        asked, finding = self.whole
        is_sure = finding.label is Label.SUPPORTED and finding.confidence is not None
        # A search's best passage may bear out one clause so well that another goes unnoticed.
        may_hide_clause = bool(asked.hits) and len(split_clauses(self.claim)) > 1
        return (is_sure and not may_hide_clause) or finding.label is Label.UNCHECKED

    @property
    def undecided(self) -> list[Element]:
        """The elements that could still change the sentence's label."""
        if any(answer.finding.label is Label.REFUTED for answer in (self.whole, *self.parts)):
            return []
        return [element for element in self.elements if element.label is Label.NOT_ENOUGH_INFO]

    def has_news(self, inquiry: Inquiry) -> bool:
        """Tell whether another search led to a passage that the claim's own did not."""
        seen = {(hit.id, hit.text) for hit in self.whole.inquiry.hits}
        return any((hit.id, hit.text) not in seen for hit in inquiry.hits[:_LEADING_HITS])

    def own_words(self, part: Inquiry) -> str:
        """A passage may bear on one clause alone. A context, with no hits, bears on them all."""
        return closest_clause(self.claim, part.statement) if part.hits else self.claim

    def label_elements(self) -> None:
        labels = {part.inquiry.statement: part.finding.label for part in self.parts}
        whole = self.whole.finding.label
        self.elements = [
            element.model_copy(update={"label": labels.get(element.hypothesis, whole)})
            for element in self.elements
        ]

    def outcome(self) -> Outcome:
        parts = {part.inquiry.statement: part.finding for part in self.parts}
        finding = combined(self.claim, self.whole.finding, parts)
        return Outcome(finding, self.claim, self.route, self.elements, self.refined_claims)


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
            outcomes += await self._check(claims[start : start + _CLAIMS_AT_ONCE])
        return outcomes

    async def _check(self, claims: Sequence[Claim]) -> list[Outcome]:
        """Verify the claims. A refutation stands only if the sentence has no true reading."""
        outcomes = await self.verify([claim.text for claim in claims])
        refuted = [n for n, o in enumerate(outcomes) if o.finding.label is Label.REFUTED]
        readings = await _together(self.verify, [claims[n].alternatives for n in refuted])
        for n, others in zip(refuted, readings, strict=True):
            by_label = {other.finding.label: other.finding for other in others}
            if claims[n].unclear or Label.SUPPORTED in by_label:
                reason = claims[n].unclear or "ambiguous_reference"
                support = max((other.finding.chance_of_support for other in others), default=0)
                finding = Finding(Label.NOT_ENOUGH_INFO, reason, support=support)
                outcomes[n] = replace(outcomes[n], finding=finding)
            elif Label.UNCHECKED in by_label:
                outcomes[n] = replace(outcomes[n], finding=by_label[Label.UNCHECKED])
        return outcomes

    async def verify(self, claims: Sequence[str]) -> list[Outcome]:
        """The claims take each step together, so that an LLM can answer for several at once."""
        extracted = dict(zip(claims, await self.steps.extractor.extract(claims), strict=True))
        graphs = {claim: found for claim, found in extracted.items() if isinstance(found, list)}
        [answers] = await self._answers([await concurrently(map(self._inquiry, graphs))])
        cases = {
            claim: _Case(self._route(elements), elements, answer)
            for (claim, elements), answer in zip(graphs.items(), answers, strict=True)
        }
        complex_ = [case for case in cases.values() if case.route == "element"]
        await self._verify_elements([case for case in complex_ if not case.is_settled])
        for case in complex_:
            case.label_elements()
        await self._reverify([case for case in complex_ if case.undecided])
        await self._confirm(
            [case for case in complex_ if case.whole.finding.label is not Label.REFUTED]
        )
        return [
            Outcome(failure, claim)
            if isinstance(failure := extracted[claim], Finding)
            else cases[claim].outcome()
            for claim in claims
        ]

    def _route(self, elements: Sequence[Element]) -> Route:
        if self.settings.routing == "graph" or not elements:
            return choose_route(elements, self.settings.max_diameter)
        return self.settings.routing

    async def _verify_elements(self, cases: Sequence[_Case]) -> None:
        inquiries = [
            [
                replace(case.whole.inquiry, statement=hypothesis, part_of=case.claim)
                for hypothesis in dict.fromkeys(element.hypothesis for element in case.elements)
            ]
            for case in cases
        ]
        for case, answers in zip(cases, await self._answers(inquiries, cases), strict=True):
            case.parts = answers

    async def _reverify(self, cases: Sequence[_Case]) -> None:
        """Rewrite each group of undecided elements as a claim, and verify it on new evidence."""
        subgraphs = [
            [(c.claim, g) for g in group_subgraphs(c.undecided, c.elements)] for c in cases
        ]
        refined = await _together(self.steps.refiner.refine, subgraphs)
        texts = [list(dict.fromkeys(r for r in own if isinstance(r, str))) for own in refined]
        inquiries = await concurrently(concurrently(map(self._inquiry, own)) for own in texts)
        fresh = [list(filter(c.has_news, own)) for c, own in zip(cases, inquiries, strict=True)]
        answered = await self._answers(fresh, cases)
        for case, rewritten, own, answers in zip(cases, refined, texts, answered, strict=True):
            if len(answers) == len(own):
                case.parts = [p for p in case.parts if p.finding.label is not Label.NOT_ENOUGH_INFO]
            case.parts += answers
            case.parts += [
                _Answer(case.whole.inquiry, r) for r in rewritten if isinstance(r, Finding)
            ]
            labels = {inquiry.statement: finding.label for inquiry, finding in answers}
            case.refined_claims = [
                RefinedClaim(claim=text, label=labels.get(text, Label.NOT_ENOUGH_INFO))
                for text in own
                if text != case.claim
            ]

    async def _confirm(self, cases: Sequence[_Case]) -> None:
        """A refuted part counts only if its evidence refutes the author's own words too."""
        refuted = [[p for p in case.parts if p.finding.label is Label.REFUTED] for case in cases]
        inquiries = [
            [replace(asked, statement=case.own_words(asked), part_of=None) for asked, _ in own]
            for case, own in zip(cases, refuted, strict=True)
        ]
        answered = await self._answers(inquiries, cases)
        for case, own, answers in zip(cases, refuted, answered, strict=True):
            for part, (_, finding) in zip(own, answers, strict=True):
                if finding.label is Label.REFUTED:
                    continue
                instead = finding if finding.label is Label.UNCHECKED else doubted(part.finding)
                case.parts[case.parts.index(part)] = part._replace(finding=instead)

    async def _answers(
        self, inquiries: Sequence[Sequence[Inquiry]], cases: Sequence[_Case] = ()
    ) -> list[list[_Answer]]:
        """Verify all in one step, but not what these cases asked before of the same passages."""

        def key(inquiry: Inquiry) -> object:
            return inquiry.statement.casefold(), frozenset((h.id, h.text) for h in inquiry.hits)

        known = {key(asked): found for c in cases for asked, found in (c.whole, *c.parts)}
        new = {key(i): i for own in inquiries for i in own if key(i) not in known}
        if new:
            known |= zip(new, await self.steps.verifier.verify(list(new.values())), strict=True)
        return [[_Answer(inquiry, known[key(inquiry)]) for inquiry in own] for own in inquiries]

    async def search(self, claim: str, k: int) -> list[Hit]:
        triage = self.steps.triage
        if triage and not await triage.is_worth_searching(claim, self.evidence):
            return []
        return await self.evidence.search(claim, k)

    async def _inquiry(self, claim: str) -> Inquiry:
        hits = await self.search(claim, self.settings.search_depth)
        return Inquiry(claim, hits, self.made_at, self.settings.min_refutation_confidence)


async def _together(
    step: Callable[[list[_Input]], Awaitable[list[_Output]]], groups: Sequence[Sequence[_Input]]
) -> list[list[_Output]]:
    """Run the step once over all the groups' inputs, and return each group's outputs."""
    inputs = [item for group in groups for item in group]
    outputs = iter(await step(inputs) if inputs else ())
    return [list(islice(outputs, len(group))) for group in groups]
