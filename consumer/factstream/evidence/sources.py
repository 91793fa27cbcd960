"""Decides what each message is checked against."""

import asyncio
import logging
import threading
from collections.abc import Collection
from pathlib import Path
from typing import Any, Self

from factstream.evidence.context import index_context, index_passages
from factstream.evidence.index.manifest import manifest_stamp
from factstream.evidence.index.snapshot import open_index
from factstream.evidence.protocols import Evidence, Hit, IndexSnapshot, Searchable, SearchModels
from factstream.evidence.retrievers import Retrievers
from factstream.evidence.settings import EvidenceSettings
from factstream.evidence.web.client import Web
from factstream.evidence.web.evidence import WebEvidence
from factstream.evidence.web.lookup import Lookup
from factstream.evidence.web.settings import WebSettings
from factstream.runtime.errors import FactstreamError
from factstream.runtime.metrics import CheckerMetrics
from factstream_schemas import Message, Source

logger = logging.getLogger(__name__)


class EvidenceSources:
    def __init__(
        self,
        settings: EvidenceSettings,
        models: SearchModels,
        metrics: CheckerMetrics | None = None,
        webs: dict[tuple[object, ...], Web] | None = None,
    ) -> None:
        """Open the index, if one is set. Blocks, and raises FactstreamError.

        `webs` holds a client for each set of web settings, so that variants share its cache.
        """
        self._settings = settings
        self._models = models
        self._metrics = metrics or CheckerMetrics()
        self._current = open_index(settings.index, settings) if settings.index else None
        self._refreshing = threading.Lock()
        self._last_refusal = ""
        self._stamp: object = None
        self._webs = {} if webs is None else webs
        key = tuple(getattr(settings, name) for name in WebSettings.model_fields)
        if settings.web_search and key not in self._webs:
            self._webs[key] = Web(settings, self._metrics)
        self._web = self._webs.get(key)

    @classmethod
    async def open(
        cls, settings: EvidenceSettings, models: SearchModels, metrics: CheckerMetrics
    ) -> Self:
        sources = await asyncio.to_thread(cls, settings, models, metrics)
        try:
            if sources._web:
                await sources._web.check_settings()
        except BaseException:
            await sources.close()
            raise
        return sources

    async def close(self) -> None:
        """It closes those that `reconfigured` returned too."""
        self._current = None
        for web in self._webs.values():
            await web.close()

    def reconfigured(self, settings: EvidenceSettings) -> Self:
        return type(self)(settings, self._models, self._metrics, self._webs)

    def provenance(self, snapshot: IndexSnapshot | None) -> dict[str, Any]:
        return {"index_version": snapshot and snapshot.version}

    def describe(self) -> str:
        settings, sources = self._settings, []
        if self._current:
            index = f"{settings.index} ({self._current.summary}, version {self._current.version})"
            sources.append(f"the index {index}, {_beside_context(settings.context_with_index)}")
        if self._web:
            topics = " and ".join(settings.web_topics)
            scope = f", among Kafka topics only for {topics}" if topics else ""
            own = _beside_context(settings.context_with_web)
            sources.append(f"{self._web.describe()}{scope}, {own}")
        return "; and ".join(sources) or "each message's own evidence only (no index is set)"

    async def snapshot(self) -> IndexSnapshot | None:
        """Return the newest usable version of the index, or None if no index is set."""
        if self._settings.index is None:
            return None
        # A look at the manifest costs far less than a turn in a thread.
        stamp = manifest_stamp(self._settings.index)
        if stamp is not None and stamp == self._stamp:
            return self._current
        snapshot = await asyncio.to_thread(self._refresh, self._settings.index)
        self._stamp = None if self._last_refusal else stamp
        return snapshot

    async def for_message(
        self,
        message: Message,
        snapshot: IndexSnapshot | None,
        hide: Collection[str] = (),
        source: Source | None = None,
    ) -> Evidence | None:
        """Return None if there is no source at all."""
        if self._web is None or not self._may_send(message, source):
            return self.without_web(message, snapshot, hide)
        return WebEvidence(
            Lookup(self._web, message, hide),
            lambda found: self._retrievers(message, snapshot, hide, found),
        )

    def without_web(
        self, message: Message, snapshot: IndexSnapshot | None, hide: Collection[str] = ()
    ) -> Evidence | None:
        if message.evidence is None and snapshot is None:
            return None
        return self._retrievers(message, snapshot, hide, [])

    def _may_send(self, message: Message, source: Source | None) -> bool:
        public = message.evidence is None or self._settings.context_with_web
        return public and (source is None or source.topic in self._settings.web_topics)

    def _retrievers(
        self,
        message: Message,
        snapshot: IndexSnapshot | None,
        hide: Collection[str],
        found: list[Hit],
    ) -> Retrievers:
        context = message.evidence
        index = snapshot if context is None or self._settings.context_with_index else None

        async def open_sources() -> list[Searchable]:
            own = await index_context(context, self._models.embedder) if context else None
            web = await index_passages(found, self._models.embedder) if found else None
            return [source for source in (own, index, web) if source is not None]

        return Retrievers(open_sources, self._models, self._settings, hide)

    def _refresh(self, folder: Path) -> IndexSnapshot | None:
        with self._refreshing:
            try:
                newest = open_index(folder, self._settings, self._current)
            except FactstreamError as error:
                if str(error) != self._last_refusal:
                    logger.warning("Keeping the index that is already open: %s", error)
                self._last_refusal = str(error)
                return self._current
            if newest is not self._current:
                logger.info("Now using index version %s: %s.", newest.version, newest.summary)
            self._current, self._last_refusal = newest, ""
            return newest


def _beside_context(combined: bool) -> str:
    if combined:
        return "with any evidence that a message brings"
    return "unless a message brings its own evidence"
