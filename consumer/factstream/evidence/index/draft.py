"""Builds the next generation of an index beside the current one, then switches to it."""

import asyncio
import logging
import shutil
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from factstream.evidence.feeds.state import StateFolder
from factstream.evidence.index.changes import MAX_IDS, Build, record_build
from factstream.evidence.index.contents import FACT_CHECKS_FOLDER, Contents
from factstream.evidence.index.lucene import LUCENE_FOLDER, require_lucene, write_lucene
from factstream.evidence.index.manifest import (
    FEEDS_FOLDER,
    FORMAT,
    GENERATION_PREFIX,
    MANIFEST_FILE,
    Manifest,
    read_current,
    read_manifest,
)
from factstream.evidence.index.vectors import MOST_REMOVED, SegmentWriter
from factstream.evidence.index.words import Entry, Words, WordsWriter
from factstream.evidence.ingest.corpus import is_page
from factstream.evidence.ingest.mirror import UNKNOWN_PAGE
from factstream.evidence.protocols import FactCheck, Vectors
from factstream.evidence.storage import Change, Draft, Origin, Stored, passage_key
from factstream.runtime.errors import FactstreamError

logger = logging.getLogger(__name__)

_LOCK_FILE = "factstream-index.lock"
_FULL_BELOW_BYTES = 1 << 20
# Writing this many passages anew takes about a second.
_ALWAYS_COMPACTED = 5000


