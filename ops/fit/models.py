"""The pretrained models. What they said is kept on disk, so only new inputs cost model time."""

import asyncio
import pickle
from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from factstream.checker.settings import CheckerSettings
from factstream.engines.local.models import LocalModels
from factstream.engines.local.nli import NLIModel
from factstream.engines.local.readings import Reader
from factstream.evaluate.corpus import read_documents
from factstream.evidence.build import build_index
from factstream.evidence.protocols import Evidence
from factstream.evidence.sources import ConfiguredStore
from factstream.runtime.metrics import CheckerMetrics
from factstream_schemas import Message
from fit.sets import Case

_Read = TypeVar("_Read")
_CASES_AT_ONCE = 48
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


class CachedModels:
    def __init__(self, settings: CheckerSettings, cache: Path) -> None:
        self.settings = settings
        self.indexes = cache.parent
        self.local = LocalModels(settings, settings, CheckerMetrics())
        self.nli = CachedModel(lambda pairs: self._nli.infer(pairs), cache / "nli.pickle")
        relevance = self.local.retrieval.reranker.relevance
        self.reranker = CachedModel(relevance, cache / "reranker.pickle")

    @cached_property
    def _nli(self) -> NLIModel:
        """It keeps the tokens' whole states, to fit a probe to."""
        model = self.local.nli
        model.probe = np.eye(len(model.probe), dtype=np.float32)
        return model

    @property
    def reader(self) -> Reader:
        return Reader(self.nli, self.reranker, self.local.encoder, self.local.sentence_judge)

    async def index_of(self, corpus: Path) -> Path:
        if not (index := self.indexes / corpus.name).exists():
            documents = read_documents(corpus / "corpus.jsonl")
            await build_index(index, documents, self.local.retrieval.embedder)
        return index

    async def store(self, index: Path) -> ConfiguredStore:
        settings = self.settings.model_copy(update={"index": index})
        return await ConfiguredStore.open(settings, self.local.retrieval, CheckerMetrics())

    async def evidence(self, index: Path) -> Evidence:
        evidence = await (await self.store(index)).evidence_for(Message(text=""), None)
        assert evidence is not None
        return evidence

    async def each(
        self, read: Callable[[Case], Awaitable[_Read]], cases: Sequence[Case]
    ) -> list[_Read]:
        """Read enough cases at once to fill the models' batches."""
        slots = asyncio.Semaphore(_CASES_AT_ONCE)

        async def in_turn(case: Case) -> _Read:
            async with slots:
                return await read(case)

        return await asyncio.gather(*map(in_turn, cases))
