"""Matches the files that were read to what an index holds of them.

A page's id is its path from the working directory, so only its origin tells which page it is.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path

from factstream.evidence.ingest.corpus import Corpus, is_page, page_id
from factstream.evidence.protocols import Document
from factstream.evidence.storage import Draft, Origin
from factstream_schemas import Passage

UNKNOWN_PAGE = Origin("", "page")
"""The origin of a page that was indexed before origins were recorded."""


class Mirror:
    """Its calls block. It holds a little for each file, and nothing for each record."""

    def __init__(self, corpus: Corpus, draft: Draft, holds: Callable[[Document], bool]) -> None:
        """`holds` tells whether the index has this very document."""
        # Links to folders are followed now, and not when recorded, since they may be repointed.
        real_folder = cache(lambda folder: Path(os.path.realpath(folder)))
        self._real = cache(lambda file: real_folder(Path(file).parent) / Path(file).name)
        self._is_page = lru_cache(1)(is_page)
        self._corpus = corpus
        self._draft = draft
        self._folders = list(map(real_folder, corpus.folders))
        self._read_whole = set(map(self._real, corpus.read_whole))
        self._read_pages = set(filter(is_page, self._read_whole))
        names = None if corpus.folders else {file.name for file in self._read_pages}
        self._origins = [at for at in draft.origins(names) if at.file and at.mount == corpus.mount]
        unknown = {document_id for document_id, _ in draft.ids([UNKNOWN_PAGE])}
        self.placed = self._inferred_origins(unknown, holds) if unknown else {}
        """The pages that had no recorded origin, and have one now."""
        self.unplaced = unknown - self.placed.keys()

    def documents(self) -> Iterator[tuple[Document, Origin]]:
        """Yield each document with its origin. A page that the index has keeps its id."""
        known: defaultdict[Path, list[str]] = defaultdict(list)
        for document_id, origin in self._held(lambda file: self._real(file) in self._read_pages):
            if is_page(document_id):
                known[self._real(origin)].append(document_id)
        taken = {document_id for ids in known.values() for document_id in ids}
        chosen: dict[Path, str] = {}
        for document, file in self._corpus.with_files():
            if isinstance(document, Passage) and self._is_page(file):
                usual, ids = str(document.id), known[self._real(file)]
                if usual in taken and usual not in ids:
                    usual = page_id(file, Path())  # Another page has it, so it goes by its path.
                document_id = min(ids, key=lambda id_: (id_ != usual, id_), default=usual)
                document_id = chosen.setdefault(self._real(file), document_id)
                document = document.model_copy(update={"id": document_id})
            yield document, Origin(str(file), self._corpus.mount)

    def missing(self) -> Iterator[str]:
        """Yield the ids that the index is to lose, unless they were among the documents."""
        is_withdrawn, is_gone = cache(self._is_withdrawn), cache(_is_gone)
        # The same folder in a new checkout gives its pages the same ids.
        prefixes = tuple(f"{page_id(folder, Path.cwd())}/" for folder in self._corpus.folders)
        held = self._held(lambda file: is_withdrawn(file) or (bool(prefixes) and is_gone(file)))
        return (id_ for id_, file in held if is_withdrawn(file) or id_.startswith(prefixes))

    def _held(self, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
        """Yield the id and the file of each document that the index has from such a file."""
        recorded = self._draft.ids([at for at in self._origins if is_wanted(at.file)])
        for document_id, origin in chain(recorded, self.placed.items()):
            if origin and is_wanted(origin.file):
                yield document_id, origin.file

    def _is_withdrawn(self, origin: str) -> bool:
        """A file that is there, but could not be read whole or was not read, keeps what it has."""
        file = self._real(origin)
        if self._is_in_a_folder(file):
            return file in self._read_whole or _is_gone(origin)
        return file in self._read_pages

    def _is_in_a_folder(self, file: Path) -> bool:
        return any(map(file.is_relative_to, self._folders))

    def _inferred_origins(
        self, unplaced: set[str], holds: Callable[[Document], bool]
    ) -> dict[str, Origin]:
        """Place the pages that have no recorded origin, where that is certain.

        A relative id could be any folder's, since its working directory is not known. It is a
        file's only if it has that file's content, or if the file takes that id now in any case.
        """
        files = {id_: id_ for id_ in unplaced if Path(id_).is_absolute()}
        for file in filter(is_page, self._corpus.read_whole):
            if (usual := page_id(file, Path.cwd())) in unplaced:
                files[usual] = str(file)
        for page, file in self._corpus.with_files():
            if not (isinstance(page, Passage) and self._is_page(file)):
                continue
            for old_id in unplaced.intersection(page_id(file, base) for base in file.parents):
                if holds(page.model_copy(update={"id": old_id})):
                    files[old_id] = str(file)
        return {id_: Origin(file, self._corpus.mount) for id_, file in files.items()}


def _is_gone(file: str) -> bool:
    """A file that we may not look at is not gone."""
    try:
        Path(file).stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
