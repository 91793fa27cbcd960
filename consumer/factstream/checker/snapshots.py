"""Holds the evidence that a refuted verdict saw, until the verdict is corrected."""

from collections.abc import Iterator
from contextlib import contextmanager

from cachetools import FIFOCache

from factstream.evidence.protocols import EvidenceStore, SnapshotGone

# Some verdicts are never corrected, and a held index keeps its deleted files on the disk.
_MAX_VERDICTS = 10_000
_MAX_SNAPSHOTS = 8


class HeldSnapshots:
    """Past either limit, the oldest verdicts lose their snapshot."""

    def __init__(self) -> None:
        self._by_verdict = FIFOCache[str, EvidenceStore](_MAX_VERDICTS)
        self._newest_id = 0

    def hold(self, verdict_id: str, snapshot: EvidenceStore) -> None:
        self._by_verdict[verdict_id] = snapshot
        if id(snapshot) != self._newest_id:
            self._newest_id = id(snapshot)
            held = list(dict.fromkeys(map(id, self._by_verdict.values())))
            expired = held[:-_MAX_SNAPSHOTS]
            for key in [key for key, value in self._by_verdict.items() if id(value) in expired]:
                self.release(key)

    def get(self, verdict_id: str) -> EvidenceStore | None:
        return self._by_verdict.get(verdict_id)

    @contextmanager
    def unless_gone(self, verdict_id: str) -> Iterator[None]:
        """If the store loses the held version, the next attempt takes the current one."""
        try:
            yield
        except SnapshotGone:
            self.release(verdict_id)
            raise

    def release(self, verdict_id: str) -> None:
        self._by_verdict.pop(verdict_id, None)
