"""Judges a sentence by itself, with logistic regressions on a sentence encoder."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from factstream.engines.local.embedding import Encoder
from factstream.language.en.casing import in_sentence_case
from factstream.language.en.form import sentence_form
from factstream.verify.staleness import Volatility
from factstream.verify.steps import Role

WEIGHTS = Path(__file__).with_name("sentences.json")


async def sentence_features(encoder: Encoder, sentences: Sequence[str]) -> NDArray[np.float32]:
    def forms() -> list[list[float]]:
        return [list(sentence_form(in_sentence_case(text)).values()) for text in sentences]

    encodings, written = await asyncio.gather(encoder.encode(sentences), asyncio.to_thread(forms))
    return np.hstack([[own.form for own in encodings], written], dtype=np.float32)


class _Judgement(NamedTuple):
    checkworthy: float
    changes: float
    changes_daily: float
    """Given that it changes."""
    reported: float
    courtesy: float
    refusal: float
    opinionated: float


class SentenceJudge:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        heads = orjson.loads(WEIGHTS.read_bytes())
        ordered = [heads[name] for name in _Judgement._fields]
        self._weights = np.array([head["weights"] for head in ordered]).T
        self._biases = np.array([head["bias"] for head in ordered])

    async def worthiness(self, sentences: Sequence[str]) -> list[float]:
        """From 0.5 up, a sentence is worth checking."""
        return [judged.checkworthy for judged in await self._judged(sentences)]

    async def reported(self, sentences: Sequence[str]) -> list[bool]:
        """Tell which only pass on a claim, as "Posts say that ..." and "Claim: ..." do."""
        return [judged.reported > 0.5 for judged in await self._judged(sentences)]

    async def opinionated(self, sentences: Sequence[str]) -> list[bool]:
        """Tell which show their writer's attitude, as "Yes, ..." and "Sadly, ..." do."""
        return [judged.opinionated > 0.5 for judged in await self._judged(sentences)]

    async def roles(self, sentences: Sequence[str]) -> list[Role]:
        return [
            "refusal" if j.refusal > 0.5 else "courtesy" if j.courtesy > 0.5 else "statement"
            for j in await self._judged(sentences)
        ]

    async def volatility(self, statements: Sequence[str]) -> list[Volatility]:
        return [
            Volatility(j.changes * j.changes_daily, j.changes * (1 - j.changes_daily))
            for j in await self._judged(statements)
        ]

    async def _judged(self, sentences: Sequence[str]) -> list[_Judgement]:
        if not sentences:
            return []
        logits = await sentence_features(self._encoder, sentences) @ self._weights + self._biases
        return [_Judgement(*row) for row in (1 / (1 + np.exp(-logits))).tolist()]
