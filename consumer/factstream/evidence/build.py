"""Builds the next generation of an index beside the current one, then switches to it."""

import asyncio
import logging
import shutil
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from itertools import chain
from pathlib import Path

import orjson
from filelock import FileLock, Timeout

from factstream.evidence.index.changes import Build, read_builds, write_builds
from factstream.evidence.index.contents import Contents, ContentsWriter
from factstream.evidence.index.lucene import LUCENE_FOLDER, require_lucene, write_lucene
from factstream.evidence.index.manifest import (
    FEEDS_FOLDER,
    GENERATION_PREFIX,
    MANIFEST_FILE,
    Manifest,
    read_manifest,
)
from factstream.evidence.index.origins import UNKNOWN, Origin, Origins, read_origins, write_origins
from factstream.evidence.index.passage_index import Row, StoredDocument
from factstream.evidence.ingest.corpus import Corpus, is_page
from factstream.evidence.ingest.fact_checks import fact_check_id
from factstream.evidence.ingest.mirror import Mirror
from factstream.evidence.ingest.records import MAX_ID_CHARACTERS
from factstream.evidence.passages import passages_of
from factstream.evidence.protocols import Document, FactCheck, Hit, NamedEmbedder
from factstream.runtime.errors import FactstreamError

logger = logging.getLogger(__name__)

_LOCK_FILE = "factstream-index.lock"
_PASSAGES_AT_ONCE = 256
_FULL_BELOW_BYTES = 1 << 20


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
    folder: Path,
    documents: Iterable[Document] | Corpus,
    embedder: NamedEmbedder,
    *,
    remove: Collection[str] = (),
    prune: bool = False,
    keep_missing: bool = False,
    lucene: bool = False,
    fetched: FetchedChanges | None = None,
    on_progress: Callable[[int], None] = lambda documents_read: None,
) -> BuildReport:
    """Add or replace `documents` by id, and remove the ids in `remove`: all of it, or none.

    A FactCheck among them is kept apart from the passages. Its id may be empty.
    A Corpus also removes what its folders no longer have, unless `keep_missing` is set.
    `prune` also removes every document that is not among `documents`. `lucene` adds a Lucene
    index, which later builds keep up. Only new and changed documents are embedded.
    If another build is running in the folder, this one waits for it.
    """
    with _naming_disk_faults(folder):
        await asyncio.to_thread(require_buildable, folder, embedder.name, lucene)
        async with _only_builder(folder):
            # One thread, so that a cancelled build cleans up after its last step, and is
            # finished with the folder before the next builder gets it.
            with ThreadPoolExecutor(1, thread_name_prefix="factstream-build") as thread:
                run = partial(asyncio.get_running_loop().run_in_executor, thread)
                draft = await run(_Draft, folder, embedder.name, lucene)
                try:
                    with _naming_disk_faults(folder):  # Before the draft's space is freed.
                        batches = draft.changed_passages(
                            documents, remove, fetched or FetchedChanges()
                        )
                        while rows := await run(next, batches, None):
                            texts = [hit.titled_text for *_, hit in rows]
                            await run(draft.writer.add, rows, await embedder.embed_passages(texts))
                            on_progress(draft.documents_read)
                        on_progress(draft.documents_read)
                        await run(draft.finish, prune, keep_missing)
                        await run(draft.publish)
                finally:
                    await run(draft.clean_up)
            return draft.report


def require_buildable(folder: Path, embedding_model: str, lucene: bool) -> None:
    """Refuse another model's index, someone's other files, and Lucene without Java. Blocks."""
    if manifest := read_manifest(folder):
        manifest.require_model(embedding_model, folder)
    elif folder.exists():
        ours = (_LOCK_FILE, MANIFEST_FILE, GENERATION_PREFIX, FEEDS_FOLDER, "lost+found", ".")
        if not folder.is_dir() or any(not file.name.startswith(ours) for file in folder.iterdir()):
            raise FactstreamError(
                f"{folder} exists and is not a factstream index. Name a new or empty folder."
            )
    if lucene or (manifest and manifest.lucene):
        require_lucene()


