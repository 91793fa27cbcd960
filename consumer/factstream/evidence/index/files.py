"""Reads an index's JSON files, and shares files between its generations."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from factstream.runtime.errors import FactstreamError

_Value = TypeVar("_Value")


def read_versioned(file: Path, newest: int, parse: Callable[[Any], _Value]) -> _Value | None:
    """Parse a file of any format from 1 to `newest`. Return None if there is no such file."""
    try:
        fields = json.loads(file.read_bytes())
        if fields["format"] not in range(1, newest + 1):
            raise FactstreamError(
                f"{file} has format {fields['format']}, and this factstream reads up to format "
                f"{newest}. Upgrade it, or build an index in a new folder."
            )
        return parse(fields)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise FactstreamError(f"cannot read {file}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise FactstreamError(f"{file} is damaged. Build an index in a new folder.") from error


def share(file: Path, copy: Path) -> None:
    """No file of an index is changed in place, so a link serves as a copy."""
    try:
        copy.hardlink_to(file)
    except OSError:
        shutil.copy(file, copy)
