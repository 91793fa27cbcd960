"""The one place where a file's bytes become text, whether it is gzipped, a pipe or neither."""

import codecs
import gzip
import io
import os
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast

import chardet
from ftfy.badness import is_bad

from factstream_producers.errors import GarbledText, InputError, LimitExceeded
from factstream_producers.readers.framing import is_binary

MAX_ROW_CHARACTERS = 20_000_000

_CHUNK_BYTES = 2**16
_HEAD_CHUNKS = 16
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_MARK_ERRORS = "factstream.mark"
_UNDECODED = "\udcff"
_OTHER_KINDS = (b"PK\x03\x04", b"%PDF-", b"PAR1", b"Obj\x01", b"\xd0\xcf\x11\xe0")

# Python's own "surrogateescape" cannot mark bad bytes in UTF-16.
codecs.register_error(_MARK_ERRORS, lambda error: (_UNDECODED, cast(UnicodeDecodeError, error).end))


@dataclass(frozen=True)
class Row:
    """What starts on a line of a file, or why it cannot be read."""

    line: int
    value: Any


class TextFile:
    """Text in which every line ends in a line feed. Read `pieces` or `lines`, once."""

    def __init__(self, head: bytes, rest: Iterator[bytes], encoding: str | None) -> None:
        guess = chardet.detect(head, max_bytes=len(head) + 1, include_encodings=_ENCODINGS)
        # An ASCII start says nothing about the rest, for which UTF-8 is the default.
        named = encoding or (guess["encoding"] or "ascii").replace("ascii", "utf-8")
        self._encoding = codecs.lookup(named).name
        self._guessed_legacy = not encoding and self._encoding == "cp1252"
        decoder = codecs.getincrementaldecoder(self._encoding)(_MARK_ERRORS)
        self._decoder = io.IncrementalNewlineDecoder(decoder, translate=True)
        self.head = self._decoder.decode(head).lstrip("\ufeff")
        """The start of the text: as much as could be read without waiting."""
        if head.startswith(_OTHER_KINDS) or sum(map(is_binary, self.head[:256])) > 8:
            raise InputError("it is not text. Export it as CSV, JSON or text, in UTF-8.")
        self._rest = rest

    def wait_for_a_line(self, longest: int) -> None:
        """Make `head` hold a whole line, which a pipe may deliver in parts."""
        while "\n" not in self.head.lstrip() and len(self.head) < longest:
            if not (chunk := next(self._rest, b"")):
                return
            self.head += self._decoder.decode(chunk)

    def pieces(self) -> Iterator[str]:
        """Yield the text in order. A piece is a line, or part of a long one."""
        decoded = chain([self.head], map(self._decoder.decode, self._rest), self._end())
        for text in decoded:
            yield from io.StringIO(text, newline="\n")

    def lines(self) -> Iterator[Row]:
        """Yield each line with its end, or an InputError in its place."""
        for row in self.unchecked_lines():
            yield Row(row.line, problem) if (problem := self.problem(row.value)) else row

    def unchecked_lines(self) -> Iterator[Row]:
        number, line = 1, Gathered()
        for piece in self.pieces():
            line.add(piece)
            if piece.endswith("\n"):
                yield Row(number, line.text())
                number, line = number + 1, Gathered()
        if text := line.text():
            yield Row(number, text)

    def problem(self, text: str) -> InputError | None:
        """Say why a row of this file cannot be trusted to be what its author wrote."""
        if len(text) > MAX_ROW_CHARACTERS:
            return LimitExceeded(f"it is longer than {MAX_ROW_CHARACTERS:,} characters")
        if _UNDECODED in text:
            return GarbledText(f"it is not {self._encoding.upper()} text, as the rest is")
        if self._guessed_legacy and not text.isascii() and is_bad(text):
            return GarbledText(
                "it is garbled as Windows-1252: the file has damaged bytes or another encoding"
            )
        return InputError("binary data, not text") if "\0" in text else None

    def _end(self) -> Iterator[str]:
        yield self._decoder.decode(b"", final=True)


class Gathered:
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


@contextmanager
def open_text(name: str | Path, encoding: str | None = None) -> Iterator[TextFile]:
    """`-` is standard input. Opening and reading raise InputError, without the file's name."""
    try:
        with ExitStack() as stack:
            # Not sys.stdin.buffer: a thread that waits on its lock would crash Python's exit.
            source = sys.stdin.fileno() if name == "-" else name
            file = stack.enter_context(open(source, "rb", _CHUNK_BYTES, closefd=name != "-"))
            assert isinstance(file, io.BufferedReader)
            is_stored = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
            is_packed = file.peek(2).startswith(b"\x1f\x8b")
            stream = stack.enter_context(gzip.GzipFile(fileobj=file)) if is_packed else file
            chunks = iter(partial(stream.read1, _CHUNK_BYTES), b"")
            head = b"".join(islice(chunks, _HEAD_CHUNKS if is_stored else 1))
            yield TextFile(head, chunks, encoding)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError("its gzip data is damaged or cut short.") from None
    except OSError as error:
        raise InputError(f"{error.strerror or error}.") from None
    except UnicodeError:
        raise InputError(f"it is not {encoding} text.") from None


def read_whole(name: str | Path, limit: int, encoding: str | None = None) -> str:
    """Return all of a file that has at most `limit` characters. Raises InputError."""
    lines, size = [], 0
    with open_text(name, encoding) as file:
        for row in file.lines():
            if isinstance(row.value, InputError):
                raise type(row.value)(f"line {row.line}: {row.value}.")
            if (size := size + len(row.value)) > limit:
                raise LimitExceeded(f"it is too long: the limit is {limit:,} characters.")
            lines.append(row.value)
    return "".join(lines)
