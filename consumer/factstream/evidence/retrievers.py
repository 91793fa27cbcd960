"""Ranks passages for a query, by each retriever and by their fusion."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from factstream.evidence.fact_checks import search_fact_checks
from factstream.evidence.protocols import (
    Evidence,
    FactCheckHit,
    FactCheckIndex,
    Glance,
    Hit,
    Reranker,
    Searchable,
    SearchModels,
    Vectors,
)
from factstream.evidence.settings import LUCENE_RETRIEVERS, EvidenceSettings
from factstream.runtime.deadlines import not_counted

# Fusion looks past the top k, where a passage that both retrievers like can still win.
_FUSION_DEPTH = 30
# Far below the customary 60, at which two middling ranks push out either retriever's best hit.
_RANK_OFFSET = 5
_GLANCE_DEPTH, _BACKGROUND_RANK = 3, 8
# Its own, so that an index on a server that hangs holds up no other work.
_THREADS = ThreadPoolExecutor(16, thread_name_prefix="factstream-search")

_Found = TypeVar("_Found")


class LocalEvidence(Evidence):
    """Passages on this machine. `open_sources` is awaited once, by the first search."""

    def __init__(
        self,
        open_sources: Callable[[], Awaitable[Sequence[Searchable]]],
        models: SearchModels,
        settings: EvidenceSettings,
        *,
        version: str | None,
        index_version: str | None,
        fact_checks: FactCheckIndex | None = None,
        context: Sequence[Hit] | None = None,
    ) -> None:
        self._open_sources = open_sources
        self._models = models
        self._settings = settings
        self.version = version
        self._index_version = index_version
        self.context = context
        self._fact_checks = fact_checks
        self.has_fact_checks = fact_checks is not None
        self._sources: Sequence[Searchable] | None = None
        self._opening = asyncio.Lock()

    async def search(self, query: str, k: int) -> list[Hit]:
        depth = max(k, _FUSION_DEPTH)
        both = await asyncio.gather(self._lexical(query, depth), self._dense(query, depth))
        return fuse(both)[:k]

    async def glance(self, query: str) -> Glance | None:
        if self.version is None:  # The other sources were chosen for this very message.
            return None
        [index] = await self._opened()
        [vector] = await self._models.embedder.embed_queries([query])
        return await in_search_thread(_glance, index, query, vector)

    async def fact_checks(self, query: str, k: int) -> list[FactCheckHit]:
        if self._fact_checks is None:
            return []
        [vector] = await self._models.embedder.embed_queries([query])
        return await in_search_thread(search_fact_checks, self._fact_checks, query, vector, k)

    @property
    def provenance(self) -> dict[str, Any]:
        return {"index_version": self._index_version}

    @property
    def voters(self) -> Sequence[str]:
        return sorted(self._settings.retrievers, key=lambda name: name == "colbert")

    async def rankings(
        self, query: str, k: int, voters: Sequence[str] = ()
    ) -> dict[str, list[Hit]]:
        names = voters or self._settings.retrievers
        pool_size = max(k, self._settings.rescore_depth)
        depth = max(pool_size, _FUSION_DEPTH)
        bm25, dense = await asyncio.gather(self._lexical(query, depth), self._dense(query, depth))
        pool = fuse([bm25, dense])[:pool_size]

        async def rank(name: str) -> list[Hit]:
            if name in LUCENE_RETRIEVERS:
                return await self._lexical(query, k, name)
            if name == "colbert":
                return await _rescore(self._models.colbert, query, pool)
            if name == "cross-encoder":
                return await _rescore(self._models.reranker, query, pool)
            return dense if name == "dense" else bm25

        ranked = await asyncio.gather(*map(rank, names))
        return {name: hits[:k] for name, hits in zip(names, ranked, strict=True)}

    async def _lexical(self, query: str, k: int, retriever: str = "bm25") -> list[Hit]:
        rankings = [
            await in_search_thread(source.by_words, query, k, retriever)
            for source in await self._opened()
        ]
        return fuse(rankings)[:k]

    async def _dense(self, query: str, k: int) -> list[Hit]:
        if not (sources := await self._opened()):
            return []
        [vector] = await self._models.embedder.embed_queries([query])
        return fuse([await self._nearest(source, query, vector, k) for source in sources])[:k]

    async def _nearest(self, source: Searchable, query: str, vector: Vectors, k: int) -> list[Hit]:
        nearest = await in_search_thread(source.by_vector, vector, k)
        if nearest is not None:
            return [hit for hit, _ in nearest]
        # A Lucene index holds no vectors, so its best matches are embedded now.
        pool = await in_search_thread(source.by_words, query, k, "bm25")
        if not pool:
            return []
        vectors = await self._models.embedder.embed_passages([hit.titled_text for hit in pool])
        return _best_first(pool, (vectors @ vector).tolist())

    async def _opened(self) -> Sequence[Searchable]:
        async with self._opening:
            if self._sources is None:
                self._sources = await self._open_sources()
            return self._sources


async def in_search_thread(search: Callable[..., _Found], *arguments: object) -> _Found:
    """Make a blocking call to an index. A slow one is not the message's fault."""
    with not_counted():
        return await asyncio.get_running_loop().run_in_executor(_THREADS, search, *arguments)


def _glance(index: Searchable, query: str, vector: Vectors) -> Glance | None:
    if not (nearest := index.by_vector(vector, _BACKGROUND_RANK)):
        return None
    hit, similarity = nearest[0]
    background = max(nearest[-1][1], 0) if len(nearest) == _BACKGROUND_RANK else 0
    return Glance(similarity, background, [hit, *index.by_words(query, _GLANCE_DEPTH, "bm25")])


def fuse(rankings: Iterable[Sequence[Hit]]) -> list[Hit]:
    """Merge rankings whose scores cannot be compared, by reciprocal rank."""
    scores: defaultdict[Hit, float] = defaultdict(float)
    for ranking in rankings:
        for rank, hit in enumerate(dict.fromkeys(ranking), start=1):
            scores[hit] += 1 / (_RANK_OFFSET + rank)
    return _best_first(list(scores), list(scores.values()))


async def _rescore(model: Reranker, query: str, pool: list[Hit]) -> list[Hit]:
    return _best_first(pool, await model.relevance([(query, hit.titled_text) for hit in pool]))


def _best_first(hits: Sequence[Hit], scores: Sequence[float]) -> list[Hit]:
    return [hit for hit, _ in sorted(zip(hits, scores, strict=True), key=lambda pair: -pair[1])]
