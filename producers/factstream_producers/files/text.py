"""The one place where a file's bytes become text, whether it is gzipped, a pipe or neither."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO, cast

import chardet

from factstream_producers.errors import InputError

UNDECODED = "\udcff"
"""Stands for bytes that are not in the file's encoding."""

_HEAD_BYTES = 2**20
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_LEGACY = [f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))] + ["mac-roman", "gb18030"]
# Quotes, dashes, the ellipsis and the no-break space are the same in all of Windows' code pages.
_WORD = re.compile(rb"[A-Za-z\x80-\x84\x86-\x90\x98-\x9f\xa1-\xff]{3,}")
_BENEFIT_OF_DOUBT = 2  # Another encoding must be this much likelier than Windows-1252.

# Python's own "surrogateescape" cannot mark bad bytes in UTF-16.
codecs.register_error("mark", lambda error: (UNDECODED, cast(UnicodeDecodeError, error).end))


@contextmanager
def open_text(name: str | Path, encoding: str | None = None) -> Iterator[tuple[TextIO, bytes]]:
    """Yield the text, and as many of its first bytes as could be read without waiting.

    `-` is standard input. Opening and reading raise InputError, without the file's name.
    """
    try:
        # Not sys.stdin.buffer: a thread that waits on its lock would crash Python's exit.
        source = sys.stdin.fileno() if name == "-" else name
        with open(source, "rb", _HEAD_BYTES, closefd=name != "-") as file:
            data: Any = file
            if data.peek().startswith(b"\x1f\x8b"):
                data = io.BufferedReader(gzip.GzipFile(fileobj=file), _HEAD_BYTES)
            head = data.peek()
            yield io.TextIOWrapper(data, encoding or _encoding_of(head), "mark"), head
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError("its gzip data is damaged or cut short.") from None
    except OSError as error:
        raise InputError(f"{error.strerror or error}.") from None
    except UnicodeError:
        raise InputError(f"it is not {encoding} text.") from None


def _encoding_of(head: bytes) -> str:
    """Legacy encodings are often taken for one another, so the user names all but Windows-1252."""
    found = chardet.detect(head, max_bytes=_HEAD_BYTES, include_encodings=[*_UNICODE, "cp1252"])
    if (name := codecs.lookup(found["encoding"] or "utf-8").name) in _UNICODE:
        return name
    # A few damaged bytes do not make a UTF-8 file a legacy one.
    beyond_ascii = re.sub(r"[\0-\x7f]+", "", head.decode(errors="replace"))
    is_legacy = beyond_ascii.count("\ufffd") > len(beyond_ascii) * 0.8
    return "cp1252" if is_legacy and _is_western(head) else "utf-8"


def _is_western(head: bytes) -> bool:
    """Only words beyond ASCII are judged, since the English around them would outvote them."""
    words = b" ".join(word for word in _WORD.findall(head) if not word.isascii())
    if not words:
        return True
    guesses = chardet.detect_all(words, ignore_threshold=True, include_encodings=_LEGACY)
    return any(
        words.decode(guess["encoding"] or "cp1252", "replace") == words.decode("cp1252", "replace")
        for guess in guesses
        if guess["confidence"] * _BENEFIT_OF_DOUBT >= guesses[0]["confidence"]
    )
