"""The steps of M2C+ that need a model. Each returns one output for each input, in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from factstream.evidence.protocols import Reranker
from factstream.language.spans import Span
from factstream.runtime.errors import FactstreamError
from factstream.verify.premises import Voice


@dataclass(frozen=True)
class MaskedClaim:
    """The corrector's input in the paper: a claim, its masks, and a retriever's passages."""

    claim: str
    masks: tuple[Span, ...]
    passages: tuple[str, ...]
    at_fault: tuple[Span, ...] = ()
    """The words that the verdict blames."""


@dataclass(frozen=True)
class Candidate:
    text: str
    plausibility: float = 0
    """In log-odds, how likely this is the fix that a person would write. 0 if not known."""
    is_last_resort: bool = False
    """It is read only if no other passes."""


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
    @property
    def reads_together(self) -> bool:
        """Tell whether it is given a retriever's passages all at once, or else one by one."""

    async def fill(self, masked: MaskedClaim) -> list[Candidate]:
        """Return the rewritten claims that are worth scoring. Raises FillingFailed."""


class EntailmentScorer(Protocol):
    async def entailment(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Return the probability that each evidence text entails its candidate."""


class ContradictionJudge(Protocol):
    async def contradiction(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Return the probability that the first text of each pair contradicts the second."""


class GrammarJudge(Protocol):
    async def fluency_loss(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Return how much less likely, in nats, each claim's wording becomes in its candidate."""


class VoiceJudge(Voice, Protocol):
    async def opinionated(self, sentences: Sequence[str]) -> list[bool]:
        """Tell which sentences show what their writer thinks of the fact that they state."""


@dataclass(frozen=True)
class CorrectSteps:
    selector: PhraseSelector
    reranker: Reranker
    filler: Filler
    scorer: EntailmentScorer
    opposition: ContradictionJudge
    grammar: GrammarJudge
    voice: VoiceJudge
