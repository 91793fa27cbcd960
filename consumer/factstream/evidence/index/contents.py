"""A generation's passages, and its fact-checks beside them.

They are two indexes, so that no search for evidence can find a claim that was rated false.
"""

from dataclasses import dataclass
from pathlib import Path

from factstream.evidence.index.manifest import Manifest
from factstream.evidence.index.passage_index import PassageIndex
from factstream.evidence.index.words import Entry
from factstream.evidence.protocols import Hit
from factstream.runtime.errors import FactstreamError

FACT_CHECKS_FOLDER = "fact-checks"


@dataclass(frozen=True)
class Contents:
    """An id is in one of the two at most. Its calls block."""

    files: Path
    passages: PassageIndex
    fact_checks: PassageIndex | None

    @classmethod
    def open(cls, folder: Path, manifest: Manifest, *, load: bool = False) -> "Contents":
        """`load` maps the vectors now, for a reader that may outlive the generation's files."""
        files = manifest.files(folder)
        try:
            checks = PassageIndex.open(files / FACT_CHECKS_FOLDER) if manifest.fact_checks else None
            contents = cls(files, PassageIndex.open(files), checks)
            for part in contents.parts if load else ():
                part.load()
            return contents
        except (OSError, ValueError, RuntimeError) as error:
            raise FactstreamError(
                f"cannot open the index {folder}: {error}. "
                "If it is damaged, build one in a new folder."
            ) from error

    @property
    def parts(self) -> list[PassageIndex]:
        return [part for part in (self.passages, self.fact_checks) if part]

    def document(self, document_id: str) -> list[Entry]:
        return [entry for part in self.parts for entry in part.words.document(document_id)]

    def passages_of(self, document_id: str) -> list[Hit]:
        return [entry.hit for entry in self.document(document_id)]
