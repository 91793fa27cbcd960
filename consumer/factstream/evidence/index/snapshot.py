"""Opens the current version of an index."""

from collections.abc import Collection
from pathlib import Path

from factstream.evidence.index.changes import changed_since, read_builds
from factstream.evidence.index.contents import Contents
from factstream.evidence.index.lucene import (
    LUCENE_FOLDER,
    LuceneOnlyIndex,
    LuceneSearcher,
    lucene_version,
)
from factstream.evidence.index.manifest import Manifest, read_current
from factstream.evidence.protocols import Hit, IndexSnapshot, Vectors
from factstream.evidence.settings import LUCENE_RETRIEVERS, EvidenceSettings
from factstream.runtime.errors import FactstreamError


class Generation:
    """A published state of factstream's own index."""

    def __init__(self, folder: Path, manifest: Manifest, retrievers: Collection[str]) -> None:
        self.manifest = manifest
        self.version = manifest.version
        self.summary = manifest.size
        contents = Contents.open(folder, manifest, load=True)
        self._builds = read_builds(contents.files)
        self.passages_of = contents.passages_of
        self._passages = contents.passages
        self.fact_checks = contents.fact_checks
        self._lucene: LuceneSearcher | None = None
        if wanted := LUCENE_RETRIEVERS.intersection(retrievers):
            if not manifest.lucene:
                raise FactstreamError(
                    f"the retriever {min(wanted)} needs a Lucene index. Add one: "
                    f"factstream index --lucene --index {folder}"
                )
            self._lucene = LuceneSearcher(manifest.files(folder) / LUCENE_FOLDER, "rm3" in wanted)

    def by_words(self, query: str, k: int, retriever: str) -> list[Hit]:
        if retriever not in LUCENE_RETRIEVERS:
            return self._passages.by_words(query, k)
        if self._lucene is None:
            raise FactstreamError(f"the index was opened without {retriever} among the retrievers")
        found = self._lucene.search(query, k, retriever)
        return [self._passages.words.passage(int(key)) for key, _ in found]

    def by_vector(self, vector: Vectors, k: int) -> list[tuple[Hit, float]]:
        return self._passages.by_vector(vector, k)

    def changed_since(self, version: str) -> frozenset[str] | None:
        """Return the ids that were added, replaced or removed, or None if that is not known."""
        return frozenset() if version == self.version else changed_since(self._builds, version)


def open_index(
    folder: Path, settings: EvidenceSettings, held: IndexSnapshot | None = None
) -> IndexSnapshot:
    """Return the current snapshot, which is `held` unless a newer one was published. Blocks."""
    return read_current(folder, lambda manifest: _open(folder, manifest, settings, held))


def _open(
    folder: Path, manifest: Manifest | None, settings: EvidenceSettings, held: IndexSnapshot | None
) -> IndexSnapshot:
    if manifest is None:
        if version := lucene_version(folder):
            if held is not None and held.version == version:
                return held
            return LuceneOnlyIndex(folder, version, "rm3" in settings.retrievers)
        raise FactstreamError(
            f"there is no index in {folder}. Build one: factstream index FILE... --index {folder}"
        )
    if isinstance(held, Generation) and held.manifest == manifest:
        return held
    manifest.require_model(settings.embedding_model, folder)
    return Generation(folder, manifest, settings.retrievers)
