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
from factstream.evidence.opensearch.transactions import WHOLE_FOR_SECONDS
from factstream.evidence.protocols import Hit, IndexSnapshot, SnapshotGone, Vectors
from factstream.evidence.settings import LUCENE_RETRIEVERS, EvidenceSettings
from factstream.evidence.storage import chunks
from factstream.runtime.errors import FactstreamError
from factstream.runtime.metrics import CheckerMetrics

_POLL_SECONDS = 1
# Messages with their own evidence wait for the poll too, and an outage should not stop them.
_POLL_PATIENCE_SECONDS = 2
# OpenSearch refuses a query of over 1,024 clauses, and one for over 10,000 hits.
_MAX_TERMS = 512
_MAX_HITS = 10_000


class _Reader:
    """Searches the rows of one version, or raises SnapshotGone if some may be missing."""

    def __init__(self, client: Client, manifest: Manifest) -> None:
        self._client = client
        self.manifest = manifest
        self._newest_at = time.time()

    def is_newest(self, current: Manifest) -> bool:
        if (current.base, current.generation) != (self.manifest.base, self.manifest.generation):
            return False
        self._newest_at = time.time()
        return True

    def search(self, body: Json, **parameters: str) -> Json:
        try:
            answer = self._client.search(body, **parameters)
        except Rejected:
            self._require_whole()
            raise
        # Another index that has taken the name finds nothing, or refuses the query.
        if not answer["hits"]["hits"] or self._is_old():
            self._require_whole()
        return answer

    def _is_old(self) -> bool:
        return time.time() - self._newest_at > WHOLE_FOR_SECONDS

    def _require_whole(self) -> None:
        current, index = read_manifest(self._client), f"the index {self._client.address}"
        if current is None or current.base != self.manifest.base:
            raise SnapshotGone(DEPENDENCY, f"{index} was replaced.")
        if not self.is_newest(current) and self._is_old():
            raise SnapshotGone(DEPENDENCY, f"{index} no longer keeps {self.manifest.version}.")


class Version:
    """An IndexSnapshot. Any of its calls may raise DependencyDown."""

    def __init__(self, client: Client, manifest: Manifest) -> None:
        self._reader = reader = _Reader(client, manifest)
        self.is_newest = reader.is_newest
        self.manifest = manifest
        self.version = manifest.version
        self.summary = manifest.size
        self.fact_checks = _FactChecks(reader) if manifest.fact_checks else None
        self._passages = _Searcher(reader, PASSAGES)
        self._changed_since = lru_cache(16)(lambda version: changed_since(self._builds(), version))

    def by_words(self, query: str, k: int, retriever: str) -> list[Hit]:
        return list(map(hit_of, self._passages.by_words(query, k, ["passage"])))

    def by_vector(self, vector: Vectors, k: int) -> list[tuple[Hit, float]]:
        return self._passages.by_vector(vector, k)

    def passages_of(self, document_id: str) -> list[Hit]:
        query = self.manifest.visible({"term": {"id": document_id}})
        rows = scan(self._reader.search, query, {"position": "asc"}, ["passage"])
        return list(map(hit_of, rows))

    def changed_since(self, version: str) -> frozenset[str] | None:
        return frozenset() if version == self.version else self._changed_since(version)

    def _builds(self) -> Iterator[Build]:
        query, room = self.manifest.visible({"exists": {"field": "generation"}}), MAX_IDS
        for row in scan(self._reader.search, query, {"generation": "desc"}, ["build"], page=50):
            build = Build(*row["_source"]["build"])
            if (room := room - len(build.ids)) < 0:
                return
            yield build


class _Searcher:
    def __init__(self, reader: _Reader, part: Part) -> None:
        self._reader, self._part, manifest = reader, part, reader.manifest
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
        rows = self._reader.search(body, **self._part.routing, **options)["hits"]["hits"]
        return sorted(rows, key=lambda row: (-row["_score"], key_of(row)))


def _cosine(score: float) -> float:
    """Lucene's scores cannot be negative, so it maps the inner product."""
    return score - 1 if score >= 1 else 1 - 1 / score


class _FactChecks:
    def __init__(self, reader: _Reader) -> None:
        self._reader = reader
        self._searcher = _Searcher(reader, FACT_CHECKS)
        self._size = reader.manifest.fact_checks
        self._uses: dict[str, int] = {}
        """Only of words that they have, which bounds it."""

    def __len__(self) -> int:
        return self._size

    def near(self, query: str, vector: Vectors, k: int) -> list[tuple[Hit, float]]:
        rows = self._searcher.by_words(query, k, ["passage", FACT_CHECKS.vector])
        by_words = {hit_of(row): float(vector @ row["_source"][FACT_CHECKS.vector]) for row in rows}
        return list((by_words | dict(self._searcher.by_vector(vector, k))).items())

    def uses(self, terms: Collection[str]) -> dict[str, int]:
        """Lucene's own statistics would also count removed and unpublished rows."""
        field = FACT_CHECKS.words
        for new in chunks((term for term in terms if term not in self._uses), _MAX_TERMS):
            body = {
                "query": self._reader.manifest.visible({"terms": {field: new}}),
                "aggs": {"uses": {"filters": {"filters": [{"term": {field: t}} for t in new]}}},
                "size": 1,
                "_source": False,
            }
            found = self._reader.search(body, **FACT_CHECKS.routing)["aggregations"]["uses"]
            counts = zip(new, (bucket["doc_count"] for bucket in found["buckets"]), strict=True)
            self._uses.update({term: count for term, count in counts if count})
        return {term: self._uses.get(term, 0) for term in terms}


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
        if isinstance(held, Version) and held.is_newest(manifest):
            return held
        return Version(self._client, manifest)
