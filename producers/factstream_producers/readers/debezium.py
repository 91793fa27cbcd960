"""Debezium's change events: a table's row as it was `before` a change, and is `after` it."""

import re
from typing import Any

from factstream_producers.errors import InputError
from factstream_producers.readers.json_values import Object, parse_json
from factstream_producers.readers.settings import FormatSettings

UNCHANGED = "__debezium_unavailable_value"
"""Stands for a long value that an update left as it was."""

_IN_ENVELOPE = re.compile(r"^(?:\$\.)?(?:payload\.)?(?:after|before)\.")
_PATHS = ("text_field", "id_field", "prompt_field", "evidence_field")


def is_change(record: Object) -> bool:
    has_row = "after" in record or "before" in record
    return has_row and record.get("op") in ("c", "r", "u", "d", "t") and "text" not in record


def is_deleted_row(row: Object) -> bool:
    """The transformation that unwraps events marks a delete with one of these."""
    return str(row.get("__deleted")).lower() == "true" or row.get("__op") == "d"


def row_of(change: Object) -> Object:
    """Return the row as the unwrapping transformation would. A deleted one may be only its key."""
    if change["op"] == "t":
        raise InputError("the table was truncated, and the event does not say which rows it had")
    is_delete = change["op"] == "d"
    row: Any = (change.get("before") or {}) if is_delete else change.get("after")
    row = parse_json(row) if isinstance(row, str) else row  # MongoDB's documents.
    if not isinstance(row, dict):
        raise InputError("the change event holds no row")
    return row | {"__deleted": is_delete}


def row_settings(settings: FormatSettings) -> FormatSettings:
    """Paths may start at the event, as `after.body` does, or at the row."""
    given = {name: getattr(settings, name) for name in _PATHS}
    paths = {name: _IN_ENVELOPE.sub("", path) for name, path in given.items() if path}
    return settings.model_copy(update={"text_field": "text"} | paths)
