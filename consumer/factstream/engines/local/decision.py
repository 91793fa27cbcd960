"""The fitted models that turn readings into probabilities, and which readers they belong to."""

import hashlib
import logging
import math
from itertools import compress
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, RootModel, ValidationError

from factstream.engines.local.readings import Reading
from factstream.runtime.errors import FactstreamError
from factstream.verify.faults import blamed
from factstream.verify.steps import Fault

logger = logging.getLogger(__name__)

WEIGHTS = Path(__file__).with_name("decision.json")
GENERIC_WEIGHTS = Path(__file__).with_name("decision-generic.json")
_LIKELY_AT_FAULT, _NEAR_THE_LIKELIEST = 0.4, 0.75
_AT_FAULT_THOUGH_SUPPORTED = 0.6


class Factor(BaseModel):
    """A logistic regression on named features, and perhaps on the NLI model's state."""

    bias: float
    weights: dict[str, float]
    state: list[float] = []

    def __call__(self, reading: Reading) -> float:
        total = self.bias + sum(self.weights.get(n, 0) * v for n, v in reading.features.items())
        if self.state and reading.state.size:
            total += float(np.dot(self.state, reading.state))
        return (1 + math.tanh(total / 2)) / 2


class Head(RootModel[list[Factor]]):
    """The probability that all its factors hold, so that none can make up for another."""

    def __call__(self, reading: Reading) -> float:
        return math.prod(factor(reading) for factor in self.root)


class Decision(BaseModel):
    version: Literal[1] = 1
    models: tuple[str, str] | None
    """The NLI model and the reranker whose scores it was fitted to, if it depends on them."""
    worth_searching: Head = Head([])
    """That the index may address a claim, from a glance at it. With no factors, any claim is."""
    worth_reading: Head = Head([])
    """The same, from the best passage."""
    refuted: Head
    supported: Head
    asserted: Head
    promising: Head
    """That a text is about a fact-check, from the search alone."""
    matches: Head
    repeats: Head
    """That a text asserts a checked claim."""
    denies: Head
    grounded: Head
    """That a message's own context supports a statement."""
    contradicted: Head
    answered: Head
    """That it says what a refusal says it does not."""
    probe: list[float] = []
    """The direction in which a token's state tells that the premise does not bear it out."""
    at_fault: Head
    """That a word is among those that make a statement false or ungrounded."""

    def faults(self, reading: Reading, *, is_supported: bool = False) -> tuple[Fault, ...]:
        """Return the words that are likely at fault. Unless it is supported, there are some."""
        if reading.words is None:
            return ()
        chances = [self.at_fault(Reading((), own)) for own in reading.words.features()]
        least = min(_LIKELY_AT_FAULT, _NEAR_THE_LIKELIEST * max(chances, default=0))
        least = _AT_FAULT_THOUGH_SUPPORTED if is_supported else least
        chosen = compress(reading.words.tokens, (chance >= least for chance in chances))
        return blamed(reading.words.hypothesis, chosen)

    @property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]
        return f"{'fitted' if self.models else 'generic'}-{digest}"


def load_decision(file: Path | None, nli_model: str, reranker_model: str) -> Decision:
    """Raises FactstreamError."""
    try:
        decision = Decision.model_validate_json((file or WEIGHTS).read_bytes())
    except (OSError, ValidationError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not a file of weights"
        raise FactstreamError(f"cannot use '{file}' as the decision_weights: {cause}") from error
    if decision.models in (None, (nli_model, reranker_model)):
        return decision
    if file:
        raise FactstreamError(
            f"the decision_weights '{file}' were fitted to {' and '.join(decision.models or ())}, "
            f"not to {nli_model} and {reranker_model}"
        )
    logger.warning(
        "The shipped weights were not fitted to %s and %s, so generic ones decide, and confidences "
        "are rough. 'make fit' fits weights for --decision-weights.",
        nli_model,
        reranker_model,
    )
    return Decision.model_validate_json(GENERIC_WEIGHTS.read_bytes())
