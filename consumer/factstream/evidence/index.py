"""Opens the current version of an index."""

from collections.abc import Collection
from pathlib import Path

from factstream.errors import FactstreamError
from factstream.evidence.manifest import Manifest, read_manifest
from factstream.evidence.protocols import Hit, IndexSnapshot, Vectors
from factstream.evidence.settings import EvidenceSettings
from factstream.evidence.store import Store


class Generation:
    """A published state of factstream's own index."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.manifest = manifest
        self.version = manifest.version
        self.summary = f"{manifest.documents:,} documents, {manifest.passages:,} passages"
        self._store = open_store(folder, manifest)

    def by_words(self, query: str, k: int, hide: Collection[str], retriever: str) -> list[Hit]:
        return self._store.by_words(query, k, hide)

    def by_vector(self, vector: Vectors, k: int, hide: Collection[str]) -> list[Hit]:
        return self._store.by_vector(vector, k, hide)


def open_index(
    folder: Path, settings: EvidenceSettings, held: IndexSnapshot | None = None
) -> IndexSnapshot:
    """Return the current snapshot, which is `held` unless a newer one was published. Blocks."""
    manifest = read_manifest(folder)
    if manifest is None:
        raise FactstreamError(
            f"there is no index in {folder}. Build one: factstream index FILE... --index {folder}"
        )
    if isinstance(held, Generation) and held.manifest == manifest:
        return held
    manifest.require_model(settings.embedding_model, folder)
    return Generation(folder, manifest)


def open_store(folder: Path, manifest: Manifest) -> Store:
    try:
        return Store.open(manifest.files(folder))
    except (OSError, ValueError, RuntimeError) as error:
        raise FactstreamError(
            f"cannot open the index {folder}: {error}. If it is damaged, build one in a new folder."
        ) from error
