"""What verification and correction need from evidence, and what evidence needs from models."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from factstream_schemas import Citation, Origin

Vectors = NDArray[np.float32]


@dataclass(frozen=True)
class Hit:
    """A retrieved passage: a verbatim run of whole sentences from the document `id`."""

    id: str
    title: str
    text: str
    url: str | None
    date: str | None
    origin: Origin

    def cite(self, quote: str) -> Citation:
        return Citation(
            id=self.id,
            title=self.title,
            url=self.url,
            date=self.date,
            quote=quote,
            origin=self.origin,
        )


class Evidence(Protocol):
    """One unchanging view of the passages that a message is checked against."""

    async def search(self, query: str, k: int) -> list[Hit]:
        """Return the best k passages by BM25 and dense search fused, with no reranking."""

    async def rankings(self, query: str, k: int) -> dict[str, list[Hit]]:
        """Return the best k passages of each configured retriever, by its name."""


class Embedder(Protocol):
    async def embed_queries(self, texts: Sequence[str]) -> Vectors:
        """Return one unit vector for each text."""

    async def embed_passages(self, texts: Sequence[str]) -> Vectors:
        """Return one unit vector for each text."""


class Reranker(Protocol):
    async def relevance(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Score (query, passage) pairs. A cross-encoder's score is the log-odds of relevance."""
