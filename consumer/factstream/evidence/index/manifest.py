"""The one file that says which generation of an index is current."""

import os
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import orjson

from factstream.evidence.index.files import read_versioned
from factstream.evidence.storage import Totals
from factstream.runtime.errors import FactstreamError

FORMAT = 2
MANIFEST_FILE = "factstream-index.json"
GENERATION_PREFIX = "factstream-generation-"
FEEDS_FOLDER = "factstream-feeds"
_Value = TypeVar("_Value")


class Manifest(Totals):
    format: int = FORMAT
    generation: int = 0
    lucene: bool = False
    unerased: int = 0
    """The passages that were removed since it was last compacted."""

    @property
    def version(self) -> str:
        """It is the same in every format."""
        identity = (1, self.embedding_model, self.content, self.lucene)
        return sha256(orjson.dumps(identity)).hexdigest()[:16]

    def files(self, folder: Path) -> Path:
        return folder / f"{GENERATION_PREFIX}{self.generation}"

    def require_model(self, name: str, folder: Path) -> None:
        if name != self.embedding_model:
            raise FactstreamError(
                f"the index {folder} was built with the embedding model '{self.embedding_model}', "
                f"but embedding_model is '{name}'. Set it back, or build an index in a new folder."
            )

    def publish(self, folder: Path) -> None:
        """Make this generation current. Its files reach the disk before anything names them."""
        files = self.files(folder)
        draft = files / MANIFEST_FILE
        draft.write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")
        for path in [*files.rglob("*"), files, folder]:
            _sync(path)
        draft.replace(folder / MANIFEST_FILE)
        _sync(folder)


def read_manifest(folder: Path) -> Manifest | None:
    """Return None if no index has been published in the folder."""
    return read_versioned(folder / MANIFEST_FILE, FORMAT, Manifest.model_validate)


def read_current(folder: Path, read: Callable[[Manifest | None], _Value]) -> _Value:
    """Start again if a build publishes meanwhile, since it may delete the files being read."""
    while True:
        manifest = read_manifest(folder)
        try:
            value = read(manifest)
        except FactstreamError:
            if read_manifest(folder) == manifest:
                raise
        else:
            if read_manifest(folder) == manifest:
                return value


def manifest_stamp(folder: Path) -> object:
    """Return something that changes with each publication, or None if there is no manifest."""
    try:
        status = (folder / MANIFEST_FILE).stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_ctime_ns


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