@contextmanager
def _naming_disk_faults(folder: Path) -> Iterator[None]:
    """Tantivy, USearch and Lucene each fail in their own way, and seldom name a full disk."""
    try:
        yield
    except FactstreamError:
        raise
    except Exception as error:
        is_full = folder.is_dir() and shutil.disk_usage(folder).free < _FULL_BELOW_BYTES
        if is_full or "No space left" in str(error):
            cause = "its disk is full. A build needs room for a second copy of the vectors"
        elif isinstance(error, OSError) or "(os error" in str(error):
            cause = str(error)
        else:
            raise
        raise FactstreamError(f"cannot write the index {folder}: {cause}.") from error


@asynccontextmanager
async def _only_builder(folder: Path) -> AsyncIterator[None]:
    await asyncio.to_thread(folder.mkdir, parents=True, exist_ok=True)
    lock, waiting = FileLock(folder / _LOCK_FILE), False
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if not waiting:
                logger.warning("Waiting for another build of %s to finish.", folder)
            waiting = True
            await asyncio.sleep(0.2)
    try:
        yield
    finally:
        lock.release()


class _Draft:
    """The next generation. No reader knows of it until it is published."""

    def __init__(self, folder: Path, embedding_model: str, lucene: bool) -> None:
        self._folder = folder
        self._current = read_manifest(folder) or Manifest(embedding_model=embedding_model)
        self._current.require_model(embedding_model, folder)
        self._old = Contents.open(folder, self._current) if self._current.generation else None
        self._next = self._current.model_copy(update={"generation": self._current.generation + 1})
        self._next.lucene |= lucene
        self._files = self._next.files(folder)
        self._seen: dict[str, bytes | None] = {}
        self._changed: set[str] = set()
        self._old_origins = self._read_origins()
        self._origins = dict(self._old_origins)
        self._mirror: Mirror | None = None
        self.report = BuildReport()
        self.documents_read = 0

        shutil.rmtree(self._files, ignore_errors=True)  # Left by a build that was killed.
        self.writer = ContentsWriter(self._files, self._old)

    def changed_passages(
        self,
        documents: Iterable[Document] | Corpus,
        remove: Collection[str],
        fetched: FetchedChanges,
    ) -> Iterator[list[Row]]:
        if isinstance(documents, Corpus):
            self._mirror = Mirror(documents, self._origins, self._holds)
            self._origins = dict(self._mirror.origins)
            sourced: Iterable[tuple[Document, Origin | None]] = self._mirror.documents()
        else:
            sourced = ((document, None) for document in documents)
        for document_id in dict.fromkeys(remove):
            if not self._drop(document_id):
                raise FactstreamError(f"cannot remove {document_id!r}: the index has no such id")
            self._seen[document_id] = None
            self.report.removed += 1
        rows: list[Row] = []
        unseen = ((one, None) for one in fetched.documents if _id_of(one) not in self._seen)
        for document, origin in chain(sourced, unseen):
            for row in self._put(document, origin):
                rows.append(row)
                if len(rows) == _PASSAGES_AT_ONCE:
                    yield rows
                    rows = []
            self.documents_read += 1
        if rows:
            yield rows
        self._settle(fetched)

    def _settle(self, fetched: FetchedChanges) -> None:
        for document_id in set(fetched.kept) - self._seen.keys():
            if self._stored(document_id):
                self._seen[document_id] = None
                self.report.unchanged += 1
        for document_id in set(fetched.withdrawn) - self._seen.keys() - self._origins.keys():
            self._seen[document_id] = None
            self.report.removed += self._drop(document_id)

    def finish(self, prune: bool, keep_missing: bool) -> None:
        if (prune or self._old is None) and not (
            self.report.added or self.report.replaced or self.report.unchanged
        ):
            raise FactstreamError("found no documents with text, so the index was left as it was")
        if prune and self._old is not None:
            self.report.removed += sum(map(self._drop, self._old_ids() - self._seen.keys()))
        elif self._mirror and not keep_missing:
            self.report.removed += sum(map(self._drop, self._mirror.missing(self._seen)))
            self._name_unplaced_pages()
        contents = self.writer.finish()
        write_origins(self._files, self._origins)
        if self._old is not None:
            build = Build(self._current.version, sorted(self._changed))
            write_builds(self._files, [build, *read_builds(self._old.files)])
        self._next.passages = len(contents.passages)
        if self._next.lucene and self._has_changes:
            # Anserini's indexer cannot remove a document, and this needs no model.
            write_lucene(self._files / LUCENE_FOLDER, contents.passages.passages())

    def publish(self) -> None:
        if self._has_changes:
            self._next.publish(self._folder)
        self.report.documents = self._next.documents
        self.report.passages = self._next.passages
        self.report.fact_checks = self._next.fact_checks
        self.report.size = self._next.size
        self.report.version = self._next.version

    def clean_up(self) -> None:
        """Keep the current generation, and the one before for workers that are just opening it."""
        self.writer.close()
        current = (read_manifest(self._folder) or self._current).generation
        keep = {f"{GENERATION_PREFIX}{number}" for number in (current, current - 1)}
        for files in self._folder.glob(f"{GENERATION_PREFIX}*"):
            if files.name not in keep:
                shutil.rmtree(files, ignore_errors=True)

    @property
    def _has_changes(self) -> bool:
        return self._next.version != self._current.version or self._origins != self._old_origins

    def _name_unplaced_pages(self) -> None:
        pages = sorted(id_ for id_, at in self._origins.items() if at == UNKNOWN and is_page(id_))
        if pages:
            logger.warning(
                "Kept %d of the pages indexed by factstream 0.1.0, such as %s, whose folder is not "
                "known. Index your other folders again. Any left then were deleted or changed: "
                "drop them with --remove or --prune.",
                len(pages),
                ", ".join(map(repr, pages[:5])),
            )

    def _old_ids(self) -> set[str]:
        return set() if self._old is None else self._old.ids()

    def _read_origins(self) -> Origins:
        recorded = read_origins(self._current.files(self._folder))
        return dict.fromkeys(self._old_ids(), UNKNOWN) if recorded is None else recorded

    def _holds(self, document: Document) -> bool:
        old = self._stored(_id_of(document))
        return old is not None and old.digest == _digest(document)

    def _stored(self, document_id: str) -> StoredDocument | None:
        return None if self._old is None else self._old.document(document_id)

    def _put(self, document: Document, origin: Origin | None) -> list[Row]:
        document_id, digest = _id_of(document), _digest(document)
        if len(document_id) > MAX_ID_CHARACTERS:
            raise FactstreamError(
                f"the id {document_id[:40]!r}… is longer than {MAX_ID_CHARACTERS:,} characters"
            )
        if document_id in self._seen:
            if self._seen[document_id] == digest:
                return []
            raise FactstreamError(
                f"the id {document_id!r} is given twice, for different things. Each document "
                "needs its own id, and cannot be both added and removed."
            )
        self._seen[document_id] = digest
        old = self._stored(document_id)
        if old and old.digest == digest:
            self._record_origin(document_id, origin)
            self.report.unchanged += 1
            return []
        if old and old.is_fact_check != isinstance(document, FactCheck):
            self._require_own_id(document_id, origin)
        replaces = self._drop(document_id)
        passages = _passages(document, document_id)
        if not passages:
            self.report.empty += 1
            self.report.removed += replaces
            return []
        self.report.replaced += replaces
        self.report.added += not replaces
        self._count(document_id, digest, isinstance(document, FactCheck), +1)
        self._record_origin(document_id, origin)
        return [(_key(digest, position), digest, hit) for position, hit in enumerate(passages)]

    def _require_own_id(self, document_id: str, origin: Origin | None) -> None:
        """Two tables often both number their rows from 1. A file may change its own, though."""
        if origin is not None and self._origins.get(document_id) not in (origin, UNKNOWN):
            raise FactstreamError(
                f"a document and a fact-check cannot share the id {document_id!r}. Leave out the "
                "fact-checks' ids, or first drop the one in the index with --remove."
            )

    def _record_origin(self, document_id: str, origin: Origin | None) -> None:
        if origin is None:
            self._origins.pop(document_id, None)
        else:
            self._origins[document_id] = origin

    def _drop(self, document_id: str) -> bool:
        if (old := self._stored(document_id)) is None:
            return False
        self.writer.remove(document_id, old)
        self._count(document_id, old.digest, old.is_fact_check, -1)
        self._record_origin(document_id, None)
        return True

    def _count(self, document_id: str, digest: bytes, is_fact_check: bool, change: int) -> None:
        self._changed.add(document_id)
        if is_fact_check:
            self._next.fact_checks += change
        else:
            self._next.documents += change
        self._next.content = f"{int(self._next.content, 16) ^ int.from_bytes(digest):x}"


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
        return fact_check_id(document)
    return document.id or _digest(document).hex()[:16]


def _key(digest: bytes, position: int) -> int:
    return int.from_bytes(sha256(digest + position.to_bytes(4)).digest()[:8]) >> 1
