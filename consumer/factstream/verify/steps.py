"""The steps of ElementCheck that need a model.

Each takes inputs of one message, and returns one output for each, in order. Where a model fails on
an input, its output is an `unchecked` Finding. Any step may raise DependencyDown.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple, Protocol

from factstream.evidence.protocols import Evidence, FactCheck, FactCheckHit, Hit
from factstream.language.markup import Sentence
from factstream.language.spans import Span
from factstream.verify.staleness import Volatility
from factstream_schemas import Citation, Element, Label

Role = Literal["statement", "courtesy", "refusal"]


@dataclass(frozen=True)
class Claim:
    """A check-worthy sentence, made self-contained."""

    text: str
    alternatives: tuple[str, ...] = ()
    """Its other readings, where a pronoun could mean something else."""
    unclear: str | None = None
    """Why refuting it would prove nothing, as when the sentence was cut off."""
    unworthy: str | None = None
    """Why it seems not worth checking. That stands unless local evidence decides it."""
    context: "Context | None" = field(default=None, compare=False, repr=False)
    """Present until a model has confirmed that the author asserts the claim."""


@dataclass(frozen=True)
class Context:
    """A sentence among its neighbours, as the author wrote them."""

    before: str
    sentence: str
    after: str
    is_resolved: bool
    """The claim names what the sentence only points at, or joins an answer to its question."""

    @classmethod
    def of(cls, text: str) -> "Context":
        return cls("", text, "", False)

    @property
    def text(self) -> str:
        return "\n".join(filter(None, (self.before, self.sentence, self.after)))


class Fault(NamedTuple):
    """Words of a statement that the evidence contradicts, or does not bear out."""

    statement: str
    span: Span


@dataclass(frozen=True)
class Finding:
    label: Label
    reason: str | None = None
    confidence: float | None = None
    citations: tuple[Citation, ...] = ()
    support: float | None = None
    """The probability that the statement is supported, if the verifier gives one."""
    faults: tuple[Fault, ...] = ()
    """Even a statement that is supported as a whole may have some."""

    @property
    def chance_of_support(self) -> float:
        if self.support is not None:
            return self.support
        return (self.confidence or 1) if self.label is Label.SUPPORTED else 0

    @property
    def is_open(self) -> bool:
        """Tell whether the evidence says nothing either way."""
        return self.reason in ("no_evidence", "inconclusive_evidence")


def distinct_claims(found: Sequence[Claim | Finding]) -> list[Claim]:
    return list(dict.fromkeys(item for item in found if isinstance(item, Claim)))


@dataclass(frozen=True)
class Inquiry:
    """A statement to verify, with the passages retrieved for it."""

    statement: str
    hits: Sequence[Hit]
    made_at: datetime
    min_refutation_confidence: float
    part_of: str | None = None
    """The whole claim, if the statement is one of its elements."""


@dataclass(frozen=True)
class Match:
    hit: FactCheckHit
    score: float
    """The probability that the query is about the checked claim."""


class Stances(NamedTuple):
    """The probabilities that an author asserts a claim, and denies it."""

    asserts: float = 0
    denies: float = 0


class ClaimFinder(Protocol):
    async def find_claims(
        self, sentences: Sequence[Sentence], prompt: str | None
    ) -> list[Claim | Finding]:
        """Return each of a message's sentences as a claim, or the finding that it holds none."""


class SearchTriage(Protocol):
    async def is_worth_searching(self, claim: str, evidence: Evidence) -> bool:
        """Tell, for far less than a search costs, whether any passage may address the claim."""


class StanceJudge(Protocol):
    async def assertion(self, claims: Sequence[Claim]) -> list[float]:
        """Return the probability that each claim is what its author asserts in its context."""


class FactCheckMatcher(Protocol):
    async def match(self, query: str, hits: Sequence[FactCheckHit], least: float) -> list[Match]:
        """Return the hits that score at least this, best first."""

    async def closest(self, check: FactCheck, sentences: Sequence[str]) -> int:
        """Return the place of the sentence that is nearest to the checked claim."""

    async def stances(self, pairs: Sequence[tuple[Context, str]]) -> list[Stances]:
        """Tell what each text's author makes of the checked claim."""


class VolatilityJudge(Protocol):
    async def volatility(self, statements: Sequence[str]) -> list[Volatility]:
        """Tell how fast the matter of each statement changes."""


class ElementExtractor(Protocol):
    async def extract(self, claims: Sequence[str]) -> list[list[Element] | Finding]:
        """Return the entity pairs that each claim links. Their hypotheses cover the claim."""


class ClaimRefiner(Protocol):
    async def refine(
        self, subgraphs: Sequence[tuple[str, Sequence[Element]]]
    ) -> list[str | Finding]:
        """Rewrite each (claim, some of its elements) as a claim about those elements alone."""


class Verifier(Protocol):
    async def verify(self, inquiries: Sequence[Inquiry]) -> list[Finding]:
        """Return supported or refuted with citations, or another label with a reason."""


class RoleJudge(Protocol):
    async def roles(self, sentences: Sequence[str]) -> list[Role]:
        """Tell what each sentence of an LLM's answer is for."""


class ContextVerifier(Verifier, RoleJudge, Protocol):
    """Holds one message's whole context, and so needs no hits."""

    async def answer_despite(self, refusal: str) -> Finding | None:
        """Return a refutation if the context does say what the refusal says it does not."""


@dataclass(frozen=True)
class VerifySteps:
    claim_finder: ClaimFinder
    extractor: ElementExtractor
    refiner: ClaimRefiner
    verifier: Verifier
    stance: StanceJudge | None
    """None if the claim finder has judged that itself."""
    volatility: VolatilityJudge
    matcher: FactCheckMatcher
    triage: SearchTriage | None = None
    context_verifier: ContextVerifier | None = None
    """The verifier, if it is one for this message's own context."""
