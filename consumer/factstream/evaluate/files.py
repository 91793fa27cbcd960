"""Reads JSON Lines, with errors that name the line."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson
from pydantic import ValidationError

from factstream.errors import FactstreamError
from factstream_producers.decoding import decode_text


def json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each line's number and object."""
    try:
        text = decode_text(path.read_bytes())
    except OSError as error:
        raise FactstreamError(f"cannot read {path}: {error.strerror}") from error
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.strip():
            continue
        try:
            fields = orjson.loads(line)
        except orjson.JSONDecodeError as error:
            raise FactstreamError(f"{path}, line {number}: not JSON ({error.msg})") from error
        if not isinstance(fields, dict):
            raise FactstreamError(f"{path}, line {number}: expected one JSON object to a line")
        yield number, fields


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    message = problem["msg"].removeprefix("Value error, ")
    field = ".".join(map(str, problem["loc"]))
    return f"{field}: {message}" if field else message
