import re
from types import SimpleNamespace
from zlib import crc32

import numpy as np
import pytest

from factstream.evaluate.hiding import HidingStore
from factstream.evidence.settings import EvidenceSettings
from factstream.evidence.sources import ConfiguredStore
from factstream_schemas import Message, Passage


class WordEmbedder:
    """Counts words, which keeps the tests of storage quick. test_models.py uses real models."""

    name = "word-counts"

    def __init__(self):
        self.embedded = []

    async def embed_queries(self, texts):
        vectors = np.full((len(texts), 256), 1e-3, np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for word in re.findall(r"\w+", text.lower()):
                vector[crc32(word.encode()) % 256] += 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    async def embed_passages(self, texts):
        self.embedded += texts
        return await self.embed_queries(texts)


@pytest.fixture
def embedder():
    return WordEmbedder()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "index"


@pytest.fixture
def open_sources(embedder):
    def open_with(index, **changes):
        fields = {"embedding_model": embedder.name, "retrievers": ["bm25", "dense"]}
        settings = EvidenceSettings(index=index, **fields | {"index_timeout": 240} | changes)
        return ConfiguredStore(settings, SimpleNamespace(embedder=embedder))

    return open_with


@pytest.fixture
def evidence_of():
    async def evidence(store, hide=(), **fields):
        store = HidingStore(store, hide) if hide else store
        return await store.evidence_for(Message(text="", **fields), None)

    return evidence


@pytest.fixture(scope="session")
def documents():
    rows = [
        ("tower", "Eiffel Tower", "The Eiffel Tower is in Paris. It was completed in 1889."),
        ("curie", "Marie Curie", "She won Nobel Prizes in physics and in chemistry."),
        ("nile", "Nile", "The Nile flows north through Egypt into the Mediterranean Sea."),
        ("heart", "Heart", "A physician who treats the heart is called a cardiologist."),
        ("bees", "Honey bee", "Honey bees store nectar in wax combs."),
        ("pisa", "Tower of Pisa", "The bell tower of Pisa leans because of soft ground."),
    ]
    return [Passage(id=name, title=title, text=text) for name, title, text in rows]


@pytest.fixture(scope="session")
async def scheduler():
    from factstream.engines.local.scheduler import Scheduler

    scheduler = Scheduler()
    yield scheduler
    await scheduler.close()


@pytest.fixture(scope="session")
def models(scheduler):
    from factstream.engines.local.retrieval import RetrievalModels

    return RetrievalModels(EvidenceSettings(), scheduler, "cpu")
