"""Brings an index in line with documents, wherever it is stored."""

import asyncio
import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

import numpy as np
import orjson

from factstream.evidence.ingest.corpus import Corpus
from factstream.evidence.ingest.fact_checks import fact_check_id
from factstream.evidence.ingest.mirror import Mirror
from factstream.evidence.ingest.records import MAX_ID_CHARACTERS
from factstream.evidence.ingest.spool import Spool
from factstream.evidence.passages import passages_of
from factstream.evidence.protocols import Document, FactCheck, Hit, NamedEmbedder, Vectors
from factstream.evidence.settings import IndexSettings
from factstream.evidence.storage import Change, Draft, Origin, Storage, Stored, chunks, passage_key
from factstream.evidence.stores import storage_of
from factstream.runtime.errors import FactstreamError

logger = logging.getLogger(__name__)

_AT_ONCE = 256


@dataclass
class BuildReport:
    """Counts of documents and fact-checks together, and the state of the index afterwards."""

    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    removed: int = 0
    empty: int = 0
    documents: int = 0
    passages: int = 0
    fact_checks: int = 0
    size: str = ""
    version: str = ""


@dataclass(frozen=True)
class FetchedChanges:
    """What feeds and sitemaps gave. Where an id is also among the other documents, those win."""

    documents: Collection[Document] = ()
    kept: Collection[str] = ()
    """The ids that they still stand for, though they were not fetched again."""
    withdrawn: Collection[str] = ()


async def build_index(
    folder: Path | str | IndexSettings | Storage,
    documents: Iterable[Document],
    embedder: NamedEmbedder,
    *,
    remove: Collection[str] = (),
    prune: bool = False,
    keep_missing: bool = False,
    lucene: bool = False,
    fetched: FetchedChanges | None = None,
    on_progress: Callable[[int], None] = lambda documents_read: None,
) -> BuildReport:
    """Add or replace `documents` by id, and remove the ids in `remove`.

    A FactCheck among them is kept apart from the passages. Its id may be empty.
    A Corpus also removes what its folders no longer have, unless `keep_missing` is set.
    `prune` also removes every document that is not among `documents`. Only new and changed
    documents are embedded.

    A folder takes all the changes or none, and waits for any other build in it. `lucene` adds a
    Lucene index to it, which later builds keep up. OpenSearch takes them in batches, from any
    number of builds at once: give its address, or settings that also have its login.
    """
    index = IndexSettings(index=folder) if isinstance(folder, Path | str) else folder
    storage = storage_of(index, lucene) if isinstance(index, IndexSettings) else index
    async with storage.draft(embedder.name) as draft:
        plan = _Plan(draft)
        changes = plan.changes(documents, remove, fetched or FetchedChanges(), prune, keep_missing)
        batches, loop = _batches(changes), asyncio.get_running_loop()
        # One thread, so that a cancelled build is closed after its last step.
        with ThreadPoolExecutor(1, thread_name_prefix="factstream-build") as thread:

            def write_and_read(changes: list[Change], vectors: Vectors) -> list[Change] | None:
                if changes:
                    draft.write(changes, vectors)
                return next(batches, None)

            try:
                # While one batch is embedded, the last is written and the next is read.
                batch: list[Change] | None = []
                last: list[Change] = []
                vectors = await _embedded(last, embedder)
                while batch is not None or last:
                    reading = loop.run_in_executor(thread, write_and_read, last, vectors)
                    try:
                        last = batch or []
                        vectors = await _embedded(last, embedder)
                        batch = await reading
                    finally:
                        reading.cancel()
                    on_progress(plan.documents_read)
                totals = await loop.run_in_executor(thread, draft.publish)
            finally:
                await asyncio.shield(loop.run_in_executor(thread, draft.close))
    return replace(
        plan.report,
        documents=totals.documents,
        passages=totals.passages,
        fact_checks=totals.fact_checks,
        size=totals.size,
        version=totals.version,
    )


async def _embedded(changes: list[Change], embedder: NamedEmbedder) -> Vectors:
    texts = (hit.titled_text for change in changes for _, hit in change.rows)
    # A batch ends with a whole document, which may be a book.
    parts = [await embedder.embed_passages(part) for part in chunks(texts, 2 * _AT_ONCE)]
    return np.concatenate(parts) if parts else np.empty((0, 0), np.float32)


def _batches(changes: Iterable[Change | None]) -> Iterator[list[Change]]:
    """Unchanged documents count too, so that a run of them shows progress and can be stopped."""
    batch, size = [], 0
    for change in changes:
        if change:
            batch.append(change)
        if (size := size + max(len(change.rows) if change else 0, 1)) >= _AT_ONCE:
            yield batch
            batch, size = [], 0
    yield batch


