"""Searches one version of an index, and follows the index as new ones are published."""

import asyncio
import time
from collections.abc import Collection, Iterator
from functools import lru_cache

from factstream.evidence.index.changes import MAX_IDS, Build, changed_since
from factstream.evidence.index.live import LiveIndex
from factstream.evidence.index.words import terms_of
from factstream.evidence.opensearch.address import IndexAddress
from factstream.evidence.opensearch.client import (
    DEPENDENCY,
    Client,
    Json,
    Misconfigured,
    Rejected,
    no_index,
)
from factstream.evidence.opensearch.manifest import Manifest, read_manifest
from factstream.evidence.opensearch.rows import FACT_CHECKS, PASSAGES, Part, hit_of, key_of, scan
from factstream.evidence.protocols import Hit, IndexSnapshot, SnapshotGone, Vectors
from factstream.evidence.settings import LUCENE_RETRIEVERS, EvidenceSettings
from factstream.evidence.storage import size_of
from factstream.runtime.errors import FactstreamError
from factstream.runtime.metrics import CheckerMetrics

_POLL_SECONDS = 1
# Messages with their own evidence wait for the poll too, and an outage should not stop them.
_POLL_PATIENCE_SECONDS = 2
# OpenSearch refuses a query of over 1,024 clauses, and one for over 10,000 hits.
_MAX_TERMS = 512
_MAX_HITS = 10_000


class Version:
    """An IndexSnapshot. Any of its calls may raise DependencyDown."""

    def __init__(self, client: Client, manifest: Manifest) -> None:
        self._client = client
        self.manifest = manifest
        self.version = manifest.version
        self.summary = size_of(manifest)
        self.fact_checks = _FactChecks(client, manifest) if manifest.fact_checks else None
        self._passages = _Searcher(client, manifest, PASSAGES)
        self._changed_since = lru_cache(16)(lambda version: changed_since(self._builds(), version))

    def by_words(self, query: str, k: int, retriever: str) -> list[Hit]:
        return list(map(hit_of, self._passages.by_words(query, k, ["passage"])))

    def by_vector(self, vector: Vectors, k: int) -> list[tuple[Hit, float]]:
        return self._passages.by_vector(vector, k)

    def passages_of(self, document_id: str) -> list[Hit]:
        query = self.manifest.visible({"term": {"id": document_id}})
        return list(map(hit_of, scan(self._client, query, {"position": "asc"}, ["passage"])))

    def changed_since(self, version: str) -> frozenset[str] | None:
        return frozenset() if version == self.version else self._changed_since(version)

    def _builds(self) -> Iterator[Build]:
        query, room = self.manifest.visible({"exists": {"field": "generation"}}), MAX_IDS
        for row in scan(self._client, query, {"generation": "desc"}, ["build"], page=50):
            build = Build(*row["_source"]["build"])
            if (room := room - len(build.ids)) < 0:
                return
            yield build


class _Searcher:
    def __init__(self, client: Client, manifest: Manifest, part: Part) -> None:
        self._client, self._manifest, self._part = client, manifest, part
        self._visible = manifest.visible()
        self._size = manifest.passages if part is PASSAGES else manifest.fact_checks

    def by_words(self, text: str, k: int, fields: list[str]) -> list[Json]:
        if not (terms := terms_of(text)[:_MAX_TERMS]):
            return []
        match = {"match": {self._part.words: " ".join(terms)}}
        query = {"bool": {"must": match, "filter": self._visible}}
        # With the statistics of all the shards, as if there were one.
        return self._best(query, k, fields, search_type="dfs_query_then_fetch")

    def by_vector(self, vector: Vectors, k: int) -> list[tuple[Hit, float]]:
        breadth = min(100 + 5 * k, _MAX_HITS)  # A graph search for k alone misses some of the best.
        nearest = {"vector": vector, "k": breadth, "filter": self._visible}
        rows = self._best({"knn": {self._part.vector: nearest}}, k, ["passage"])
        return [(hit_of(row), _cosine(row["_score"])) for row in rows]

    def _best(self, query: Json, k: int, fields: list[str], **options: str) -> list[Json]:
        if not self._size:
            return []
        body = {"query": query, "size": min(k, _MAX_HITS), "_source": fields}
        try:
            rows = self._client.search(body, **self._part.routing, **options)["hits"]["hits"]
        except Rejected:
            self._require_same_index()
            raise
        if not rows:
            self._require_same_index()
        return sorted(rows, key=lambda row: (-row["_score"], key_of(row)))

    def _require_same_index(self) -> None:
        """Another index that has taken the name finds nothing, or refuses the query."""
        manifest = read_manifest(self._client)
        if manifest is None or manifest.base != self._manifest.base:
            raise SnapshotGone(DEPENDENCY, f"the index {self._client.address} was replaced.")


def _cosine(score: float) -> float:
    """Lucene's scores cannot be negative, so it maps the inner product."""
    return score - 1 if score >= 1 else 1 - 1 / score


class _FactChecks:
    def __init__(self, client: Client, manifest: Manifest) -> None:
        self._client = client
        self._searcher = _Searcher(client, manifest, FACT_CHECKS)
        self._size = manifest.fact_checks

    def __len__(self) -> int:
        return self._size

    def near(self, query: str, vector: Vectors, k: int) -> list[tuple[Hit, float]]:
        rows = self._searcher.by_words(query, k, ["passage", FACT_CHECKS.vector])
        by_words = {hit_of(row): float(vector @ row["_source"][FACT_CHECKS.vector]) for row in rows}
        return list((by_words | dict(self._searcher.by_vector(vector, k))).items())

    def uses(self, terms: Collection[str]) -> dict[str, int]:
        field = FACT_CHECKS.words
        body = {"doc": {field: " ".join(terms)}, "fields": [field], "term_statistics": True}
        unwanted = {"positions": False, "offsets": False, "field_statistics": False}
        answer = self._client.call("POST", "/_termvectors", body | unwanted, **FACT_CHECKS.routing)
        found = answer["term_vectors"].get(field, {}).get("terms", {})
        return {term: found.get(term, {}).get("doc_freq", 0) for term in terms}


class LiveOpenSearch(LiveIndex):
    def __init__(
        self, address: IndexAddress, settings: EvidenceSettings, metrics: CheckerMetrics | None
    ) -> None:
        if wanted := LUCENE_RETRIEVERS.intersection(settings.retrievers):
            raise FactstreamError(f"the retriever {min(wanted)} needs an index in a folder")
        self._client = Client(address, settings, metrics=metrics)
        self._model = settings.embedding_model
        try:
            super().__init__()
        except Misconfigured as error:
            raise FactstreamError(str(error)) from None
        self._polled_at = time.monotonic()
        self._poll: asyncio.Task[None] | None = None

    async def newest(self) -> IndexSnapshot:
        began = time.monotonic()
        if self._poll is None or self._poll.done():
            if began - self._polled_at < _POLL_SECONDS and not self._last_refusal:
                return self.current
            self._polled_at, self._poll = (
                began,
                asyncio.create_task(asyncio.to_thread(self._refresh)),
            )
        await asyncio.wait([self._poll], timeout=self._polled_at + _POLL_PATIENCE_SECONDS - began)
        return self.current

    def _open(self, held: IndexSnapshot | None) -> IndexSnapshot:
        if (manifest := read_manifest(self._client)) is None:
            raise Misconfigured(no_index(self._client.address))
        manifest.require_model(self._model, self._client)
        published = manifest.base, manifest.generation
        if (
            isinstance(held, Version)
            and (held.manifest.base, held.manifest.generation) == published
        ):
            return held
        return Version(self._client, manifest)
