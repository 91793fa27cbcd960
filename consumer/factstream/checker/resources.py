"""Assembles what a Checker works with: its models, segmenter, evidence store and cache."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, Self

from factstream.checker.cache import MemoryCache, ResultCache
from factstream.checker.engine import MODEL_SETTINGS, Engine
from factstream.checker.reuse import CachedSteps
from factstream.checker.settings import CheckerSettings
from factstream.correct.publish import Corrector
from factstream.engines.llm.settings import EngineSettings
from factstream.engines.local.devices import out_of_memory_as_outage
from factstream.evidence.protocols import Evidence, EvidenceStore
from factstream.evidence.sources import ConfiguredStore, ContextFirst
from factstream.language.sentences import Splitter, load_sat_splitter, split_sentences
from factstream.runtime.deadlines import not_counted
from factstream.runtime.errors import FactstreamError
from factstream.runtime.metrics import CheckerMetrics
from factstream.verify.elementcheck import ElementCheck
from factstream.verify.steps import Verifier
from factstream_schemas import Message
from factstream_schemas.dates import parse_time

_VERSION = version("factstream")
_FIXED_SETTINGS = [
    *MODEL_SETTINGS,
    *EngineSettings.model_fields,
    "decision_weights",
    "device",
    "cpu_runtime",
    "segmenter",
]


@dataclass(frozen=True)
class CustomParts:
    """A user's own parts, which take the place of those that the settings describe."""

    store: EvidenceStore | None = None
    verifier: Verifier | None = None
    cache: ResultCache | None = None

    def require_compatible(self, settings: CheckerSettings) -> None:
        for name in ("index", "web_search", "context_with_index"):
            if self.store is not None and getattr(settings, name):
                raise FactstreamError(f"'{name}' has no effect with your own evidence store")

    def store_or(self, configured: ConfiguredStore) -> EvidenceStore:
        return configured if self.store is None else ContextFirst(configured, self.store)


@dataclass(frozen=True)
class Resources:
    settings: CheckerSettings
    engine: Engine
    splitter: Splitter
    store: EvidenceStore
    cached: CachedSteps
    close: Callable[[], Awaitable[None]]
    _configured: ConfiguredStore
    _custom: CustomParts
    _metrics: CheckerMetrics
    now: datetime | None = None
    """When a message with no time of its own was written, if that is not the present."""

    @classmethod
    async def open(
        cls, settings: CheckerSettings, custom: CustomParts, metrics: CheckerMetrics
    ) -> Self:
        """What is quick to refuse, such as a wrong index or key, comes before the big models."""
        custom.require_compatible(settings)
        async with AsyncExitStack() as stack:
            splitter = await asyncio.to_thread(_splitter, settings.segmenter)
            engine = await Engine.open(settings, custom.verifier, metrics, stack)
            configured = await ConfiguredStore.open(settings, engine.retrieval, metrics)
            stack.push_async_callback(configured.close)
            await asyncio.to_thread(engine.preload)
            store, close = custom.store_or(configured), stack.pop_all().aclose
        cached = _cached_steps(settings, engine, custom, metrics)
        return cls(settings, engine, splitter, store, cached, close, configured, custom, metrics)

    def reconfigured(self, settings: CheckerSettings) -> Self:
        for name in _FIXED_SETTINGS:
            if getattr(settings, name) != getattr(self.settings, name):
                raise FactstreamError(f"changing '{name}' needs other models: make a new Checker")
        self._custom.require_compatible(settings)
        store = self._custom.store_or(self._configured.reconfigured(settings))
        return replace(self, settings=settings).with_store(store)

    def with_store(self, store: EvidenceStore) -> Self:
        cached = _cached_steps(self.settings, self.engine, self._custom, self._metrics)
        return replace(self, store=store, cached=cached)

    def elementcheck(self, message: Message, evidence: Evidence) -> ElementCheck:
        moment = parse_time(message.created_at) or self.now or datetime.now(UTC)
        # To the hour, so that a claim's repeats within it have one result.
        made_at = moment.replace(minute=0, second=0, microsecond=0)
        steps = self.engine.steps_for(message, evidence.context)
        return ElementCheck(steps, self.settings, evidence, made_at)

    async def corrector(self, check: ElementCheck) -> Corrector:
        with not_counted(), out_of_memory_as_outage():  # The first one loads the models.
            steps = await asyncio.to_thread(self.engine.correct_steps)
        return Corrector(steps, self.settings, check)

    def provenance(self, message: Message, evidence: Evidence | None) -> dict[str, Any]:
        return {
            "factstream": _VERSION,
            **deepcopy(self.engine.provenance),
            "index_version": None,
            "web": None,
            **({} if message.evidence is None else {"context": True}),
            **({} if evidence is None else evidence.provenance),
        }


def _splitter(segmenter: str | None) -> Splitter:
    return load_sat_splitter(segmenter) if segmenter else split_sentences


def _cached_steps(
    settings: CheckerSettings, engine: Engine, custom: CustomParts, metrics: CheckerMetrics
) -> CachedSteps:
    cache = custom.cache
    if cache is None and settings.cache_megabytes:
        cache = MemoryCache(settings.cache_megabytes * 1_000_000)
    # A user's cache may be shared with other checkers, and outlive this release.
    namespace = repr((_VERSION, engine.provenance, settings.model_dump_json()))
    return CachedSteps(cache, namespace, metrics)
