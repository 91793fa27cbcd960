"""The steps of ElementCheck that need a model.

Each takes inputs of one message, and returns one output for each, in order. Where a model fails on
an input, its output is an `unchecked` Finding. Any step may raise DependencyDown.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from factstream.evidence.protocols import Hit
from factstream.language.markup import Sentence
from factstream.verify.staleness import Volatility
from factstream_schemas import Citation, Element, Label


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

    @property
    def text(self) -> str:
        return "\n".join(filter(None, (self.before, self.sentence, self.after)))


@dataclass(frozen=True)
class Finding:
    label: Label
    reason: str | None = None
    confidence: float | None = None
    citations: tuple[Citation, ...] = ()

    @property
    def is_open(self) -> bool:
        """Tell whether the evidence says nothing either way."""
        return self.reason in ("no_evidence", "inconclusive_evidence")


@dataclass(frozen=True)
class Inquiry:
    """A statement to verify, with the passages retrieved for it."""

    statement: str
    hits: Sequence[Hit]
    made_at: datetime
    min_refutation_confidence: float
    part_of: str | None = None
    """The whole claim, if the statement is one of its elements."""


class ClaimFinder(Protocol):
    async def find_claims(
        self, sentences: Sequence[Sentence], prompt: str | None
    ) -> list[Claim | Finding]:
        """Return each of a message's sentences as a claim, or the finding that it holds none."""


class StanceJudge(Protocol):
    async def assertion(self, claims: Sequence[Claim]) -> list[float]:
        """Return the probability that each claim is what its author asserts in its context."""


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


@dataclass(frozen=True)
class VerifySteps:
    claim_finder: ClaimFinder
    extractor: ElementExtractor
    refiner: ClaimRefiner
    verifier: Verifier
    stance: StanceJudge | None
    """None if the claim finder has judged that itself."""
    volatility: VolatilityJudge