class _Plan:
    """Works out a build's changes as they are asked for, and counts them. Its calls block."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._seen = Spool[bytes]()
        """By id, the digest of what was given, or else no bytes."""
        self.report = BuildReport()
        self.documents_read = 0

    def changes(
        self,
        documents: Iterable[Document],
        remove: Collection[str],
        fetched: FetchedChanges,
        prune: bool,
        keep_missing: bool,
    ) -> Iterator[Change | None]:
        """None stands for a document that changes nothing."""
        sourced: Iterable[tuple[Document, Origin | None]]
        if isinstance(documents, Corpus):
            mirror = Mirror(documents, self._draft, self._holds)
            sourced = mirror.documents()
        else:
            mirror, sourced = None, ((document, None) for document in documents)
        removals = list(self._removals(dict.fromkeys(remove)))
        if unknown := [document_id for document_id in remove if document_id not in self._seen]:
            raise FactstreamError(f"cannot remove {unknown[0]!r}: the index has no such id")
        yield from self._additions(sourced)
        yield from self._settled(fetched)
        report = self.report
        if (prune or self._draft.is_new) and not (
            report.added or report.replaced or report.unchanged
        ):
            raise FactstreamError("found no documents with text, so the index was left as it was")
        if prune:
            yield from self._removals(document_id for document_id, _ in self._draft.ids(None))
        elif mirror:
            if not keep_missing:
                yield from self._removals(mirror.missing())
                self._name_unplaced(mirror.unplaced)
            for document_id, old in self._unseen(mirror.placed):
                yield Change(document_id, old, old._replace(origin=mirror.placed[document_id]))
        # Last, or the rerun of a build that was published in part would not find these ids.
        yield from removals

    def _additions(
        self, sourced: Iterable[tuple[Document, Origin | None]]
    ) -> Iterator[Change | None]:
        for chunk in chunks(sourced, _AT_ONCE):
            ids = [_id_of(document) for document, _ in chunk]
            stored = self._draft.stored(ids)
            for document_id, (document, origin) in zip(ids, chunk, strict=True):
                self.documents_read += 1
                yield self._change(document_id, document, origin, stored.get(document_id))

    def _settled(self, fetched: FetchedChanges) -> Iterator[Change | None]:
        firsts: dict[str, Document] = {}
        for document in fetched.documents:
            firsts.setdefault(_id_of(document), document)
        yield from self._additions(
            (document, None) for id_, document in firsts.items() if id_ not in self._seen
        )
        for document_id, _ in self._unseen(set(fetched.kept)):
            self._seen[document_id] = b""
            self.report.unchanged += 1
        withdrawn = self._unseen(set(fetched.withdrawn))
        yield from (self._removal(id_, old) for id_, old in withdrawn if old.origin is None)

    def _removals(self, ids: Iterable[str]) -> Iterator[Change]:
        return (self._removal(document_id, old) for document_id, old in self._unseen(ids))

    def _removal(self, document_id: str, old: Stored) -> Change:
        self._seen[document_id] = b""
        self.report.removed += 1
        return Change(document_id, old, None)

    def _unseen(self, ids: Iterable[str]) -> Iterator[tuple[str, Stored]]:
        """Yield those that the index has, and that this build has not yet dealt with."""
        for chunk in chunks((id_ for id_ in ids if id_ not in self._seen), _AT_ONCE):
            yield from self._draft.stored(chunk).items()

    def _holds(self, document: Document) -> bool:
        stored = self._draft.stored([_id_of(document)])
        return any(old.digest == _digest(document) for old in stored.values())

    def _change(
        self, document_id: str, document: Document, origin: Origin | None, old: Stored | None
    ) -> Change | None:
        new = Stored(_digest(document), isinstance(document, FactCheck), origin)
        if (seen := self._seen.get(document_id)) is not None:
            if seen == new.digest:
                return None
            raise FactstreamError(
                f"the id {document_id!r} is given twice, for different things. Each document "
                "needs its own id, and cannot be both added and removed."
            )
        self._seen[document_id] = new.digest
        if old and old.digest == new.digest:
            self.report.unchanged += 1
            return None if old == new else Change(document_id, old, new)
        if old and old.is_fact_check != new.is_fact_check:
            _require_own_id(document_id, old.origin, origin)
        if not (passages := _passages(document, document_id)):
            self.report.empty += 1
            self.report.removed += bool(old)
            return Change(document_id, old, None) if old else None
        self.report.replaced += bool(old)
        self.report.added += not old
        rows = [(passage_key(new.digest, position), hit) for position, hit in enumerate(passages)]
        return Change(document_id, old, new, rows)

    def _name_unplaced(self, ids: Iterable[str]) -> None:
        if pages := sorted(document_id for document_id in ids if document_id not in self._seen):
            logger.warning(
                "Kept %d of the pages indexed by factstream 0.1.0, such as %s, whose folder is not "
                "known. Index your other folders again. Any left then were deleted or changed: "
                "drop them with --remove or --prune.",
                len(pages),
                ", ".join(map(repr, pages[:5])),
            )


def _require_own_id(document_id: str, old: Origin | None, new: Origin | None) -> None:
    """Two tables often both number their rows from 1. A file may change its own, though."""
    if new and old != new and (old is None or old.file):
        raise FactstreamError(
            f"a document and a fact-check cannot share the id {document_id!r}. Leave out the "
            "fact-checks' ids, or first drop the one in the index with --remove."
        )


def _passages(document: Document, document_id: str) -> Sequence[Hit]:
    if isinstance(document, FactCheck):  # A part of a claim is not what was rated.
        return [replace(document, id=document_id, origin="index")] if document.text.strip() else []
    return passages_of(document, document_id, "index")


def _digest(document: Document) -> bytes:
    fields = [document.id, document.title, document.text, document.url, document.date]
    if isinstance(document, FactCheck):
        fields = [fact_check_id(document), *fields[1:], document.rating, document.publisher]
    return sha256(orjson.dumps(fields)).digest()


def _id_of(document: Document) -> str:
    if isinstance(document, FactCheck):
        document_id = fact_check_id(document)
    else:
        document_id = document.id or _digest(document).hex()[:16]
    if len(document_id) > MAX_ID_CHARACTERS:
        raise FactstreamError(
            f"the id {document_id[:40]!r}… is longer than {MAX_ID_CHARACTERS:,} characters"
        )
    return document_id
