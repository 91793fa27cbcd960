"""Builds an index in OpenSearch. A long build publishes as it goes, so a rerun resumes it."""

import asyncio
import logging
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from factstream.evidence.opensearch.address import IndexAddress
from factstream.evidence.opensearch.client import Client, Json
from factstream.evidence.opensearch.feeds import SUFFIX, StateIndex
from factstream.evidence.opensearch.manifest import Manifest, read_manifest
from factstream.evidence.opensearch.rows import IS_FIRST, entries, origin_of, origin_term, scan
from factstream.evidence.opensearch.transactions import Transaction, clean_up
from factstream.evidence.protocols import Vectors
from factstream.evidence.settings import IndexSettings
from factstream.evidence.storage import Change, Draft, Origin, Stored, chunks
from factstream.runtime.errors import FactstreamError

logger = logging.getLogger(__name__)

_PASSAGES_TO_PUBLISH = 1000
_PAGE = 1000


class OpenSearchStorage:
    def __init__(self, address: IndexAddress, settings: IndexSettings) -> None:
        self._address, self._settings = address, settings
        self._client = Client(address, settings)

    def feed_states(self) -> StateIndex:
        address = replace(self._address, name=self._address.name + SUFFIX)
        return StateIndex(Client(address, self._settings))

    def totals(self) -> Manifest | None:
        return read_manifest(self._client)

    def require_buildable(self, embedding_model: str) -> None:
        self._current(embedding_model)

    def holding(self, ids: Collection[str]) -> set[str]:
        if (manifest := self.totals()) is None:
            return set()
        return {id_ for some in chunks(ids, _PAGE) for id_ in entries(self._client, manifest, some)}

    @asynccontextmanager
    async def draft(self, embedding_model: str) -> AsyncIterator[Draft]:
        manifest = await asyncio.to_thread(self._current, embedding_model)
        build = asyncio.current_task()
        client = Client(
            self._address, self._settings, patient_while=lambda: not (build and build.cancelling())
        )
        draft = _Draft(client, embedding_model, manifest)
        try:
            yield draft
        except BaseException:
            if draft.published:
                logger.warning(
                    "%s changes were published before the build stopped. Run it again to go on.",
                    f"{draft.published:,}",
                )
            raise

    def _current(self, embedding_model: str) -> Manifest | None:
        if manifest := self.totals():
            manifest.require_model(embedding_model, self._client)
        return manifest


class _Draft:
    def __init__(self, client: Client, embedding_model: str, manifest: Manifest | None) -> None:
        self._client, self._model = client, embedding_model
        # What other builds add meanwhile is not this one's to prune.
        self._at_start = self._newest = manifest
        self.is_new = manifest is None
        self._waiting: list[tuple[Change, Vectors]] = []
        self.published = 0

    def stored(self, ids: Collection[str]) -> dict[str, Stored]:
        found = entries(self._client, self._newest, ids) if self._newest else {}
        return {document_id: entry.stored for document_id, entry in found.items()}

    def origins(self, names: Collection[str] | None) -> Iterator[Origin]:
        if self._at_start is None or (names is not None and not names):
            return
        distinct: Json = {"size": _PAGE, "sources": [{"origin": {"terms": {"field": "origin"}}}]}
        body = {
            "query": self._at_start.visible(),
            "size": 0,
            "aggs": {"all": {"composite": distinct}},
        }
        while (page := self._client.search(body)["aggregations"]["all"])["buckets"]:
            yield from filter(
                None, (origin_of(found["key"]["origin"]) for found in page["buckets"])
            )
            distinct["after"] = page["after_key"]

    def ids(self, origins: Collection[Origin] | None) -> Iterator[tuple[str, Origin | None]]:
        if self._at_start is None:
            return
        pages = chunks(map(origin_term, origins or ()), _PAGE)
        for wanted in [IS_FIRST] if origins is None else ({"terms": {"origin": p}} for p in pages):
            query = self._at_start.visible(wanted)
            for row in scan(self._client.search, query, {"id": "asc"}, ["id", "origin"]):
                yield row["_source"]["id"], origin_of(row["_source"]["origin"])

    def write(self, changes: Sequence[Change], vectors: Vectors) -> None:
        for change in changes:
            self._waiting.append((change, vectors[: len(change.rows)]))
            vectors = vectors[len(change.rows) :]
        if sum(len(change.rows) or 1 for change, _ in self._waiting) > _PASSAGES_TO_PUBLISH:
            self._publish_waiting()

    def publish(self) -> Manifest:
        if self._waiting:
            self._publish_waiting()
        assert self._newest, "a build of a new index has at least one document"
        try:
            clean_up(self._client)
        except FactstreamError as error:
            logger.warning(
                "What was removed earlier is left for the next build to delete: %s", error
            )
        return self._newest

    def close(self) -> None:
        """Nothing is held: what was not published counts for nothing."""

    def _publish_waiting(self) -> None:
        self._newest = Transaction(self._client, self._model, self._waiting).run()
        self.published += len(self._waiting)
        self._waiting = []
