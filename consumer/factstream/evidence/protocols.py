"""What verification and correction need from evidence, and what evidence needs from models."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from factstream_schemas import Citation, Origin

Vectors = NDArray[np.float32]

# A runaway title must not push the text out of a model's window.
_TITLE_CHARACTERS = 300


@dataclass(frozen=True)
class Hit:
    """A retrieved passage: a verbatim run of whole sentences from the document `id`."""

    id: str
    title: str
    text: str
    url: str | None
    date: str | None
    origin: Origin

    @property
    def titled_text(self) -> str:
        """What retrievers read. A passage often names its subject only in the title."""
        return f"{self.title[:_TITLE_CHARACTERS]}: {self.text}" if self.title else self.text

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

    @property
    def voters(self) -> Sequence[str]:
        """The configured retrievers, the costliest last."""

    async def rankings(
        self, query: str, k: int, voters: Sequence[str] = ()
    ) -> dict[str, list[Hit]]:
        """Return the best k passages of each of these retrievers, or else of all, by its name."""


class Embedder(Protocol):
    async def embed_queries(self, texts: Sequence[str]) -> Vectors:
        """Return one unit vector for each text."""

    async def embed_passages(self, texts: Sequence[str]) -> Vectors:
        """Return one unit vector for each text."""


class Reranker(Protocol):
    async def relevance(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Score (query, passage) pairs. A cross-encoder's score is the log-odds of relevance."""


class NamedEmbedder(Embedder, Protocol):
    @property
    def name(self) -> str:
        """The model's name. Vectors of different models cannot be compared."""


class SearchModels(Protocol):
    @property
    def embedder(self) -> NamedEmbedder: ...

    @property
    def reranker(self) -> Reranker: ...

    @property
    def colbert(self) -> Reranker: ...


class Searchable(Protocol):
    """Unchanging passages. Its calls block, are thread-safe, and leave out the `hide` ids."""

    def by_words(self, query: str, k: int, hide: Collection[str], retriever: str) -> list[Hit]:
        """Return the best k passages by `bm25`, `lucene-bm25` or `rm3`."""

    def by_vector(self, vector: Vectors, k: int, hide: Collection[str]) -> list[Hit] | None:
        """Return the nearest k passages, or None if no vectors are stored."""


class IndexSnapshot(Searchable, Protocol):
    """One version of an index. It stays usable while it is held, whatever is built later."""

    @property
    def version(self) -> str:
        """A hash of the content."""

    @property
    def summary(self) -> str: ...
