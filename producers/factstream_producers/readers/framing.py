"""Gets the text out of a Kafka record's bytes, and refuses what is binary."""

import re
from collections.abc import Iterable

from factstream_producers.errors import InputError

# A schema's id is 4 bytes after a zero, or 16 after a one.
SCHEMA_ID_BYTES = {b"\x00": 5, b"\x01": 17}
# White space and the terminal's bell and escape are left out, since text can hold them.
_CONTROL = re.compile(r"[\x00-\x06\x08\x0e-\x1a]")
_JSON_INSTEAD = "which factstream does not read. Send JSON or text."
_MARKUP = re.compile(r"\s*<(?:\?xml\s|!doctype html|(?:rss|feed|rdf:RDF|html)[\s>])", re.IGNORECASE)


class _NotUtf8(InputError):
    pass


def is_binary(text: str) -> bool:
    return _CONTROL.search(text) is not None


def header_texts(headers: Iterable[tuple[str, bytes | None]]) -> dict[str, str]:
    return {name.lower(): (data or b"").decode(errors="replace") for name, data in headers}


def is_opaque(value: bytes, headers: Iterable[tuple[str, bytes | None]]) -> bool:
    """Say whether a record is binary, such as Avro, and not text that is merely broken."""
    header = header_texts(headers)
    try:
        payload_text(
            value, header.get("content-type", ""), has_schema="__value_schema_id" in header
        )
    except InputError as error:
        return not isinstance(error, _NotUtf8)
    return False


def refuse_rtf(text: str) -> None:
    if text.lstrip().startswith("{\\rtf"):
        raise InputError("it is RTF. Save it as plain text.")


def refuse_markup(text: str) -> None:
    """A document's tags and control words are never checked as if they were prose."""
    refuse_rtf(text)
    if _MARKUP.match(text):
        raise InputError("it is a feed, XML or a web page. Give its posts as JSON, CSV or text.")


def payload_text(value: bytes, content_type: str = "", *, has_schema: bool = False) -> str:
    """`has_schema` says that a header names a schema of Confluent's registry."""
    for name in ("Avro", "Protobuf"):
        if name.lower() in content_type.lower():
            raise InputError(f"the content type says {name}, {_JSON_INSTEAD}")
    if value.startswith((b"Obj\x01", b"\xc3\x01")):
        raise InputError(f"binary Avro, {_JSON_INSTEAD}")
    prefix = SCHEMA_ID_BYTES.get(value[:1], 0)
    if (has_schema or 0 < prefix < len(value)) and not value[prefix:].lstrip(b" ").startswith(b"{"):
        raise InputError(
            "binary Avro or Protobuf behind Confluent framing. A worker reads such Avro with "
            "--schema-registry-url, and no Protobuf."
        )
    binary = InputError(f"binary data such as Avro or Protobuf, {_JSON_INSTEAD}")
    payload = value[prefix:] or value
    try:
        text = payload.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        if is_binary(payload.decode("latin-1")):
            raise binary from None
        raise _NotUtf8(f"not UTF-8 text (at byte {error.start})") from None
    if is_binary(text) or _is_one_protobuf_string(value):
        raise binary
    return text


def _is_one_protobuf_string(value: bytes) -> bool:
    """Field 1's tag is a line feed, and its length can be a letter: no control character shows."""
    return len(value) > 2 and value[0] == ord("\n") and value[1] == len(value) - 2
