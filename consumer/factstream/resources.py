"""What a Checker loads once: its models, its segmenter and its evidence sources."""

from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any, Self

from factstream.checker_settings import CheckerSettings
from factstream.engines.local.engine import LocalEngine
from factstream.errors import FactstreamError
from factstream.evidence.protocols import IndexSnapshot
from factstream.evidence.sources import EvidenceSources
from factstream.text.sentences import Splitter, load_sat_splitter, split_sentences

_VERSION = version("factstream")
_MODEL_SETTINGS = [name for name in CheckerSettings.model_fields if name.endswith("_model")]


@dataclass(frozen=True)
class Resources:
    settings: CheckerSettings
    engine: LocalEngine
    splitter: Splitter
    sources: EvidenceSources

    @classmethod
    def load(cls, settings: CheckerSettings) -> Self:
        """Blocks. What is quick to refuse, such as a wrong index, comes before the big models."""
        splitter = load_sat_splitter(settings.segmenter) if settings.segmenter else split_sentences
        engine = LocalEngine(settings)
        sources = EvidenceSources(settings, engine.retrieval)
        engine.preload()
        return cls(settings, engine, splitter, sources)

    def reconfigured(self, settings: CheckerSettings) -> Self:
        for name in [*_MODEL_SETTINGS, "device", "segmenter"]:
            if getattr(settings, name) != getattr(self.settings, name):
                raise FactstreamError(f"changing '{name}' needs other models: make a new Checker")
        sources = EvidenceSources(settings, self.engine.retrieval)
        return replace(self, settings=settings, sources=sources)

    def provenance(self, snapshot: IndexSnapshot | None) -> dict[str, Any]:
        models = {
            name.removesuffix("_model"): getattr(self.settings, name) for name in _MODEL_SETTINGS
        }
        return {
            "factstream": _VERSION,
            "engine": "local",
            "models": {role: name for role, name in models.items() if name},
            "index_version": snapshot and snapshot.version,
        }
