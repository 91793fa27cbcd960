"""Reads a file of JSON objects whole or not at all, with errors that name the line."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from factstream.runtime.errors import FactstreamError
from factstream_producers import InputError
from factstream_producers.files import read_rows
from factstream_producers.readers.messages import by_plain_name


def json_objects(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each object with the number of its first line."""
    try:
        for row in read_rows(path, layout="json"):
            if not isinstance(row.value, dict):
                cause = row.value if isinstance(row.value, InputError) else "not a JSON object"
                raise FactstreamError(f"{path}, line {row.line}: {cause}")
            yield row.line, by_plain_name(row.value)
    except InputError as error:
        raise FactstreamError(f"cannot read {path}: {error}") from error
