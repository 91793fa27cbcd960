"""Keeps what the models said on disk, so that only new inputs cost model time."""

import pickle
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

Pairs = Sequence[tuple[str, str]]


class CachedModel:
    """Stands in for the NLI model or the reranker. The file is this program's own."""

    def __init__(self, model: Callable[[Pairs], Awaitable[Sequence[Any]]], file: Path) -> None:
        self._model = model
        self._file = file
        self._outputs: dict[tuple[str, str], Any] = {}
        file.touch()
        with file.open("rb") as batches:
            while batches.peek(1):
                self._outputs |= pickle.load(batches)

    async def __call__(self, pairs: Pairs) -> list[Any]:
        if new := list(dict.fromkeys(pair for pair in pairs if pair not in self._outputs)):
            outputs = dict(zip(new, await self._model(new), strict=True))
            self._outputs |= outputs
            with self._file.open("ab") as batches:
                batches.write(pickle.dumps(outputs))
        return [self._outputs[pair] for pair in pairs]

    infer = relevance = __call__
