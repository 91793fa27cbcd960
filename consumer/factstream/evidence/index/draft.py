"""Builds the next generation of an index beside the current one, then switches to it."""

import asyncio
import logging
import shutil
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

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
from factstream.evidence.index.origins import Origins, read_origins, write_origins
from factstream.evidence.ingest.corpus import is_page
from factstream.evidence.ingest.mirror import UNKNOWN_PAGE
from factstream.evidence.protocols import Vectors
from factstream.evidence.storage import Change, Draft, Origin, Stored
from factstream.runtime.errors import FactstreamError

logger = logging.getLogger(__name__)

_LOCK_FILE = "factstream-index.lock"
_FULL_BELOW_BYTES = 1 << 20


@dataclass(frozen=True)
class FolderStorage:
    folder: Path
    lucene: bool = False

    @asynccontextmanager
    async def draft(self, embedding_model: str) -> AsyncIterator[Draft]:
        with _naming_disk_faults(self.folder):
            await asyncio.to_thread(require_buildable, self.folder, embedding_model, self.lucene)
            async with _only_builder(self.folder):
                yield await asyncio.to_thread(_Draft, self.folder, embedding_model, self.lucene)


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
        """It only reads, since a build that is cancelled meanwhile gives up the folder."""
        self._folder = folder
        self._current = read_manifest(folder) or Manifest(embedding_model=embedding_model)
        self._current.require_model(embedding_model, folder)
        self._old = Contents.open(folder, self._current) if self._current.generation else None
        self.is_new = self._old is None
        self._next = self._current.model_copy(update={"generation": self._current.generation + 1})
        self._next.lucene |= lucene
        self._files = self._next.files(folder)
        self._changed: set[str] = set()
        self._old_origins = self._read_origins()
        self._origins = dict(self._old_origins)
        self._writer: ContentsWriter | None = None

    def stored(self, ids: Collection[str]) -> dict[str, Stored]:
        return {
            id_: Stored(old.digest, old.is_fact_check, self._old_origins.get(id_))
            for id_ in ids
            if self._old and (old := self._old.document(id_))
        }

    def origins(self, names: Collection[str] | None) -> set[Origin]:
        return set(self._old_origins.values())

    def ids(self, origins: Collection[Origin] | None) -> Iterator[tuple[str, Origin | None]]:
        if origins is None:
            return ((id_, self._old_origins.get(id_)) for id_ in self._old_ids())
        wanted = set(origins)
        return ((id_, origin) for id_, origin in self._old_origins.items() if origin in wanted)

    def write(self, changes: Sequence[Change], vectors: Vectors) -> None:
        with _naming_disk_faults(self._folder):  # Before the draft's space is freed.
            writer = self._opened()
            for change in changes:
                self._origins.pop(change.id, None)
                if change.new and change.new.origin:
                    self._origins[change.id] = change.new.origin
                if change.changes_text:
                    if self._old and (old := self._old.document(change.id)):
                        writer.remove(change.id, old)
                    self._count(change)
            rows = [(key, c.new.digest, hit) for c in changes if c.new for key, hit in c.rows]
            writer.add(rows, vectors)

    def publish(self) -> Manifest:
        if self._writer is None and self._next.version == self._current.version:
            return self._current
        with _naming_disk_faults(self._folder):
            contents = self._opened().finish()
            write_origins(self._files, self._origins)
            if self._old is not None:
                build = Build(self._current.version, sorted(self._changed))
                write_builds(self._files, [build, *read_builds(self._old.files)])
            self._next.passages = len(contents.passages)
            if self._next.lucene:
                # Anserini's indexer cannot remove a document, and this needs no model.
                write_lucene(self._files / LUCENE_FOLDER, contents.passages.passages())
            self._next.publish(self._folder)
        return self._next

    def close(self) -> None:
        """Keep the current generation, and the one before for workers that are just opening it."""
        if self._writer:
            self._writer.close()
        current = (read_manifest(self._folder) or self._current).generation
        keep = {f"{GENERATION_PREFIX}{number}" for number in (current, current - 1)}
        for files in self._folder.glob(f"{GENERATION_PREFIX}*"):
            if files.name not in keep:
                shutil.rmtree(files, ignore_errors=True)

    def _opened(self) -> ContentsWriter:
        if self._writer is None:
            shutil.rmtree(self._files, ignore_errors=True)  # Left by a build that was killed.
            self._writer = ContentsWriter(self._files, self._old)
        return self._writer

    def _old_ids(self) -> set[str]:
        return set() if self._old is None else self._old.ids()

    def _read_origins(self) -> Origins:
        if (recorded := read_origins(self._current.files(self._folder))) is not None:
            return recorded
        return {id_: UNKNOWN_PAGE if is_page(id_) else Origin("") for id_ in self._old_ids()}

    def _count(self, change: Change) -> None:
        self._changed.add(change.id)
        for stored, step in ((change.old, -1), (change.new, +1)):
            if stored:
                self._next.fact_checks += step * stored.is_fact_check
                self._next.documents += step * (not stored.is_fact_check)
                content = int(self._next.content, 16) ^ int.from_bytes(stored.digest)
                self._next.content = f"{content:x}"
