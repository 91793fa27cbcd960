"""What a Checker loads once: its models, its segmenter and its evidence sources."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from copy import deepcopy
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any, Self

from factstream.checker.engine import MODEL_SETTINGS, Engine
from factstream.checker.settings import CheckerSettings
from factstream.engines.llm.settings import EngineSettings
from factstream.evidence.protocols import IndexSnapshot
from factstream.evidence.sources import EvidenceSources
from factstream.language.sentences import Splitter, load_sat_splitter, split_sentences
from factstream.runtime.errors import FactstreamError
from factstream.runtime.metrics import CheckerMetrics

_VERSION = version("factstream")


@dataclass(frozen=True)
class Resources:
    settings: CheckerSettings
    engine: Engine
    splitter: Splitter
    sources: EvidenceSources
    close: Callable[[], Awaitable[None]]

    @classmethod
    async def open(cls, settings: CheckerSettings, metrics: CheckerMetrics) -> Self:
        """What is quick to refuse, such as a wrong index or key, comes before the big models."""
        async with AsyncExitStack() as stack:
            splitter = await asyncio.to_thread(_splitter, settings.segmenter)
            engine = await Engine.open(settings, metrics, stack)
            sources = await EvidenceSources.open(settings, engine.retrieval, metrics)
            stack.push_async_callback(sources.close)
            await asyncio.to_thread(engine.preload)
            return cls(settings, engine, splitter, sources, stack.pop_all().aclose)

    def reconfigured(self, settings: CheckerSettings) -> Self:
        for name in [
            *MODEL_SETTINGS,
            *EngineSettings.model_fields,
            "device",
            "cpu_runtime",
            "segmenter",
        ]:
            if getattr(settings, name) != getattr(self.settings, name):
                raise FactstreamError(f"changing '{name}' needs other models: make a new Checker")
        return replace(self, settings=settings, sources=self.sources.reconfigured(settings))

    def provenance(self, snapshot: IndexSnapshot | None) -> dict[str, Any]:
        return {
            "factstream": _VERSION,
            **deepcopy(self.engine.provenance),
            **self.sources.provenance(snapshot),
        }


def _splitter(segmenter: str | None) -> Splitter:
    return load_sat_splitter(segmenter) if segmenter else split_sentences
