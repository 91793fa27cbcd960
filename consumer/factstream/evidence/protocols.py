"""The contracts of evidence, and what evidence needs from models."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from factstream.runtime.errors import DependencyDown
from factstream_schemas import Citation, Message, Origin, Passage, Source

Vectors = NDArray[np.float32]

# A runaway title must not push the text out of a model's window.
_TITLE_CHARACTERS = 300


@dataclass(frozen=True)
class Hit:
    """A retrieved passage: a verbatim run of whole sentences from the document `id`."""

    id: str
    title: str
    text: str
    url: str | None = None
    date: str | None = None
    origin: Origin = "index"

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


@dataclass(frozen=True)
class FactCheck(Hit):
    """A published fact-check. Its `text` is the claim that was checked, which may well be false."""

    rating: str | None = None
    publisher: str | None = None


@dataclass(frozen=True)
class FactCheckHit:
    """A fact-check, and how close a query is to it. A word weighs from 0 to 1, by its rarity."""

    check: FactCheck
    similarity: float
    """The cosine of their vectors."""
    word_similarity: float
    """The cosine of their words' weights."""
    shared_words: float
    """The sum of the squared weights of the words in both."""
    share_of_core: float
    """How much the query has of the words that are in both the claim and its title."""
    searched: int
    """How many fact-checks there are. Among many, some are close to any text by chance."""


Document = Passage | FactCheck
"""What an index is built from."""


@dataclass(frozen=True)
class Gap:
    """Why a search left out passages that it should have covered."""

    reason: str
    """Results give it as their `reason`."""
    partial: bool = False
    """True if most of the search was done."""


@dataclass(frozen=True)
class Glance:
    """What a shallow search shows of how close the evidence comes to a query."""

    similarity: float
    """The cosine of the nearest passage."""
    background: float
    """That of one several places behind, which shows how near chance alone comes here."""
    hits: Sequence[Hit]
    """The nearest passage, and the best few by words."""


class SnapshotGone(DependencyDown):
    """No wait will bring this version back, but the store may have a newer one."""


class Evidence(ABC):
    """One unchanging view of the passages that a message is checked against.

    Only `search` is required. Any async call may raise DependencyDown: an outage is never an empty
    result. Evidence reports what it has and lacks, and decides nothing.
    """

    version: str | None = None
    """Set it only if evidence of this version finds the same for every message and at any time.
    Results are then cached under it."""
    context: Sequence[Hit] | None = None
    """The message's own documents, whole, if they are all that it is checked against."""
    has_fact_checks = False
    """Set it if `fact_checks` can find any."""

    @abstractmethod
    async def search(self, query: str, k: int) -> list[Hit]:
        """Return the best k passages of each source, best first. They are reranked later."""

    async def glance(self, query: str) -> Glance | None:
        """Return None if there is no cheap way to tell. Every claim is then searched for."""
        return None

    async def fact_checks(self, query: str, k: int) -> list[FactCheckHit]:
        """Return the published fact-checks that may be about the query. It is sent nowhere."""
        return []

    @property
    def provenance(self) -> dict[str, Any]:
        """What a verdict says of its evidence, as JSON values."""
        return {"index_version": self.version}

    def gap(self, queries: Iterable[str]) -> Gap | None:
        """Return what the earlier searches for these queries could not cover."""
        return None

    async def local(self, queries: Iterable[str] = ()) -> "Evidence":
        """Return a view whose searches send nothing to an outside service.

        It includes what such a service finds for `queries`, which alone may be sent.
        """
        return self

    def fragments(self, query: str) -> list[Hit]:
        """Return the sentences that an earlier search left out because they were cut short."""
        return []

    def is_reference(self, url: str | None) -> bool:
        """Tell whether the operator lists the address as that of a reference work."""
        return False

    @property
    def voters(self) -> Sequence[str]:
        """The retrievers that vote on a correction, the costliest last."""
        return ("search",)

    async def rankings(
        self, query: str, k: int, voters: Sequence[str] = ()
    ) -> dict[str, list[Hit]]:
        """Return the best k passages of each of these retrievers, or else of all, by its name."""
        return {"search": await self.search(query, k)}


class EvidenceStore(ABC):
    """Says what each message is checked against. Only `evidence_for` is required."""

    @abstractmethod
    async def evidence_for(self, message: Message, source: Source | None) -> Evidence | None:
        """Return None if there is no source at all. Leave the real work to the first search."""

    async def snapshot(self) -> "EvidenceStore":
        """Return a store that stays at the current version, the same object until that changes.

        A checker holds it from a refuted verdict until its correction.
        """
        return self

    def describe(self) -> str:
        """Name the sources for a log line or a status page, with no secrets."""
        return type(self).__name__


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
    """Unchanging passages. Its calls block and are thread-safe."""

    def by_words(self, query: str, k: int, retriever: str) -> list[Hit]:
        """Return the best k passages by `bm25`, `lucene-bm25` or `rm3`."""

    def by_vector(self, vector: Vectors, k: int) -> list[tuple[Hit, float]] | None:
        """Return the nearest k passages and their cosines, or None if no vectors are stored."""


class FactCheckIndex(Protocol):
    """Unchanging fact-checks. Its calls block and are thread-safe."""

    def __len__(self) -> int: ...

    def near(self, query: str, vector: Vectors, k: int) -> list[tuple[Hit, float]]:
        """Return the best k by words and the best k by vector, each with its cosine."""

    def uses(self, terms: Collection[str]) -> dict[str, int]:
        """Return how many fact-checks have each term."""


class IndexSnapshot(Searchable, Protocol):
    """One version of an index. It stays usable while it is held, whatever is built later."""

    @property
    def version(self) -> str:
        """A hash of the content."""

    @property
    def summary(self) -> str: ...

    @property
    def fact_checks(self) -> FactCheckIndex | None:
        """Its hits are FactChecks, which the index's own searches never return. None if none."""


@runtime_checkable
class TrackedIndex(Protocol):
    """A snapshot that knows its documents and its past. Its calls block."""

    def changed_since(self, version: str) -> frozenset[str] | None:
        """Return the ids that were added, replaced or removed, or None if that is not known."""

    def passages_of(self, document_id: str) -> list[Hit]: ...
