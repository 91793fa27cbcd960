"""The steps of M2C+ that need a model. Each returns one output for each input, in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from factstream.evidence.protocols import Reranker
from factstream.language.spans import Span
from factstream.runtime.errors import FactstreamError


@dataclass(frozen=True)
class Blank:
    """A claim with one span masked, and the evidence to fill it from."""

    claim: str
    mask: Span
    evidence: str
    options: tuple[str, ...]
    """The evidence's phrases of the masked span's kind. A filler may go beyond them."""


class FillingFailed(FactstreamError):
    def __init__(self, reason: str | None) -> None:
        super().__init__(f"the model could not fill the claim's masks ({reason})")
        self.reason = reason


class PhraseSelector(Protocol):
    async def select(
        self, claim: str, phrases: Sequence[str], count: int, relevance: float
    ) -> list[str]:
        """Choose phrases by maximal marginal relevance, where `relevance` is the paper's α."""


class Filler(Protocol):
    async def fill(self, blanks: Sequence[Blank]) -> list[list[str]]:
        """Return a few ways to fill each blank, best first. Raises FillingFailed."""


class EntailmentScorer(Protocol):
    async def entailment(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Return the probability that each evidence text entails its candidate."""


class ContradictionJudge(Protocol):
    async def contradiction(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Return the probability that each candidate contradicts its claim."""


class GrammarJudge(Protocol):
    async def fluency_loss(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Return how much less likely, in nats, each claim's wording becomes in its candidate."""


@dataclass(frozen=True)
class CorrectSteps:
    selector: PhraseSelector
    reranker: Reranker
    filler: Filler
    scorer: EntailmentScorer
    opposition: ContradictionJudge
    grammar: GrammarJudge
