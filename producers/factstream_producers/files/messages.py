"""Reads the messages of some files, and gives an id to each that has none."""

import ast
import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from uuid import uuid4

import orjson
from cachetools import LRUCache
from pydantic import TypeAdapter, ValidationError

from factstream_producers.errors import InputError
from factstream_producers.files.rows import Layout, Line, read_rows
from factstream_producers.files.tables import SPLIT_ROW, Cells, NoHeader
from factstream_producers.limits import MAX_CONTEXT_CHARACTERS
from factstream_producers.readers import (
    Batch,
    FormatSettings,
    ReadResult,
    Skip,
    Streams,
    read_object,
    read_text,
)
from factstream_producers.readers.json_values import Object, meant_as_json, parse_json, to_json
from factstream_producers.readers.mastodon import FORMAT as MASTODON
from factstream_producers.readers.messages import plain_name
from factstream_schemas import Message
from factstream_schemas.dates import parse_time
from factstream_schemas.message import EVIDENCE_NAMES

_POSTS_REMEMBERED = 20_000
# What databases, spreadsheets and data frames write for a missing value.
_NO_VALUE = ("NULL", "null", r"\N", "#N/A", "NaN", "nan", "None")
_OPENS_LIST_OR_DICT = re.compile(r"""\[?\{['"]|\[['"]""")
_BOOLEAN = TypeAdapter(bool)


@dataclass(frozen=True)
class Entry:
    """`place` is for people: "posts.jsonl, line 3"."""

    place: str
    content: Message | Skip | InputError


class MessageFiles:
    """One run over some files. `-` is standard input."""

    def __init__(
        self,
        settings: FormatSettings | None = None,
        *,
        layout: Layout | None = None,
        encoding: str | None = None,
    ) -> None:
        self._settings = settings or FormatSettings()
        self._layout = layout
        self._encoding = encoding
        self._fingerprints: Counter[str] = Counter()
        self._posts: LRUCache[str | None, bytes] = LRUCache(_POSTS_REMEMBERED)

    def read(self, name: str | Path) -> Iterator[Entry]:
        """Yield entries as they arrive. Raises InputError if the rest cannot be read."""
        label = "standard input" if name == "-" else str(name)
        generated_ids = self._generated_ids(name)
        try:
            for row, found in self._read_rows(name):
                place = f"{label}, {row}"
                if not isinstance(found, list):
                    yield Entry(place, found)
                    continue
                if isinstance(found, Batch):
                    yield from (Entry(place, other) for other in found.left_out)
                for message in found:
                    message.id = message.id or next(generated_ids)
                    yield Entry(place, Skip.REPEAT if self._is_repeat(message) else message)
        except InputError as error:
            hint = " If it has another name, set --text-field." * isinstance(error, NoHeader)
            raise InputError(f"cannot read {label}: {error}{hint}") from None

    def _read_rows(self, name: str | Path) -> Iterator[tuple[str, ReadResult | InputError]]:
        text_field = self._settings.text_field
        rows = read_rows(
            name,
            layout=self._layout,
            columns=[text_field or "text"],
            encoding=self._encoding,
        )
        streams = Streams()
        for row in rows:
            try:
                yield row.place, self._read_row(row.value, streams)
            except InputError as error:
                yield row.place, error

    def _read_row(self, value: object, streams: Streams) -> ReadResult:
        if isinstance(value, InputError):
            raise value
        if isinstance(value, Line):
            # Otherwise a table that lacks the column would be checked as prose.
            if self._settings.text_field and self._layout != "text" and not meant_as_json(value):
                raise InputError(f"it has no '{self._settings.text_field}', as it is plain text")
            return read_text(str(value), self._settings, streams)
        if isinstance(value, Cells):
            return read_object(self._typed(value), self._settings, streams)
        if isinstance(value, str):
            return read_text(value, self._settings, streams)
        return read_object(value, self._settings, streams)

    def _typed(self, cells: Cells) -> Object:
        """A table holds only text: an empty cell is no value, and some cells are JSON."""
        settings = self._settings
        text_name = plain_name(settings.text_field or "text")
        id_name = plain_name(settings.id_field or "id")
        evidence_name = plain_name(settings.evidence_field or "evidence")
        cells = cells.with_whole_numbers(id_name)
        fields: Object = {n: cell for n, cell in cells.items() if cell not in ("", *_NO_VALUE)}
        fields |= {name: cells[name] for name in cells.keys() & {text_name}}
        fields |= {name: fields.get(name, "") for name in cells.keys() & {id_name}}
        if fields.get("created_at", "").endswith((".", "!", "?")) and not parse_time(
            fields["created_at"]
        ):
            raise InputError(f"its created_at is no time. {SPLIT_ROW}")
        if "deleted" in fields:
            with suppress(ValidationError):
                fields["deleted"] = _BOOLEAN.validate_python(fields["deleted"])
        lists = {name for name in ("history", *EVIDENCE_NAMES) if fields.get(name, "")[:1] == "["}
        for name in fields.keys() & {"metadata", evidence_name, *lists}:
            cell = cells[name]
            if meant_as_json(cell) or (_OPENS_LIST_OR_DICT.match(cell) and cell[-1] in "]}"):
                fields[name] = _structure(name, cell)
        return fields

    def _generated_ids(self, name: str | Path) -> Iterator[str]:
        """No two files share an id, and sending a file again does not double its results."""
        if name == "-" or not Path(name).is_file():
            prefix = uuid4().hex[:16]  # A pipe cannot be read twice.
        else:
            prefix = self._fingerprint(name)
            self._fingerprints[prefix] += 1
            if (copies := self._fingerprints[prefix]) > 1:
                prefix += f".{copies}"
        yield from (f"{prefix}-{ordinal}" for ordinal in count(1))

    def _fingerprint(self, name: str | Path) -> str:
        digest = hashlib.sha256()
        with suppress(InputError):  # The reading that is under way will report it.
            for _, found in self._read_rows(name):
                for message in found if isinstance(found, list) else ():
                    digest.update(_digest(message))
        return digest.hexdigest()[:16]

    def _is_repeat(self, message: Message) -> bool:
        """Every boost of a Mastodon post repeats it."""
        if message.metadata.get("format") != MASTODON:
            self._posts.pop(message.id, None)
            return False
        before, self._posts[message.id] = self._posts.get(message.id), _digest(message)
        return before == self._posts[message.id]


def _structure(column: str, cell: str) -> object:
    """Read JSON, or a list or dict as Python prints it, which is how pandas saves one."""
    try:
        return parse_json(cell)
    except InputError as error:
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            # NumPy prints no commas, and Python would join such strings into one.
            if (
                len(cell) <= MAX_CONTEXT_CHARACTERS
                and repr(value := ast.literal_eval(cell)) == cell
            ):
                return parse_json(to_json(value).decode())
        raise InputError(f"'{column}': {error}") from None


def _digest(message: Message) -> bytes:
    fields = orjson.dumps(message.model_dump(mode="json"), option=orjson.OPT_SORT_KEYS)
    return hashlib.sha256(fields).digest()