@dataclass(frozen=True)
class FolderStorage:
    folder: Path
    lucene: bool = False
    compact: bool = False

    def totals(self) -> Manifest | None:
        return read_manifest(self.folder)

    def require_buildable(self, embedding_model: str) -> None:
        """Refuse another model's index, someone's other files, and Lucene without Java."""
        folder = self.folder
        if manifest := self.totals():
            manifest.require_model(embedding_model, folder)
        elif folder.exists():
            ours = (_LOCK_FILE, MANIFEST_FILE, GENERATION_PREFIX, FEEDS_FOLDER, "lost+found", ".")
            if not folder.is_dir() or any(not f.name.startswith(ours) for f in folder.iterdir()):
                raise FactstreamError(
                    f"{folder} exists and is not a factstream index. Name a new or empty folder."
                )
        if self.lucene or (manifest and manifest.lucene):
            require_lucene()

    def holding(self, ids: Collection[str]) -> set[str]:
        def held(manifest: Manifest | None) -> set[str]:
            contents = manifest and Contents.open(self.folder, manifest)
            return set(filter(contents.document, ids)) if contents else set()

        return read_current(self.folder, held) if ids else set()

    def feed_states(self) -> StateFolder:
        return StateFolder(self.folder)

    @asynccontextmanager
    async def draft(self, embedding_model: str) -> AsyncIterator[Draft]:
        with _naming_disk_faults(self.folder):
            await asyncio.to_thread(self.require_buildable, embedding_model)
            async with _only_builder(self.folder):
                yield await asyncio.to_thread(_Draft, self, embedding_model)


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
            cause = "its disk is full"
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

    def __init__(self, storage: FolderStorage, embedding_model: str) -> None:
        """It only reads, since a build that is cancelled meanwhile gives up the folder."""
        self._folder = folder = storage.folder
        self._compacts = storage.compact
        self._current = read_manifest(folder) or Manifest(embedding_model=embedding_model)
        self._current.require_model(embedding_model, folder)
        self._old = Contents.open(folder, self._current) if self._current.generation else None
        self._old_words = [part.words for part in self._old.parts] if self._old else []
        self.is_new = self._old is None
        following = {"format": FORMAT, "generation": self._current.generation + 1}
        self._next = self._current.model_copy(update=following)
        self._next.lucene |= storage.lucene
        self._files = self._next.files(folder)
        self._changed: list[str] = []
        self._writers: dict[bool, _Writer] = {}
        """By whether it is for the fact-checks."""

    def stored(self, ids: Collection[str]) -> dict[str, Stored]:
        return {id_: entries[0].stored for id_ in ids if (entries := self._document(id_))}

    def origins(self, names: Collection[str] | None) -> set[Origin]:
        recorded = (words.origins(names) for words in self._old_words if not words.is_format_1)
        return set().union(*recorded)

    def ids(self, origins: Collection[Origin] | None) -> Iterator[tuple[str, Origin | None]]:
        wanted = None if origins is None else set(origins)
        for words in self._old_words if wanted != set() else ():
            for key, hit, stored in _scan(words, wanted):
                if key == passage_key(stored.digest, 0):
                    yield hit.id, stored.origin

    def write(self, changes: Sequence[Change], vectors: Vectors) -> None:
        with _naming_disk_faults(self._folder):  # Before the draft's space is freed.
            for change in changes:
                self._apply(change)
            keys = np.array([key for change in changes for key, _ in change.rows], np.uint64)
            kinds = np.array([isinstance(hit, FactCheck) for c in changes for _, hit in c.rows])
            for kind in set(kinds.tolist()):
                self._writer(kind).vectors.add(keys[kinds == kind], vectors[kinds == kind])

    def publish(self) -> Manifest:
        self._compacts |= self._is_due_for_compaction()
        if not (self._writers or self._compacts or self._next.version != self._current.version):
            return self._current
        if self._compacts:
            self._next.unerased = 0
        with _naming_disk_faults(self._folder):
            passages = self._writer(False).finish(self._compacts)
            if self._next.fact_checks or True in self._writers:
                self._writer(True).finish(self._compacts)
            if self._old:
                build = Build(self._current.version, self._changed)
                record_build(self._old.files, self._files, self._next.generation, build)
            if self._next.lucene:
                # Anserini's indexer cannot remove a document, and this needs no model.
                write_lucene(self._files / LUCENE_FOLDER, passages.scan())
            self._next.publish(self._folder)
        if self._next.unerased > self._current.unerased:
            logger.warning(
                "The index's files may still hold the text of removed passages (%d). To erase it: "
                "factstream index --compact --index %s",
                self._next.unerased,
                self._folder,
            )
        return self._next

    def _is_due_for_compaction(self) -> bool:
        """A large index waits until its updates together have cost about as much."""
        size, unerased = self._next.passages + self._next.fact_checks, self._next.unerased
        return unerased > (0 if size <= _ALWAYS_COMPACTED else MOST_REMOVED * size)

    def close(self) -> None:
        """Keep the generation before the current one too, unless its text was to be erased.

        On a network file system, a worker cannot read files that another machine has deleted.
        """
        for writer in self._writers.values():
            with suppress(ValueError):  # The failure that ended the build.
                writer.words.close()
        current = (read_manifest(self._folder) or self._current).generation
        numbers = [current] if self._compacts else [current, current - 1]
        keep = {f"{GENERATION_PREFIX}{number}" for number in numbers}
        for files in self._folder.glob(f"{GENERATION_PREFIX}*"):
            if files.name not in keep:
                shutil.rmtree(files, ignore_errors=True)

    def _document(self, document_id: str) -> list[Entry]:
        return [_placed(e, words) for words in self._old_words for e in words.document(document_id)]

    def _apply(self, change: Change) -> None:
        rows, old_rows = change.rows, [entry[:2] for entry in self._document(change.id)]
        if change.old:
            writer = self._writer(change.old.is_fact_check)
            writer.words.remove(change.id)
            if change.changes_text:
                writer.vectors.remove([key for key, _ in old_rows])
        if new := change.new:
            entries = (Entry(key, hit, new) for key, hit in rows or old_rows)
            self._writer(new.is_fact_check).words.add(entries)
        if change.changes_text:
            self._count(change, len(old_rows))

    def _count(self, change: Change, old_passages: int) -> None:
        if len(self._changed) <= MAX_IDS:
            self._changed.append(change.id)
        if change.old:
            self._next.count(change.old, old_passages, -1)
            self._next.unerased += old_passages
        if change.new:
            self._next.count(change.new, len(change.rows), +1)

    def _writer(self, for_fact_checks: bool) -> "_Writer":
        if not self._writers:
            shutil.rmtree(self._files, ignore_errors=True)  # Left by a build that was killed.
        if for_fact_checks not in self._writers:
            name = FACT_CHECKS_FOLDER if for_fact_checks else ""
            old = self._old and (self._old.fact_checks if for_fact_checks else self._old.passages)
            folder, old_folder = self._files / name, self._current.files(self._folder) / name
            is_shared = old and not old.words.is_format_1
            vectors = SegmentWriter(folder, old.segments if old else [])
            words = WordsWriter(folder, old_folder if is_shared else None)
            self._writers[for_fact_checks] = _Writer(words, vectors)
            if old and not is_shared:
                words.add(_scan(old.words, None))
        return self._writers[for_fact_checks]


class _Writer(NamedTuple):
    words: WordsWriter
    vectors: SegmentWriter

    def finish(self, compact: bool) -> Words:
        self.vectors.finish(compact=compact)
        return self.words.finish_compacted() if compact else self.words.finish()


def _scan(words: Words, origins: set[Origin] | None) -> Iterator[Entry]:
    found = words.scan(None if words.is_format_1 else origins)
    entries = (_placed(entry, words) for entry in found)
    return (entry for entry in entries if origins is None or entry.stored.origin in origins)


def _placed(entry: Entry, words: Words) -> Entry:
    """Format 1 recorded no origins."""
    if not words.is_format_1:
        return entry
    origin = UNKNOWN_PAGE if is_page(entry.hit.id) else Origin("")
    return entry._replace(stored=entry.stored._replace(origin=origin))
