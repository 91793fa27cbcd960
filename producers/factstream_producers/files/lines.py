"""A text file's lines, each within the limit, or with the reason why it cannot be trusted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from factstream_producers.errors import GarbledText, InputError, LimitExceeded
from factstream_producers.files.text import UNDECODED, open_text
from factstream_producers.readers.framing import is_binary, refuse_rtf

MAX_ROW_CHARACTERS = 20_000_000

_PIECE_CHARACTERS = 2**16
_BINARY_KINDS = (b"PK\x03\x04", b"%PDF-", b"PAR1", b"Obj\x01", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Row:
    """What starts on a line of a file, or why it cannot be read."""

    line: int
    value: Any
    unit: str = "line"

    @property
    def place(self) -> str:
        return f"{self.unit} {self.line}"


class TextFile:
    """Text in which every line ends in a line feed. Read `pieces` or `lines`, once."""

    def __init__(self, text: TextIO, head: bytes) -> None:
        self._encoding = text.encoding.upper().removesuffix("-SIG")
        self._rest = iter(partial(text.readline, _PIECE_CHARACTERS), "")
        self._first: list[str] = []
        for piece in self._rest:  # A pipe may deliver its first line in parts.
            self._first.append(piece if self._first else piece.lstrip("\ufeff"))
            if piece.strip() or len(self._first) > _PIECE_CHARACTERS:
                break
        peeked = re.sub(r"\r\n?", "\n", head.decode(text.encoding, "ignore").lstrip("\ufeff"))
        self.head = max(peeked, "".join(self._first), key=len)
        """The start of the text: a line at least, and whatever else was there without waiting."""
        if head.startswith(_BINARY_KINDS) or sum(map(is_binary, self.head[:256])) > 8:
            raise InputError(
                "it is not text. Export it as CSV, JSON or text in UTF-8, or as a file whose name "
                "ends in .xlsx or .parquet."
            )
        refuse_rtf(self.head)

    def pieces(self) -> Iterator[str]:
        """Yield the text in order. A piece is a line, or part of a long one."""
        return filter(None, chain(self._first, self._rest))

    def lines(self) -> Iterator[Row]:
        """Yield each line with its end, or an InputError in its place."""
        for row in self.unchecked_lines():
            yield Row(row.line, problem) if (problem := self.problem(row.value)) else row

    def unchecked_lines(self) -> Iterator[Row]:
        number, line = 1, RowBuffer()
        for piece in self.pieces():
            line.add(piece)
            if piece.endswith("\n"):
                yield Row(number, line.text())
                number, line = number + 1, RowBuffer()
        if text := line.text():
            yield Row(number, text)

    def problem(self, text: str) -> InputError | None:
        """Say why a row of this file cannot be trusted to be what its author wrote."""
        if len(text) > MAX_ROW_CHARACTERS:
            return LimitExceeded(f"it is longer than {MAX_ROW_CHARACTERS:,} characters")
        if UNDECODED in text:
            return GarbledText(f"it is not {self._encoding} text")
        return InputError("binary data, not text") if "\0" in text else None


class RowBuffer:
    """The pieces of one row, up to the first that passes the limit."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._size = 0

    def add(self, piece: str) -> None:
        if self._size <= MAX_ROW_CHARACTERS + 2:
            self._pieces.append(piece)
            self._size += len(piece)

    def text(self) -> str:
        # Files joined end to end keep their byte-order marks; DOS ended them with Ctrl-Z.
        return "".join(self._pieces).removeprefix("\ufeff").removesuffix("\x1a")


def read_whole(name: str | Path, limit: int, encoding: str | None = None) -> str:
    """Return all of a file that has at most `limit` characters. Raises InputError."""
    lines, size = [], 0
    with open_text(name, encoding) as (text, head):
        for row in TextFile(text, head).lines():
            if isinstance(row.value, InputError):
                raise type(row.value)(f"line {row.line}: {row.value}.")
            if (size := size + len(row.value)) > limit:
                raise LimitExceeded(f"it is too long: the limit is {limit:,} characters.")
            lines.append(row.value)
    return "".join(lines)
