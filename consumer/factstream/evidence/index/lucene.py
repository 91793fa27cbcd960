"""Lucene's BM25 and RM3, through Pyserini."""

import weakref
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import orjson

from factstream.evidence.index.java import JAVA_THREAD, in_java, java_class
from factstream.evidence.index.words import Entry, terms_of
from factstream.evidence.ingest.records import document_from
from factstream.evidence.passages import passages_of
from factstream.evidence.protocols import Hit, Vectors
from factstream.runtime.errors import FactstreamError
from factstream_schemas import Passage

LUCENE_FOLDER = "lucene"
# Lucene refuses a query of more than 1,024 terms, and RM3 adds ten.
_QUERY_CHARACTERS = 1000


class LuceneSearcher:
    """One commit of a Lucene index, with Pyserini's defaults for BM25 and RM3. Its calls block."""

    def __init__(self, folder: Path, rm3: bool) -> None:
        self._searchers: dict[str, Any] = {}
        weakref.finalize(self, _close, self._searchers).atexit = False
        try:
            self.size: int = in_java(lambda: self._open(folder, rm3))
        except FactstreamError:
            raise
        except Exception as error:
            cause = str(error).partition("\n")[0]
            raise FactstreamError(f"cannot open the Lucene index {folder}: {cause}") from error

    def search(self, query: str, k: int, retriever: str) -> list[tuple[str, str]]:
        """Return the id and the stored text of the best k documents."""
        if retriever == "rm3" and "rm3" not in self._searchers:
            raise FactstreamError("the index was opened without rm3 among the retrievers")
        searcher = self._searchers["rm3" if retriever == "rm3" else "bm25"]
        return in_java(
            lambda: [
                (found.docid, _stored_text(found.lucene_document))
                for found in searcher.search(query[:_QUERY_CHARACTERS], k)
            ]
        )

    def _open(self, folder: Path, rm3: bool) -> int:
        open_searcher = java_class("io.anserini.search.SimpleSearcher")
        bm25 = self._searchers["bm25"] = open_searcher(str(folder))
        if (size := int(bm25.get_total_num_docs())) and not _stored_text(bm25.doc(0)):
            raise FactstreamError(
                f"the Lucene index {folder} stores no text to quote. Build it with --storeRaw."
            )
        if rm3:
            if size and not _has_term_vectors(folder):
                raise FactstreamError(
                    f"rm3 needs document vectors, and the Lucene index {folder} has none. Build "
                    "it with --storeDocvectors, or leave rm3 out of the retrievers."
                )
            self._searchers["rm3"] = open_searcher(str(folder))
            self._searchers["rm3"].set_rm3()
        return size


class LuceneOnlyIndex:
    """A snapshot of an index that Pyserini or Anserini built. It has no vectors."""

    fact_checks = None

    def __init__(self, folder: Path, version: str, rm3: bool) -> None:
        self._searcher = LuceneSearcher(folder, rm3)
        self.version = version
        self.summary = f"Lucene, {self._searcher.size:,} documents"

    def by_words(self, query: str, k: int, retriever: str) -> list[Hit]:
        terms = set(terms_of(query))
        hits = []
        for document_id, stored in self._searcher.search(query, k, retriever):
            # Lucene ranks whole documents. A long one is stood for by its closest passage.
            passages = passages_of(_document(stored), document_id, "index")
            if passages:
                hits.append(max(passages, key=lambda hit: len(terms & set(terms_of(hit.text)))))
        return hits

    def by_vector(self, vector: Vectors, k: int) -> None:
        return None


def lucene_version(folder: Path) -> str | None:
    """Return a hash of the latest commit, or None if the folder is no Lucene index."""
    commits = sorted(folder.glob("segments_*"), key=lambda file: (len(file.name), file.name))
    try:
        return sha256(commits[-1].read_bytes()).hexdigest()[:16] if commits else None
    except OSError as error:
        raise FactstreamError(f"cannot read {commits[-1]}: {error.strerror}") from error


def require_lucene() -> None:
    """Fail now, rather than after hours of embedding, if Pyserini or Java is missing."""
    in_java(lambda: java_class("io.anserini.index.SimpleIndexer"))


def write_lucene(folder: Path, passages: Iterable[Entry]) -> None:
    """Index our passages under their keys. Blocks."""

    def write() -> None:
        options = ["-index", str(folder), "-input", "", "-collection", "JsonCollection"]
        indexer = java_class("io.anserini.index.SimpleIndexer")(
            [*options, "-threads", "1", "-storeDocvectors", "-storeContents"]
        )
        try:
            for key, hit, _ in passages:
                record = orjson.dumps({"id": str(key), "contents": hit.titled_text}).decode()
                if not indexer.addRawDocument(record):
                    raise FactstreamError(f"Lucene could not index the document {hit.id!r}")
        finally:
            indexer.close()

    in_java(write)


def _document(stored: str) -> Passage:
    """A stored document is JSON in most prebuilt indexes, and plain text in the rest."""
    with suppress(ValueError):
        if isinstance(record := orjson.loads(stored), dict):
            with suppress(ValueError):
                return document_from(record)
            return document_from(record, dated=False)
    return document_from({"contents": stored})


def _stored_text(document: Any) -> str:
    return str(document.get("raw") or document.get("contents") or "")


def _has_term_vectors(folder: Path) -> bool:
    reader = java_class("io.anserini.index.IndexReaderUtils").getReader(str(folder))
    try:
        fields = java_class("org.apache.lucene.index.FieldInfos").getMergedFieldInfos(reader)
        return bool(fields.hasVectors())
    finally:
        reader.close()


def _close(searchers: dict[str, Any]) -> None:
    for searcher in searchers.values():
        with suppress(RuntimeError):  # Python is exiting, which closes them too.
            JAVA_THREAD.submit(searcher.close)
