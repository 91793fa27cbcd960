"""Passages in Tantivy, which ranks by BM25, and their vectors in USearch."""

import math
import shutil
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import orjson
import tantivy
from tantivy import Filter, Occur, Query
from usearch.index import Index as VectorIndex

from factstream.evidence.protocols import FactCheck, Hit, Vectors
from factstream.language.en.search import LANGUAGE

WORDS_FOLDER = "words"
VECTORS_FILE = "vectors.usearch"

# Up to this size, comparing with every vector takes a few milliseconds and misses nothing.
_EXACT_SEARCH_LIMIT = 20_000
_GRAPH_LINKS = 32
_GRAPH_SEARCH_BREADTH = 256

_ANALYZER = (
    tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    .filter(Filter.remove_long(64))
    .filter(Filter.lowercase())
    .filter(Filter.ascii_fold())
    .filter(Filter.stopword(LANGUAGE))
    .filter(Filter.stemmer(LANGUAGE))
    .build()
)
_SCHEMA = (
    tantivy.SchemaBuilder()
    .add_integer_field("key", stored=True, indexed=True)
    .add_text_field("id", tokenizer_name="raw", index_option="basic")
    .add_text_field("words", tokenizer_name="english", index_option="freq")
    .add_bytes_field("digest", stored=True)
    .add_bytes_field("passage", stored=True)
    .build()
)

Row = tuple[int, bytes, Hit]
"""A passage, after its own key and its document's digest."""


class StoredDocument(NamedTuple):
    digest: bytes
    keys: list[int]
    is_fact_check: bool


def terms_of(text: str) -> list[str]:
    """Return the distinct stems that BM25 matches on."""
    return list(dict.fromkeys(_ANALYZER.analyze(text)))


def word_files(folder: Path) -> list[Path]:
    """Return the files that make up the Tantivy index in a folder."""
    return [file for file in (folder / WORDS_FOLDER).iterdir() if file.suffix != ".lock"]


class PassageIndex:
    """One unchanging state of the passages. Its calls block and are thread-safe."""

    def __init__(self, words: tantivy.Index, vectors: VectorIndex | None) -> None:
        words.config_reader("manual")
        self._searcher = words.searcher()
        self._vectors = vectors
        self._vectors_lock = threading.Lock()

    @classmethod
    def open(cls, folder: Path) -> "PassageIndex":
        """Map the files into memory, where they outlive their deletion from the folder."""
        # Tantivy writes a lock file to open an index, and ours may be on a read-only volume.
        with TemporaryDirectory(prefix="factstream-", ignore_cleanup_errors=True) as scratch:
            links = Path(scratch, "open")
            links.mkdir()
            for file in word_files(folder):
                (links / file.name).symlink_to(file.absolute())
            index = cls(tantivy.Index.open(str(links)), None)
            if len(index):
                index._vectors = _restore(folder / VECTORS_FILE, view=True)
            # Out of reach of Tantivy's watcher thread, which can write that file again.
            links.rename(links.with_name("done"))
            return index

    def __len__(self) -> int:
        return self._searcher.num_docs

    def by_words(self, query: str, k: int, retriever: str = "bm25") -> list[Hit]:
        return list(map(_hit, self._best_rows(query, k)))

    def by_vector(self, vector: Vectors, k: int) -> list[tuple[Hit, float]]:
        return [(self.passage(key), cosine) for key, cosine in self._nearest(vector, k)]

    def near(self, query: str, vector: Vectors, k: int) -> list[tuple[Hit, float]]:
        if self._vectors is None:
            return []
        hits = {row["key"][0]: _hit(row) for row in self._best_rows(query, k)}
        hits |= {key: self.passage(key) for key, _ in self._nearest(vector, k) if key not in hits}
        with self._vectors_lock:
            stored = self._vectors.get(np.array(list(hits), np.uint64), "f32")
        return list(zip(hits.values(), (np.asarray(stored) @ vector).tolist(), strict=True))

    def rarity(self, term: str) -> float:
        uses = max(self._searcher.doc_freq("words", term), 1)
        return max(1 - math.log(uses, len(self) + 1), 0)

    def _best_rows(self, query: str, k: int) -> list[tantivy.Document]:
        any_term = Query.boolean_query(
            [
                (Occur.Should, Query.term_query(_SCHEMA, "words", term, "freq"))
                for term in terms_of(query)
            ]
        )
        found = self._searcher.search(any_term, k, count=False).hits
        rows = [(score, self._searcher.doc(address)) for score, address in found]
        # Equal scores would otherwise come in the order of indexing.
        rows.sort(key=lambda row: (-row[0], row[1]["key"][0]))
        return [row for _, row in rows]

    def _nearest(self, vector: Vectors, k: int) -> list[tuple[int, float]]:
        if self._vectors is None or not len(self):
            return []
        exact = len(self) <= _EXACT_SEARCH_LIMIT
        with self._vectors_lock:
            nearest = self._vectors.search(vector, k, exact=exact, threads=1)
        ranked = sorted(zip(nearest.distances.tolist(), nearest.keys.tolist(), strict=True))
        return [(key, 1 - distance) for distance, key in ranked]

    def passage(self, key: int) -> Hit:
        return _hit(next(self._rows(Query.term_query(_SCHEMA, "key", key), 1)))

    def passages(self) -> Iterator[tuple[int, Hit]]:
        return ((row["key"][0], _hit(row)) for row in self._rows(Query.all_query(), len(self)))

    def document(self, document_id: str) -> StoredDocument | None:
        query = Query.term_query(_SCHEMA, "id", document_id, "basic")
        rows = list(self._rows(query, self._searcher.doc_freq("id", document_id)))
        if not rows:
            return None
        keys = [row["key"][0] for row in rows]
        return StoredDocument(rows[0]["digest"][0], keys, isinstance(_hit(rows[0]), FactCheck))

    def _rows(self, query: Query, limit: int) -> Iterator[tantivy.Document]:
        found = self._searcher.search(query, limit, count=False).hits if limit else []
        return (self._searcher.doc(address) for _, address in found)


