"""The file of those who may review in the monitor. It holds hashes, and never a key."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from factstream.runtime.errors import FactstreamError

_LONGEST_NAME = 100


class _File(BaseModel):
    format: Literal[1] = 1
    reviewers: dict[str, str] = {}
    """By name, the hash of the reviewer's read pass."""


def read_pass(key: str) -> str:
    """Return a credential that reads as the key does, cannot review, and does not reveal the key.

    It is what a cookie holds, since browsers send a host's cookies to all of its ports.
    """
    return _hash(key)


def is_name(name: str) -> bool:
    return 0 < len(name) <= _LONGEST_NAME and name.isprintable() and name == name.strip()


class Reviewers:
    """Every call reads the file, so a change takes effect in a running monitor."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def names(self) -> list[str]:
        return sorted(self._read().reviewers, key=str.casefold)

    def with_key(self, key: str) -> str | None:
        return self.with_pass(read_pass(key))

    def with_pass(self, given: str) -> str | None:
        names = {hashed: name for name, hashed in self._read().reviewers.items()}
        return names.get(_hash(given))

    def add(self, name: str) -> str:
        """Return the reviewer's new key. An earlier one stops working."""
        if not is_name(name):
            raise FactstreamError(
                f"a reviewer's name has 1 to {_LONGEST_NAME} printable characters, "
                "and no space at either end."
            )
        key = secrets.token_urlsafe(24)
        with self._editing() as reviewers:
            reviewers[name] = _hash(read_pass(key))
        return key

    def remove(self, name: str) -> None:
        with self._editing() as reviewers:
            if not reviewers.pop(name, None):
                raise FactstreamError(f"{self.path} has no reviewer named '{name}'.")

    def _read(self) -> _File:
        try:
            return _File.model_validate_json(self.path.read_bytes())
        except FileNotFoundError:
            return _File()
        except OSError as error:
            raise FactstreamError(f"cannot read {self.path}: {error.strerror}.") from None
        except ValidationError:
            raise FactstreamError(
                f"{self.path} is not a reviewers file of format 1. Name another with "
                "--monitor-reviewers, or delete it and add the reviewers again."
            ) from None

    @contextmanager
    def _editing(self) -> Iterator[dict[str, str]]:
        draft = self.path.with_name(f"{self.path.name}.new")
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(f"{self.path}.lock"):
                file = self._read()
                yield file.reviewers
                draft.touch(0o600)
                draft.write_text(file.model_dump_json(indent=2) + "\n", encoding="utf-8")
                draft.replace(self.path)
        except OSError as error:
            raise FactstreamError(f"cannot write {self.path}: {error.strerror}.") from None


def _hash(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()
