"""Reads the start of broken JSON, to learn which message it was meant to be."""

import re
from typing import Any

from pydantic_core import from_json

_FIRST_BYTES = 100_000
_POSITION = re.compile(r"line (\d+) column (\d+)")


def readable_start(value: bytes) -> Any:
    """Return the values that are whole before the first error, or None. Never check them."""
    start = value[max(0, value.find(b"{", 0, 32)) :][:_FIRST_BYTES]
    start = start.decode(errors="replace").encode()
    for _ in range(2):
        # A number that is cut short would be another message's id.
        start = start.rstrip(b"0123456789")
        try:
            return from_json(start, allow_partial=True)
        except ValueError as error:
            if not (found := _POSITION.search(str(error))):
                return None
            lines = start.split(b"\n")[: int(found[1])]
            start = b"\n".join([*lines[:-1], lines[-1][: max(0, int(found[2]) - 1)]])
    return None
