"""Passages, searched by their words and by their vectors."""

from collections.abc import Collection, Sequence
from pathlib import Path

from factstream.evidence.index.vectors import Segment, cosines, nearest, read_segments
from factstream.evidence.index.words import Entry, Words, WordsWriter
from factstream.evidence.protocols import Hit, Vectors


class PassageIndex:
    """One unchanging state of the passages. Its calls block and are thread-safe."""

    def __init__(self, words: Words, segments: Sequence[Segment]) -> None:
        self.words = words
        self.segments = segments

    @classmethod
    def open(cls, folder: Path) -> "PassageIndex":
        """Until `load` is called, it needs its files to stay in the folder."""
        index = cls(Words.open(folder), read_segments(folder))
        if (vectors := sum(map(len, index.segments))) != len(index):
            raise ValueError(f"{folder} has {len(index):,} passages but {vectors:,} vectors")
        return index

    @classmethod
    def of(cls, hits: Sequence[Hit], vectors: Vectors | None = None) -> "PassageIndex":
        """Return one in memory."""
        writer = WordsWriter()
        writer.add(Entry(key, hit) for key, hit in enumerate(hits))
        return cls(writer.finish(), [] if vectors is None else [Segment.of(vectors)])

    def load(self) -> None:
        for segment in self.segments:
            _ = segment.vectors

    def __len__(self) -> int:
        return len(self.words)

    def by_words(self, query: str, k: int, retriever: str = "bm25") -> list[Hit]:
        return [entry.hit for entry in self.words.best(query, k)]

    def by_vector(self, vector: Vectors, k: int) -> list[tuple[Hit, float]]:
        found = nearest(self.segments, vector, k)
        return [(self.words.passage(key), cosine) for key, cosine in found]

    def near(self, query: str, vector: Vectors, k: int) -> list[tuple[Hit, float]]:
        entries = self.words.best(query, k)
        by_key = cosines(self.segments, vector, [entry.key for entry in entries])
        found = {entry.hit: by_key[entry.key] for entry in entries}
        return list((found | dict(self.by_vector(vector, k))).items())

    def uses(self, terms: Collection[str]) -> dict[str, int]:
        return {term: self.words.uses(term) for term in terms}
