"""A generation's passages, and its fact-checks beside them.

They are two indexes, so that no search for evidence can find a claim that was rated false.
"""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from factstream.evidence.index.manifest import Manifest
from factstream.evidence.index.passage_index import (
    PassageIndex,
    PassageIndexWriter,
    Row,
    StoredDocument,
)
from factstream.evidence.protocols import FactCheck, Hit, Vectors
from factstream.runtime.errors import FactstreamError

FACT_CHECKS_FOLDER = "fact-checks"


@dataclass(frozen=True)
class Contents:
    """An id is in one of the two at most. Its calls block."""

    files: Path
    passages: PassageIndex
    fact_checks: PassageIndex | None

    @classmethod
    def open(cls, folder: Path, manifest: Manifest) -> "Contents":
        files = manifest.files(folder)
        try:
            checks = PassageIndex.open(files / FACT_CHECKS_FOLDER) if manifest.fact_checks else None
            return cls(files, PassageIndex.open(files), checks)
        except (OSError, ValueError, RuntimeError) as error:
            raise FactstreamError(
                f"cannot open the index {folder}: {error}. "
                "If it is damaged, build one in a new folder."
            ) from error

    def ids(self) -> set[str]:
        return {hit.id for part in self._parts() for _, hit in part.passages()}

    def document(self, document_id: str) -> StoredDocument | None:
        return next(filter(None, (part.document(document_id) for part in self._parts())), None)

    def passages_of(self, document_id: str) -> list[Hit]:
        stored = ((part, part.document(document_id)) for part in self._parts())
        return [part.passage(key) for part, found in stored if found for key in found.keys]

    def _parts(self) -> list[PassageIndex]:
        return [part for part in (self.passages, self.fact_checks) if part]


class ContentsWriter:
    """Writes a generation in `files`, starting from `old`. Its calls block."""

    def __init__(self, files: Path, old: Contents | None) -> None:
        self._files = files
        self._passages = PassageIndexWriter(files, old.files if old and old.passages else None)
        self._fact_checks = None
        if old and old.fact_checks:
            self._fact_checks = self._open_fact_checks(old.files / FACT_CHECKS_FOLDER)

    def add(self, rows: Sequence[Row], vectors: Vectors) -> None:
        checks = [at for at, (*_, hit) in enumerate(rows) if isinstance(hit, FactCheck)]
        if passages := [at for at, (*_, hit) in enumerate(rows) if not isinstance(hit, FactCheck)]:
            self._passages.add([rows[at] for at in passages], vectors[passages])
        if checks:
            self._fact_checks = self._fact_checks or self._open_fact_checks(None)
            self._fact_checks.add([rows[at] for at in checks], vectors[checks])

    def remove(self, document_id: str, stored: StoredDocument) -> None:
        writer = self._fact_checks if stored.is_fact_check else self._passages
        if writer:
            writer.remove(document_id, stored.keys)

    def finish(self) -> Contents:
        checks = self._fact_checks.finish() if self._fact_checks else None
        if not checks:
            shutil.rmtree(self._files / FACT_CHECKS_FOLDER, ignore_errors=True)
        return Contents(self._files, self._passages.finish(), checks or None)

    def close(self) -> None:
        for writer in filter(None, (self._passages, self._fact_checks)):
            with suppress(ValueError):  # The failure that ended the build.
                writer.close()

    def _open_fact_checks(self, old: Path | None) -> PassageIndexWriter:
        return PassageIndexWriter(self._files / FACT_CHECKS_FOLDER, old)