class PassageIndexWriter:
    """Makes an index in `folder`, or else in memory. It starts as a copy of the one in `old`."""

    def __init__(self, folder: Path | None = None, old: Path | None = None) -> None:
        self._folder = folder
        self._vectors = _restore(old / VECTORS_FILE, view=False) if old else None
        if folder:
            (folder / WORDS_FOLDER).mkdir(parents=True)
            for file in word_files(old) if old else ():
                _share(file, folder / WORDS_FOLDER / file.name)
        self._words = tantivy.Index(_SCHEMA, str(folder / WORDS_FOLDER) if folder else None)
        self._words.config_reader("manual")
        self._words.register_tokenizer("english", _ANALYZER)
        self._writer = self._words.writer(num_threads=1)
        self._closed = False

    def add(self, rows: Sequence[Row], vectors: Vectors | None = None) -> None:
        for key, digest, hit in rows:
            row = tantivy.Document(id=hit.id, words=hit.titled_text)
            row.add_integer("key", key)
            row.add_bytes("digest", digest)
            row.add_bytes("passage", orjson.dumps(hit))
            self._writer.add_document(row)
        if vectors is None:
            return
        if self._vectors is None:
            self._vectors = VectorIndex(
                ndim=vectors.shape[1], metric="cos", dtype="f16", connectivity=_GRAPH_LINKS
            )
        self._vectors.add(np.array([key for key, _, _ in rows], dtype=np.uint64), vectors)

    def remove(self, document_id: str, keys: list[int]) -> None:
        self._writer.delete_documents_by_term("id", document_id)
        if self._vectors is not None:
            self._vectors.remove(np.array(keys, dtype=np.uint64))

    def finish(self) -> PassageIndex:
        self._writer.commit()
        self.close()
        if self._folder:
            self._save(self._folder)
        return PassageIndex(self._words, self._vectors)

    def close(self) -> None:
        """Wait for Tantivy's threads, which would otherwise write to the folder later."""
        if not self._closed:
            self._closed = True
            self._writer.wait_merging_threads()

    def _save(self, folder: Path) -> None:
        if self._vectors is not None:
            self._vectors.save(file := folder / VECTORS_FILE)
            # USearch does not notice when its last block fails to reach the file.
            if file.stat().st_size < self._vectors.serialized_length:
                raise OSError(f"{file} was written only in part")
        for file in word_files(folder):
            if file.suffix == ".json":
                # Tantivy keeps these to their owner, and workers often run as another user.
                file.chmod(file.parent.stat().st_mode & 0o666)


def _share(file: Path, copy: Path) -> None:
    """Tantivy never changes a file in place, so generations can share theirs."""
    try:
        copy.hardlink_to(file)
    except OSError:
        shutil.copy(file, copy)


def _restore(file: Path, view: bool) -> VectorIndex:
    vectors = VectorIndex.restore(file, view=view, expansion_search=_GRAPH_SEARCH_BREADTH)
    if vectors is None:
        raise ValueError(f"{file} is missing or holds no vectors")
    return vectors


def _hit(row: tantivy.Document) -> Hit:
    fields = orjson.loads(row["passage"][0])
    return FactCheck(**fields) if "rating" in fields else Hit(**fields)
