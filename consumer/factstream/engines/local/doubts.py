"""How much the NLI model doubts each word of a statement, which its label does not tell."""

from collections.abc import Set
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from factstream.engines.local.nli import Inference
from factstream.language.en.words import Token, stems, tokenize

_NEIGHBOURS = 2
_MOST_DOUBTED, _MOST_DOUBTED_NEW = 4, 3


@dataclass(frozen=True)
class Words:
    """The words of a hypothesis, as read against one premise."""

    hypothesis: str
    tokens: tuple[Token, ...]
    states: NDArray[np.float16]
    is_unread: NDArray[np.bool_]
    """It means something, and the premise lacks it."""
    is_new: NDArray[np.bool_]
    """So does all the evidence that the premise was cut from."""

    @classmethod
    def of(
        cls, hypothesis: str, inference: Inference, premise: str, known: Set[str], start: int = 0
    ) -> Self:
        """Words before `start` are not the author's."""
        tokens = tuple(t for t in tokenize(hypothesis) if t.is_word and t.start >= start)
        starts, ends = inference.offsets.T
        shares = np.array([(starts < t.end) & (ends > t.start) for t in tokens], np.float32)
        shares = shares.reshape(len(tokens), len(starts))
        states = shares @ inference.tokens / shares.sum(1, keepdims=True).clip(1)
        read = stems(premise)
        unread = [stems(token.text) - read if token.is_content else set() for token in tokens]
        is_unread, is_new = [bool(own) for own in unread], [bool(own - known) for own in unread]
        flags = np.array([is_unread, is_new], bool)
        return cls(hypothesis, tokens, states.astype(np.float16), *flags)

    def through(self, probe: NDArray[np.float32]) -> Self:
        return replace(self, states=(self.states @ probe).astype(np.float16))

    @property
    def doubts(self) -> NDArray[np.float32]:
        """They are all 0 for a model with no probe."""
        return np.asarray(self.states.sum(1), np.float32)

    def summary(self) -> dict[str, float]:
        new = np.sort(self.doubts.clip(0) * self.is_new)[-_MOST_DOUBTED_NEW:]
        return {
            "doubt_most": _mean(np.sort(self.doubts)[-_MOST_DOUBTED:]),
            "doubt_mean": _mean(self.doubts),
            "doubt_new": float(new.sum()) / _MOST_DOUBTED_NEW,
        }

    def features(self) -> list[dict[str, float]]:
        doubts, summary = self.doubts, self.summary()

        def of(place: int, token: Token) -> dict[str, float]:
            near = slice(max(place - _NEIGHBOURS, 0), place + _NEIGHBOURS + 1)
            return summary | {
                "doubt": float(doubts[place]),
                "doubt_near": _mean(doubts[near]),
                "unread": bool(self.is_unread[place]),
                "new": bool(self.is_new[place]),
                "new_near": float(self.is_new[near].mean()),
                "content": token.is_content,
                "name": token.is_name,
                "new_name": token.is_name and bool(self.is_new[place]),
                "unread_number": token.tag == "CD" and bool(self.is_unread[place]),
                "negation": token.is_negation,
            }

        return [of(*placed) for placed in enumerate(self.tokens)]


def _mean(values: NDArray[np.float32]) -> float:
    return float(values.mean()) if len(values) else 0
