"""Chooses between an index in a folder and one in OpenSearch."""

from factstream.evidence.index.draft import FolderStorage
from factstream.evidence.index.live import LiveFolder, LiveIndex
from factstream.evidence.opensearch.address import IndexAddress
from factstream.evidence.opensearch.snapshot import LiveOpenSearch
from factstream.evidence.opensearch.storage import OpenSearchStorage
from factstream.evidence.settings import EvidenceSettings, IndexSettings
from factstream.evidence.storage import Storage
from factstream.runtime.errors import FactstreamError
from factstream.runtime.metrics import CheckerMetrics


def storage_of(settings: IndexSettings, lucene: bool = False, compact: bool = False) -> Storage:
    """Return the index to build. Nothing is read yet."""
    if settings.index is None:
        raise FactstreamError("say where the index goes, with --index DIR")
    if not isinstance(settings.index, IndexAddress):
        return FolderStorage(settings.index, lucene, compact)
    if lucene or compact:
        raise FactstreamError(f"--{'lucene' if lucene else 'compact'} needs an index in a folder")
    return OpenSearchStorage(settings.index, settings)


def live_index(
    settings: EvidenceSettings, metrics: CheckerMetrics | None = None
) -> LiveIndex | None:
    """Open the index to search, if one is set. Blocks, and raises FactstreamError."""
    if isinstance(settings.index, IndexAddress):
        return LiveOpenSearch(settings.index, settings, metrics)
    return LiveFolder(settings.index, settings) if settings.index else None
