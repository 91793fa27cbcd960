"""The evidence store that the settings describe: an index, the web and a message's own context."""

import asyncio
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from factstream.evidence.context import documents_of, index_context, index_passages
from factstream.evidence.protocols import (
    Evidence,
    EvidenceStore,
    Hit,
    IndexSnapshot,
    Searchable,
    SearchModels,
)
from factstream.evidence.retrievers import LocalEvidence
from factstream.evidence.settings import EvidenceSettings
from factstream.evidence.stores import live_index
from factstream.evidence.web.client import WebClient
from factstream.evidence.web.evidence import WebEvidence
from factstream.evidence.web.lookup import Lookup
from factstream.evidence.web.settings import WebSettings
from factstream.runtime.metrics import CheckerMetrics
from factstream_schemas import Message, Source


@dataclass(frozen=True)
class Snapshot(EvidenceStore):
    """The configured sources, at one version of the index."""

    settings: EvidenceSettings
    models: SearchModels
    web: WebClient | None
    index: IndexSnapshot | None

    async def evidence_for(self, message: Message, source: Source | None) -> Evidence | None:
        if self.web is not None and self._may_send(message, source):
            return WebEvidence(Lookup(self.web, message), partial(self._local, message))
        if message.evidence is None and self.index is None:
            return None
        return self._local(message, [])

    def describe(self) -> str:
        settings, sources = self.settings, []
        if self.index:
            index = f"{settings.index} ({self.index.summary}, version {self.index.version})"
            sources.append(f"the index {index}, {_use_with_context(settings.context_with_index)}")
        if self.web:
            topics = " and ".join(settings.web_topics)
            scope = f", among Kafka topics only for {topics}" if topics else ""
            own = _use_with_context(settings.context_with_web)
            sources.append(f"{self.web.describe()}{scope}, {own}")
        return "; and ".join(sources) or "each message's own evidence only (no index is set)"

    def _may_send(self, message: Message, source: Source | None) -> bool:
        public = message.evidence is None or self.settings.context_with_web
        return public and (source is None or source.topic in self.settings.web_topics)

    def _local(self, message: Message, from_web: list[Hit]) -> Evidence:
        context, embedder = message.evidence, self.models.embedder
        index = self.index if context is None or self.settings.context_with_index else None

        async def open_sources() -> list[Searchable]:
            own = await index_context(context, embedder) if context else None
            web = await index_passages(from_web, embedder)
            return [source for source in (own, index, web) if source is not None]

        index_version = self.index.version if self.index else None
        # Only a result from the index, and nothing else, holds for another message.
        version = index_version if context is None and not from_web else None
        is_alone = context is not None and index is None and not from_web
        return LocalEvidence(
            open_sources,
            self.models,
            self.settings,
            version=version,
            index_version=index_version,
            fact_checks=index.fact_checks if index else None,
            context=documents_of(context or ()) if is_alone else None,
        )


class ConfiguredStore(EvidenceStore):
    """Follows the index as it is rebuilt, and owns the web's clients."""

    def __init__(
        self,
        settings: EvidenceSettings,
        models: SearchModels,
        metrics: CheckerMetrics | None = None,
        webs: dict[tuple[object, ...], WebClient] | None = None,
    ) -> None:
        """Open the index, if one is set. Blocks, and raises FactstreamError.

        `webs` holds a client for each set of web settings, so that variants share its cache.
        """
        self._metrics = metrics or CheckerMetrics()
        self._index = live_index(settings, self._metrics)
        self._webs = {} if webs is None else webs
        key = tuple(getattr(settings, name) for name in WebSettings.model_fields)
        if settings.web_search and key not in self._webs:
            self._webs[key] = WebClient(settings, self._metrics)
        index = self._index.current if self._index else None
        self._current = Snapshot(settings, models, self._webs.get(key), index)

    @classmethod
    async def open(
        cls, settings: EvidenceSettings, models: SearchModels, metrics: CheckerMetrics
    ) -> Self:
        store = await asyncio.to_thread(cls, settings, models, metrics)
        try:
            if store._current.web:
                await store._current.web.check_settings()
        except BaseException:
            await store.close()
            raise
        return store

    async def close(self) -> None:
        """It closes the web clients of those that `reconfigured` returned too."""
        for web in self._webs.values():
            await web.close()

    def reconfigured(self, settings: EvidenceSettings) -> Self:
        return type(self)(settings, self._current.models, self._metrics, self._webs)

    async def snapshot(self) -> Snapshot:
        if self._index and (newest := await self._index.newest()) is not self._current.index:
            self._current = replace(self._current, index=newest)
        return self._current

    async def evidence_for(self, message: Message, source: Source | None) -> Evidence | None:
        return await (await self.snapshot()).evidence_for(message, source)

    def describe(self) -> str:
        return self._current.describe()


class ContextFirst(EvidenceStore):
    """Asks `store` only for the messages that bring no evidence of their own."""

    def __init__(self, for_context: EvidenceStore, store: EvidenceStore) -> None:
        self._for_context = for_context
        self._store = store
        self._current = self

    async def snapshot(self) -> EvidenceStore:
        if (newest := await self._store.snapshot()) is not self._current._store:
            self._current = ContextFirst(self._for_context, newest)
        return self._current

    async def evidence_for(self, message: Message, source: Source | None) -> Evidence | None:
        store = self._store if message.evidence is None else self._for_context
        return await store.evidence_for(message, source)

    def describe(self) -> str:
        return f"{self._store.describe()}, {_use_with_context(combined=False)}"


def _use_with_context(combined: bool) -> str:
    if combined:
        return "with any evidence that a message brings"
    return "unless a message brings its own evidence"
