"""Passages in Tantivy, which stores them and ranks them by BM25."""

import json
import math
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import orjson
import tantivy
from tantivy import DocAddress, FieldType, Filter, Occur, Query

from factstream.evidence.index.bm25 import Statistics
from factstream.evidence.index.files import share
from factstream.evidence.protocols import FactCheck, Hit
from factstream.evidence.storage import Origin, Stored
from factstream.language.en.search import LANGUAGE

_FOLDER = "words"
_SCANNED_AT_ONCE = 20_000
_WRITER_BYTES = 32_000_000
_SCORE_ROUNDING = 1e-5
# Where more passages tie for the last place, the order of indexing chooses among them.
_MOST_TIES = 64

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
    # Format 1 ends here.
    .add_text_field("origin", stored=True, tokenizer_name="raw", index_option="basic")
    .add_integer_field("length", fast=True)
    .build()
)


class Entry(NamedTuple):
    """A passage, with what is kept about its document."""

    key: int
    hit: Hit
    stored: Stored = Stored(b"", False, None)


def stems_of(text: str) -> list[str]:
    return _ANALYZER.analyze(text)


def terms_of(text: str) -> list[str]:
    """Return the distinct stems that BM25 matches on."""
    return list(dict.fromkeys(stems_of(text)))


class Words:
    """One unchanging state of the passages. Its calls block and are thread-safe."""

    def __init__(self, index: tantivy.Index) -> None:
        index.config_reader("manual")
        self._searcher = index.searcher()
        self.is_format_1 = index.schema != _SCHEMA
        self._live_uses: dict[str, int] = {}
        self._statistics: tuple[Statistics, Statistics] | None = None

    @classmethod
    def open(cls, folder: Path) -> "Words":
        """Map the files into memory, where they outlive their deletion from the folder."""
        # Tantivy writes a lock file to open an index, and ours may be on a read-only volume.
        with TemporaryDirectory(prefix="factstream-", ignore_cleanup_errors=True) as scratch:
            links = Path(scratch, "open")
            links.mkdir()
            for file in _files(folder):
                (links / file.name).symlink_to(file.absolute())
            words = cls(tantivy.Index.open(str(links)))
            # Out of reach of Tantivy's watcher thread, which can write that file again.
            links.rename(links.with_name("done"))
            return words

    def __len__(self) -> int:
        return self._searcher.num_docs

    def best(self, query: str, k: int) -> list[Entry]:
        """Rank as an index that was built anew would.

        Tantivy's statistics count removed passages, and its ties go by the order of indexing.
        Boosts put the terms' weights right, and scores too close to trust are computed again.
        """
        uses = {term: count for term in terms_of(query) if (count := self.uses(term))}
        if not uses:
            return []
        tantivys, true = self._statistics = self._statistics or self._read_statistics(min(uses))

        def weighted(term: str) -> Query:
            its_own = tantivys.idf(self._searcher.doc_freq("words", term))
            return Query.boost_query(_with(term), true.idf(uses[term]) / its_own)

        any_term = Query.boolean_query([(Occur.Should, weighted(term)) for term in uses])
        found = self._searcher.search(any_term, k + _MOST_TIES, count=False).hits
        tolerance = _SCORE_ROUNDING + abs(math.log(tantivys.mean_length / true.mean_length))
        scores = [score for score, _ in found]
        gaps = (n for n in range(1, len(found)) if scores[n] < scores[n - 1] * (1 - tolerance))
        best: list[Entry] = []
        for start, end in pairwise([0, *gaps, len(found)]):
            if start >= k:
                break
            close = [self._entry(address) for _, address in found[start:end]]
            if len(close) > 1:
                close.sort(key=lambda e: (-true.score(stems_of(e.hit.titled_text), uses), e.key))
            best += close
        return best[:k]

    def passage(self, key: int) -> Hit:
        return next(self._entries(Query.term_query(_SCHEMA, "key", key), 1)).hit

    def document(self, document_id: str) -> list[Entry]:
        most = self._searcher.doc_freq("id", document_id)
        return list(self._entries(Query.term_query(_SCHEMA, "id", document_id, "basic"), most))

    def origins(self, names: Collection[str] | None) -> set[Origin]:
        """Return those whose file has one of these names, or else all. Some may be out of use."""
        prefixes = [""] if names is None else [json.dumps([name])[:-1] for name in names]
        found = (self._searcher.terms_with_prefix("origin", prefix) for prefix in prefixes)
        return {_origin(term) for terms in found for term, _ in terms}

    def scan(self, origins: Collection[Origin] | None = None) -> Iterator[Entry]:
        """Yield the passages from these origins, or else all, in constant memory."""
        if origins is None:
            query = Query.all_query()
        else:
            query = Query.term_set_query(_SCHEMA, "origin", list(map(_term, origins)))
        # Keys are hashes, so equal ranges of them hold about equal shares.
        parts = math.ceil(self._count(query) / _SCANNED_AT_ONCE)
        for part in range(parts):
            low, high = (part << 63) // parts, ((part + 1) << 63) // parts - 1
            keys = Query.range_query(
                _SCHEMA, "key", FieldType.Integer, low, high, use_inverted_index=True
            )
            wanted = query.and_must_match(keys) if parts > 1 else query
            yield from self._entries(wanted, self._count(wanted))

    def _read_statistics(self, term: str) -> tuple[Statistics, Statistics]:
        """Return Tantivy's and the true ones. Any term will do that some passage has."""
        [(_, address)] = self._searcher.search(_with(term), 1, count=False).hits
        explanation = _with(term).explain(self._searcher, address).to_json()
        tantivys = Statistics.explained_in(orjson.loads(explanation))
        if self.is_format_1:
            return tantivys, tantivys._replace(passages=len(self))
        total = self._searcher.aggregate(Query.all_query(), {"all": {"sum": {"field": "length"}}})
        return tantivys, Statistics(len(self), total["all"]["value"] / len(self))

    def uses(self, term: str) -> int:
        """Return how many passages have it. Counting a common term is slow, so that is kept."""
        if (uses := self._live_uses.get(term)) is None:
            uses = self._count(_with(term))
            if uses * 1000 > len(self):
                self._live_uses[term] = uses
        return uses

    def _count(self, query: Query) -> int:
        return int(self._searcher.search(query, 1, count=True).count)  # type: ignore[attr-defined]

    def _entries(self, query: Query, limit: int) -> Iterator[Entry]:
        found = self._searcher.search(query, limit, count=False).hits if limit else []
        return (self._entry(address) for _, address in found)

    def _entry(self, address: DocAddress) -> Entry:
        row = self._searcher.doc(address)
        fields, origin = orjson.loads(row["passage"][0]), row.get_first("origin")
        is_check = "rating" in fields
        stored = Stored(row["digest"][0], is_check, _origin(origin) if origin else None)
        return Entry(row["key"][0], FactCheck(**fields) if is_check else Hit(**fields), stored)


