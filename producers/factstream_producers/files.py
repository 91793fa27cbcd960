"""Reads messages from a file: JSON Lines, one JSON document, or text with one on each line."""

import hashlib
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from factstream_producers.decoding import decode_text
from factstream_producers.errors import InputError
from factstream_producers.formats import is_binary, parse_json, read_object, starts_as_json
from factstream_schemas import Message

_JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}
_TABLE_SUFFIXES = {".csv", ".tsv"}
_JSON_FIELD = re.compile(r"""\s*(\[\s*)?\{\s*["'][^"']*["']\s*:""")


@dataclass(frozen=True)
class Row:
    """A message, or why none could be read. `place` is for people: "posts.jsonl, line 3"."""

    place: str
    content: Message | InputError


def read_file(name: str | Path) -> Iterator[Row]:
    """Yield a file's rows; `-` is standard input. Raises InputError if it cannot be read at all.

    A message with no id gets one from the file's content and its place among the rows. So no
    two different files share an id, and sending a file again does not double its results.
    """
    label = "standard input" if str(name) == "-" else str(name)
    suffix = Path(name).suffix.lower()
    text = _read_text(name, label)
    if suffix in _TABLE_SUFFIXES:
        raise InputError(f"{label} is a table. Give JSON Lines, or text with one message a line.")
    # Not splitlines(): JSON strings may hold U+2028. Joined files leave marks in the middle.
    stripped = (line.lstrip("\ufeff").strip() for line in re.split(r"\r\n|\r|\n", text))
    lines = {number: line for number, line in enumerate(stripped, 1) if line}
    fingerprint = hashlib.sha256("\n".join(lines.values()).encode()).hexdigest()[:16]
    made_up_ids = (f"{fingerprint}-{ordinal}" for ordinal in count(1))

    for place, value in _values(text, lines, suffix):
        try:
            if isinstance(value, InputError):
                raise value
            for message, made_up in zip(read_object(value), made_up_ids, strict=False):
                message.id = message.id or made_up
                yield Row(f"{label}, {place}", message)
        except InputError as error:
            yield Row(f"{label}, {place}", error)


def _read_text(name: str | Path, label: str) -> str:
    try:
        data = sys.stdin.buffer.read() if str(name) == "-" else Path(name).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {label}: {error.strerror}.") from None
    text = decode_text(data)
    # Further down, a stray control character spoils one line and not the file.
    if is_binary(text[:64]):
        raise InputError(
            f"{label} is not text. If it is compressed, unpack it; otherwise save it as UTF-8."
        )
    return text


def _values(text: str, lines: dict[int, str], suffix: str) -> Iterator[tuple[str, Any]]:
    if starts_as_json(text):
        with suppress(InputError):
            document = parse_json(text)
            if isinstance(document, list):
                yield from ((f"item {number}", item) for number, item in enumerate(document, 1))
            else:
                yield f"line {min(lines)}", document
            return
    is_json = (
        suffix in _JSON_SUFFIXES
        or _JSON_FIELD.match(text)
        or any(map(_JSON_FIELD.match, lines.values()))
    )
    for number, line in lines.items():
        yield f"line {number}", _json_value(line) if is_json else _text_value(line)


def _json_value(line: str) -> Any:
    try:
        return parse_json(line)
    except InputError as error:
        return error


def _text_value(line: str) -> Any:
    return InputError("binary data, not text") if is_binary(line) else {"text": line}
