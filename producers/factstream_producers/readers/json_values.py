"""Parses JSON within the limits, tells it from prose, and takes typed fields out of it."""

import math
import re
from contextlib import suppress
from datetime import date
from typing import Any, TypeVar

import orjson
from pydantic_core import from_json

from factstream_producers.errors import InputError
from factstream_producers.limits import MAX_DEPTH, MAX_ID_BYTES, require_within, too_deep

Object = dict[str, Any]
_Value = TypeVar("_Value")
_TYPE_NAMES = {str: "text", dict: "an object", list: "a list", int: "a whole number"}

# Also with single or no quotes, as Python and JavaScript print objects.
_FIRST_FIELD = re.compile(
    r"""[\s\[]*+"?\{\s*+(?:\\*+["'][^"']*+["']\s*+:|\w++\s*+:\s*+["'\[{]|\\")"""
)
_ENDS_AS_PROSE = re.compile(r"""[.!?…][\s"'”’)}]*+$|\}\s*+[^\s,}\]]""")
_ONE_FIELD = re.compile(r'"[\w$]++": ?(?:".*",?|[\[{]|[\w.-]++,)')
_LOG_PREFIX = re.compile(
    r"[^{\n]{0,80}?(?:\d\d:\d\d:\d\d|\b(?:DEBUG|INFO|WARNING|ERROR)\b|\S\t)[^{\n]{0,200}+"
)
# An escaped backslash and a whole pair are matched too, so that neither is taken apart.
_HALF_A_PAIR = re.compile(
    r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE
)
_ROUNDED_NUMBER = re.compile(r"\d(?:[.,]\d+)?(?:E\+\d+)|\d[.,]\d+e\+\d+")


def parse_json(text: str) -> Any:
    # JavaScript and Java leave half an emoji where they cut text. Offsets stay as they were.
    text = _HALF_A_PAIR.sub(lambda found: r"\ufffd" if found[1] else found[0], text)
    try:
        # Unlike orjson, this parser keeps every digit of a long number.
        value = from_json(text)
    except (ValueError, TypeError) as error:
        if "recursion limit" in str(error):
            raise too_deep("the JSON") from None
        cause = str(error).replace("at line 1 column", "at column")
        raise InputError(f"not valid JSON: {cause}") from None
    if text.count("{") + text.count("[") > MAX_DEPTH:
        require_shallow(value)
    return _without_nan(value) if "NaN" in text or "Infinity" in text else value


def _without_nan(value: Any) -> Any:
    """Python's `json` writes NaN where a data frame has no value."""
    if isinstance(value, dict):
        return {name: _without_nan(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(_without_nan, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(value: object) -> bytes:
    """Write what an Avro or Parquet library has read. Bytes that are not text become null."""
    try:
        return orjson.dumps(value, default=_as_text, option=orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError as error:
        raise InputError(f"it holds a value that JSON cannot: {error}") from None


def _as_text(value: object) -> str | None:
    if isinstance(value, bytes):
        with suppress(UnicodeDecodeError):
            return value.decode()
        return None
    return value.isoformat() if isinstance(value, date) else str(value)


def require_shallow(value: Any) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, (dict, list))
        ]
        if not level:
            return
    raise too_deep("the JSON")


def opens_object(text: str) -> bool:
    return _FIRST_FIELD.match(text) is not None


def follows_a_prefix(text: str) -> bool:
    """Loggers put a time or a level before JSON, and Kafka's console consumer a key."""
    prefix = _LOG_PREFIX.match(text)
    return bool(prefix and text.rstrip().endswith("}") and _FIRST_FIELD.match(text, prefix.end()))


def meant_as_json(text: str) -> bool:
    """If so, it is never checked as prose, even if it is broken. "[1] Paris ..." is prose."""
    text = text.strip()
    if opens_object(text):
        return True
    if text.startswith("{"):
        return not _ENDS_AS_PROSE.search(text)
    if text.startswith("["):
        try:
            from_json(text)
        except (ValueError, TypeError) as error:
            return str(error).startswith(("EOF while", "recursion limit"))
        return True
    if _ONE_FIELD.fullmatch(text):
        return True
    # The end of a document whose start was lost.
    return text.endswith("}") and '":' in text and text.count("}") > text.count("{")


def optional(parent: Object, name: str, kind: type[_Value]) -> _Value | None:
    value = parent.get(name)
    if value is not None and not isinstance(value, kind):
        raise InputError(f"'{name}' is not {_TYPE_NAMES[kind]}")
    return value


def required(parent: Object, name: str, kind: type[_Value]) -> _Value:
    if (value := optional(parent, name, kind)) is None:
        raise InputError(f"'{name}' is missing")
    return value


def objects(parent: Object, name: str) -> list[Object]:
    items = optional(parent, name, list) or []
    if not all(isinstance(item, dict) for item in items):
        raise InputError(f"'{name}' is not a list of objects")
    return items


def as_id(value: Any) -> str | None:
    """A blank id counts as none, or all such messages would be edits of one another."""
    if value is None:
        return None
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if isinstance(value, float) or (isinstance(value, str) and _ROUNDED_NUMBER.fullmatch(value)):
        raise InputError("the id is a rounded number, so digits may be lost. Save ids as text.")
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise InputError("the id is not text or a number")
    text = str(value)
    require_within("the id", len(text.encode(errors="replace")), MAX_ID_BYTES, "bytes")
    return text if text.strip() else None