class WordsWriter:
    """Makes an index in `folder`, or else in memory. It starts as a copy of the one in `old`."""

    def __init__(self, folder: Path | None = None, old: Path | None = None) -> None:
        self._folder = folder
        if folder:
            (folder / _FOLDER).mkdir(parents=True)
            for file in _files(old) if old else ():
                share(file, folder / _FOLDER / file.name)
        self._index = tantivy.Index(_SCHEMA, str(folder / _FOLDER) if folder else None)
        self._index.config_reader("manual")
        self._index.register_tokenizer("english", _ANALYZER)
        self._writer = self._index.writer(_WRITER_BYTES, num_threads=1)
        self._closed = False

    def add(self, entries: Iterable[Entry]) -> None:
        for key, hit, stored in entries:
            row = tantivy.Document(id=hit.id, words=hit.titled_text)
            row.add_integer("key", key)
            row.add_bytes("digest", stored.digest)
            row.add_bytes("passage", orjson.dumps(hit))
            row.add_integer("length", len(stems_of(hit.titled_text)))
            if stored.origin:
                row.add_text("origin", _term(stored.origin))
            self._writer.add_document(row)

    def remove(self, document_id: str) -> None:
        self._writer.delete_documents_by_term("id", document_id)

    def finish(self) -> Words:
        self._writer.commit()
        self.close()
        for file in _files(self._folder) if self._folder else ():
            if file.suffix == ".json":
                # Tantivy keeps these to their owner, and workers often run as another user.
                file.chmod(file.parent.stat().st_mode & 0o666)
        return Words(self._index)

    def finish_compacted(self) -> Words:
        """Tantivy only masks what is removed, and cannot be told to merge, so write all anew."""
        assert self._folder
        masked = self.finish()
        shutil.rmtree(self._folder / _FOLDER)
        with closing(WordsWriter(self._folder)) as writer:
            writer.add(masked.scan())
            return writer.finish()

    def close(self) -> None:
        """Wait for Tantivy's threads, which would otherwise write to the folder later."""
        if not self._closed:
            self._closed = True
            self._writer.wait_merging_threads()


def _files(folder: Path) -> list[Path]:
    return [file for file in (folder / _FOLDER).iterdir() if file.suffix != ".lock"]


def _with(term: str) -> Query:
    return Query.term_query(_SCHEMA, "words", term, "freq")


def _term(origin: Origin) -> str:
    """The name leads, to be found by. Unlike orjson, json can write one that is not UTF-8."""
    return json.dumps([origin.file.rpartition("/")[2], *origin])


def _origin(term: str) -> Origin:
    return Origin(*json.loads(term)[1:])
