"""Decides what each message is checked against."""

import asyncio
import logging
import threading
from collections.abc import Collection
from pathlib import Path
from typing import Any, Self

from factstream.checker_metrics import CheckerMetrics
from factstream.errors import FactstreamError
from factstream.evidence.context import index_context, require_within_limits
from factstream.evidence.index import open_index
from factstream.evidence.protocols import Evidence, IndexSnapshot, Searchable, SearchModels
from factstream.evidence.retrievers import Retrievers
from factstream.evidence.settings import EvidenceSettings
from factstream_schemas import Message

logger = logging.getLogger(__name__)


class EvidenceSources:
    def __init__(self, settings: EvidenceSettings, models: SearchModels) -> None:
        """Open the index, if one is set. Blocks, and raises FactstreamError."""
        self._settings = settings
        self._models = models
        self._current = open_index(settings.index, settings) if settings.index else None
        self._refreshing = threading.Lock()
        self._last_refusal = ""

    @classmethod
    async def open(
        cls, settings: EvidenceSettings, models: SearchModels, metrics: CheckerMetrics
    ) -> Self:
        return await asyncio.to_thread(cls, settings, models)

    async def close(self) -> None:
        self._current = None

    def reconfigured(self, settings: EvidenceSettings) -> Self:
        return type(self)(settings, self._models)

    def provenance(self, snapshot: IndexSnapshot | None) -> dict[str, Any]:
        return {"index_version": snapshot and snapshot.version}

    def describe(self) -> str:
        if self._current is None:
            return "each message's own evidence only (no index is set)"
        own = (
            "with any evidence that a message brings"
            if self._settings.context_with_index
            else "unless a message brings its own evidence"
        )
        return (
            f"the index {self._settings.index} ({self._current.summary}, version "
            f"{self._current.version}), {own}"
        )

    async def snapshot(self) -> IndexSnapshot | None:
        """Return the newest usable version of the index, or None if no index is set."""
        if self._settings.index is None:
            return None
        return await asyncio.to_thread(self._refresh, self._settings.index)

    async def for_message(
        self, message: Message, snapshot: IndexSnapshot | None, hide: Collection[str] = ()
    ) -> Evidence | None:
        """Return None if there is no source at all. Raises FactstreamError past the limits."""
        context = message.evidence
        if context is None and snapshot is None:
            return None
        require_within_limits(context or [])
        index = snapshot if context is None or self._settings.context_with_index else None

        async def open_sources() -> list[Searchable]:
            own = await index_context(context, self._models.embedder) if context else None
            return [source for source in (own, index) if source is not None]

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
