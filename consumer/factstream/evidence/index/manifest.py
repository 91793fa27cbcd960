"""The one file that says which generation of an index is current."""

import os
from hashlib import sha256
from pathlib import Path

import orjson
from pydantic import BaseModel

from factstream.runtime.errors import FactstreamError

FORMAT = 1
MANIFEST_FILE = "factstream-index.json"
GENERATION_PREFIX = "factstream-generation-"


class Manifest(BaseModel):
    format: int = FORMAT
    generation: int = 0
    embedding_model: str
    documents: int = 0
    passages: int = 0
    # The XOR of the documents' digests: it ignores their order, and follows each change.
    content: str = "0"
    lucene: bool = False

    @property
    def version(self) -> str:
        identity = (self.format, self.embedding_model, self.content, self.lucene)
        return sha256(orjson.dumps(identity)).hexdigest()[:16]

    @property
    def size(self) -> str:
        counts = {"document": self.documents, "passage": self.passages}
        return " in ".join(f"{n:,} {unit}{'' if n == 1 else 's'}" for unit, n in counts.items())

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
    file = folder / MANIFEST_FILE
    try:
        fields = orjson.loads(file.read_bytes())
        if fields["format"] != FORMAT:
            raise FactstreamError(
                f"the index {folder} has format {fields['format']}, and this factstream reads "
                f"format {FORMAT}. Build an index in a new folder."
            )
        return Manifest.model_validate(fields)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise FactstreamError(f"cannot read {file}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise FactstreamError(f"{file} is damaged. Build an index in a new folder.") from error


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
