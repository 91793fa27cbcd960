"""Follows an index as builds publish new versions of it."""

import asyncio
import logging
import threading
from abc import ABC, abstractmethod
from pathlib import Path

from factstream.evidence.index.manifest import manifest_stamp
from factstream.evidence.index.snapshot import open_index
from factstream.evidence.protocols import IndexSnapshot
from factstream.evidence.settings import EvidenceSettings
from factstream.runtime.errors import FactstreamError

logger = logging.getLogger(__name__)


class LiveIndex(ABC):
    def __init__(self) -> None:
        """Open the current version. Blocks, and raises FactstreamError."""
        self.current = self._open(None)
        self._refreshing = threading.Lock()
        self._last_refusal = ""

    @abstractmethod
    async def newest(self) -> IndexSnapshot:
        """Return the newest version that can be opened."""

    @abstractmethod
    def _open(self, held: IndexSnapshot | None) -> IndexSnapshot:
        """Return `held`, unless a newer version was published."""

    def _refresh(self) -> None:
        with self._refreshing:
            try:
                newest = self._open(self.current)
            except FactstreamError as error:
                if str(error) != self._last_refusal:
                    logger.warning("Keeping the index that is already open: %s", error)
                self._last_refusal = str(error)
                return
            if newest is not self.current:
                logger.info("Now using index version %s: %s.", newest.version, newest.summary)
            self.current, self._last_refusal = newest, ""


class LiveFolder(LiveIndex):
    def __init__(self, folder: Path, settings: EvidenceSettings) -> None:
        self._folder = folder
        self._settings = settings
        self._stamp: object = None
        super().__init__()

    async def newest(self) -> IndexSnapshot:
        # A look at the manifest costs far less than a turn in a thread.
        stamp = manifest_stamp(self._folder)
        if stamp is None or stamp != self._stamp:
            await asyncio.to_thread(self._refresh)
            self._stamp = None if self._last_refusal else stamp
        return self.current

    def _open(self, held: IndexSnapshot | None) -> IndexSnapshot:
        return open_index(self._folder, self._settings, held)
