"""The contract between a build and the place where its index is stored."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from pydantic import BaseModel

from factstream.evidence.protocols import Hit, Vectors

if TYPE_CHECKING:
    from factstream.evidence.feeds.state import States

_Item = TypeVar("_Item")
Row = tuple[int, Hit]
"""A passage, after its key."""


class Origin(NamedTuple):
    """The file that a document was read from."""

    file: str
    """An absolute path, which may hold lone surrogates. Empty if it was not recorded."""
    mount: str = ""
    """What was mounted there, if different folders take turns at that path."""


class Stored(NamedTuple):
    """What an index keeps about a document or a fact-check, besides its passages."""

    digest: bytes
    is_fact_check: bool
    origin: Origin | None


@dataclass(frozen=True)
class Change:
    """What a build does to one id. Where the digests are equal, only the origin changes."""

    id: str
    old: Stored | None
    new: Stored | None
    rows: Sequence[Row] = ()
    """All the passages of a new text. Their keys depend only on its digest."""

    @property
    def changes_text(self) -> bool:
        return not (self.old and self.new and self.old.digest == self.new.digest)


class Totals(BaseModel, ABC):
    """What a version of an index holds. Each store's manifest adds to it."""

    embedding_model: str
    documents: int = 0
    passages: int = 0
    fact_checks: int = 0
    content: str = "0"
    """The XOR of the documents' digests: it ignores their order, and follows each change."""

    @property
    @abstractmethod
    def version(self) -> str: ...

    @property
    def size(self) -> str:
        parts = []
        if self.documents or not self.fact_checks:
            parts += [f"{_count(self.documents, 'document')} in {_count(self.passages, 'passage')}"]
        if self.fact_checks:
            parts += [_count(self.fact_checks, "fact-check")]
        return " and ".join(parts)

    def count(self, stored: Stored, passages: int, step: int) -> None:
        """`step` is +1 for what is added, and -1 for what is removed."""
        self.content = f"{int(self.content, 16) ^ int.from_bytes(stored.digest):x}"
        if stored.is_fact_check:
            self.fact_checks += step
        else:
            self.documents += step
            self.passages += step * passages


class Draft(Protocol):
    """An index while one build changes it. Its calls block, and all come from one thread.

    A build changes an id at most once, so a lookup need not see that build's own writes.
    """

    @property
    def is_new(self) -> bool:
        """Whether nothing was ever published here."""

    def stored(self, ids: Collection[str]) -> dict[str, Stored]:
        """Look up at most a few hundred ids. Leave out those that the index lacks."""

    def origins(self, names: Collection[str] | None) -> Iterable[Origin]:
        """Return each origin once. Those whose file has none of these names may be left out."""

    def ids(self, origins: Collection[Origin] | None) -> Iterator[tuple[str, Origin | None]]:
        """Yield each id from these origins once, or else all. Writes go on meanwhile."""

    def write(self, changes: Sequence[Change], vectors: Vectors) -> None:
        """There is a vector for each row of the changes, in their order. There may be none."""

    def publish(self) -> Totals:
        """Make the changes, if there were any, into a version that workers pick up."""

    def close(self) -> None:
        """The last call, whether the build was published, failed or was cancelled."""


class Storage(Protocol):
    """The place of an index, which need not exist yet. Its plain calls block."""

    def totals(self) -> Totals | None:
        """Return None if nothing was ever published here."""

    def require_buildable(self, embedding_model: str) -> None:
        """Raise at once what `draft` would."""

    def holding(self, ids: Collection[str]) -> set[str]:
        """Return those of the ids that the index has."""

    def feed_states(self) -> "States": ...

    def draft(self, embedding_model: str) -> AbstractAsyncContextManager[Draft]:
        """Refuse another model's index. Errors of the build pass through here, to be named."""


def passage_key(digest: bytes, position: int) -> int:
    """Return 63 bits, which also order the passages that a search finds equally good."""
    return int.from_bytes(sha256(digest + position.to_bytes(4)).digest()[:8]) >> 1


def chunks(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    rest = iter(items)
    while chunk := list(islice(rest, size)):
        yield chunk


def _count(number: int, unit: str) -> str:
    return f"{number:,} {unit}{'' if number == 1 else 's'}"
