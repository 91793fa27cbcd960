"""Turns one record into messages. The worker and the file reader share this."""

import re
from typing import Any

import orjson
from pydantic import ValidationError
from pydantic_core import from_json

from factstream_producers.errors import InputError
from factstream_schemas import Message

# "[BREAKING] ..." and "[1] ..." are prose.
_STARTS_AS_JSON = re.compile(r'\s*("?\{|\[\s*[\[{"]|\[[-\d.,\s]*\]\s*$)')
_BINARY = re.compile(r"[\x00-\x06]")


def read_value(value: bytes) -> list[Message]:
    """Read a Kafka record's value: JSON or plain text, in UTF-8. Raises InputError."""
    try:
        text = value.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"not UTF-8 text (at byte {error.start})") from None
    if is_binary(text):
        raise InputError("binary data, not JSON or text")
    if starts_as_json(text):
        return read_object(parse_json(text))
    return [Message(text=text)] if text.strip() else []


def is_binary(text: str) -> bool:
    return _BINARY.search(text) is not None


def starts_as_json(text: str) -> bool:
    """Say whether text was meant as JSON. If so, it is never checked as prose, even if broken."""
    return _STARTS_AS_JSON.match(text) is not None


def parse_json(text: str) -> Any:
    try:
        # Unlike orjson, this parser keeps every digit of a long numeric id.
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        cause = str(error).replace("at line 1 column", "at column")
        raise InputError(f"not valid JSON: {cause}") from None


def read_object(value: Any) -> list[Message]:
    """Read a parsed JSON value. Raises InputError."""
    if not isinstance(value, dict):
        raise InputError('not a JSON object such as {"text": "..."}')
    fields = {name: field for name, field in value.items() if field is not None}
    if fields.get("id") == "":
        del fields["id"]  # Otherwise all such messages would be edits of one another.
    try:
        message = Message.model_validate(fields)
        orjson.dumps(message.metadata)
    except ValidationError as error:
        raise InputError(_explain(error)) from None
    except orjson.JSONEncodeError as error:
        raise InputError(f"'metadata' cannot be passed on: {str(error).lower()}") from None
    return [message]


def _explain(error: ValidationError) -> str:
    problem = error.errors()[0]
    cause = problem["msg"].removeprefix("Value error, ")
    field = ".".join(map(str, problem["loc"]))
    return f"'{field}': {cause[0].lower()}{cause[1:]}" if field else cause
