"""What is remembered of a source between runs: what it listed, and which documents that gave.

The index has the last word. A page whose documents it lacks is fetched again.
"""

import os
from collections.abc import Collection
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Protocol

from pydantic import BaseModel, Field

from factstream.evidence.feeds.fetcher import Conditions
from factstream.evidence.feeds.listings import Entry
from factstream.evidence.index.files import read_versioned
from factstream.evidence.index.manifest import FEEDS_FOLDER
from factstream.runtime.errors import FactstreamError

_FORMAT = 1


class Listing(BaseModel):
    version: str = ""
    conditions: Conditions = {}
    entries: list[Entry] = []


class Page(BaseModel):
    version: str = ""
    """Its entry's version when it was last read."""
    conditions: Conditions = {}
    ids: list[str] = []
    is_news: bool = True
    tried_at: float = 0
    title: str = ""
    characters: int = 0
    shrunk_at: float | None = None
    """Since when it has answered with another title and far less text."""


class SourceState(BaseModel):
    format: int = Field(_FORMAT, le=_FORMAT)
    listings: dict[str, Listing] = {}
    pages: dict[str, Page] = {}

    @property
    def ids(self) -> set[str]:
        return {document_id for page in self.pages.values() for document_id in page.ids}

    def forget_missing(self, indexed: Collection[str]) -> None:
        for key, page in self.pages.items():
            if (ids := [id_ for id_ in page.ids if id_ in indexed]) != page.ids:
                self.pages[key] = Page(ids=ids, is_news=page.is_news)
                self.listings = {}  # A feed may hold the text itself.

    def until_indexed(self, new: "SourceState") -> "SourceState":
        """Return a state that is true whether or not the build of `new` is published."""
        pages = dict(self.pages)
        for key, page in new.pages.items():
            if added := set(page.ids) - set((old := pages.get(key, Page())).ids):
                pages[key] = Page(ids=[*old.ids, *sorted(added)], is_news=page.is_news)
        return SourceState(pages=pages)


class States(Protocol):
    """By each source's key. Its calls block."""

    def keys(self) -> set[str]: ...

    def read(self, key: str) -> SourceState:
        """Return an empty state for a new source."""

    def write(self, key: str, state: SourceState) -> None: ...


class StateFolder:
    """One file for each source, beside the index's generations. Its calls block."""

    def __init__(self, index: Path) -> None:
        self._folder = index / FEEDS_FOLDER

    def keys(self) -> set[str]:
        return {file.stem for file in self._folder.glob("*.json")}

    def read(self, key: str) -> SourceState:
        file = self._folder / f"{key}.json"
        return read_versioned(file, _FORMAT, SourceState.model_validate) or SourceState()

    def write(self, key: str, state: SourceState) -> None:
        """Only its owner can read the file, since a private feed's links may hold its key."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with NamedTemporaryFile(dir=self._folder, suffix=".tmp", delete=False) as draft:
                draft.write(state.model_dump_json().encode())
                draft.flush()
                os.fsync(draft.fileno())
            Path(draft.name).replace(self._folder / f"{key}.json")
        except OSError as error:
            raise FactstreamError(f"cannot write in {self._folder}: {error.strerror}") from error
