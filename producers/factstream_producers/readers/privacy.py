"""Finds private posts, also in records that cannot be parsed.

A record that says who may see it is checked only if the value is known to mean public. These fields
count, in any letter case:

- `visibility`, `privacy` and `privacy_status` must be `public`, `unlisted`, `home`, `everyone`,
  `anyone` or `world`. Others, such as `direct`, `followers`, `friends`, `specified` and
  `limited`, are private. On Mastodon only the first two are public.
- `private`, `is_private`, `protected` and `is_protected` must be false, 0 or `no`.
- `public` and `is_public` must be true, 1 or `yes`. Langfuse's own `public` does not count.

They are looked for in the post, its envelope, its Kafka headers, its `user` or `author`, and its
`metadata`. For an LLM call they also count in the request, the response and span attributes such as
`app.private`, and cover the other answers of that trace in the same record. A private post that has
an id may once have been public, so it can be read as a delete, which holds only that id. If a
private record cannot be read, its dead letter leaves its content out.
"""

import re
from base64 import b64decode
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from factstream_producers.errors import InputError
from factstream_producers.readers.json_values import opens_object, parse_json

_PUBLIC = ("public", "unlisted", "home", "everyone", "anyone", "world")
_NO = ("false", "0", "0.0", "no", "n", "f", "off")
_YES = ("true", "1", "1.0", "yes", "y", "t", "on")
# By a field's name, in lower case and without separators, the values that leave a post public.
_PUBLIC_IF = {
    **dict.fromkeys(["visibility", "privacy", "privacystatus"], _PUBLIC),
    **dict.fromkeys(["private", "isprivate", "protected", "isprotected"], _NO),
    **dict.fromkeys(["public", "ispublic"], _YES),
}
_SEPARATORS = str.maketrans("", "", "_- ")


def _marks_in_bytes() -> re.Pattern[bytes]:
    # The quotes are escaped where a record travels as JSON inside a string.
    quote = r"""\\*+["']"""
    marks = (
        rf"\b{'[_ -]?'.join(name)}(?:{quote}\s*+:|\s*+=|\s*+:(?=\s*+{quote}))\s*+(?!{quote}{quote})"
        rf"(?:{quote})?+\s*+(?!(?:{'|'.join(map(re.escape, public))}|null|none)\b)[\w{{\[]"
        for name, public in _PUBLIC_IF.items()
    )
    return re.compile("|".join(marks).encode(), re.IGNORECASE)


_PRIVATE = _marks_in_bytes()
# Prose can discuss `"private": true`, so there only the audiences of social networks count.
_PRIVATE_AUDIENCE = re.compile(
    r"""visibility\\*+["']?\s*+[:=]\s*+\\*+["']"""
    r"(?:private|direct|limited|local|list|followers|friends|specified)",
    re.IGNORECASE,
)
# What OTLP puts between an attribute's name and its value, in JSON and in Protobuf.
_OTLP_BETWEEN = {
    re.compile(rb'"\s*+,\s*+"value"\s*+:\s*+\{\s*+"\w++"\s*+:'): b'":',
    re.compile(rb"\x12.\n.", re.DOTALL): b"=",
    re.compile(rb"\x12\x02[\x10\x18]\x00"): b"=0 ",
    re.compile(rb"\x12\x02[\x10\x18]\x01"): b"=1 ",
}
_ENCODED_PAYLOAD = re.compile(rb'"data_base64"\s*+:\s*+"([A-Za-z0-9+/]*+)')


def is_private(post: Any, *, at_any_depth: bool = False) -> bool:
    """Read the post's own fields, its author's, and all of its `metadata`, which results repeat."""
    if isinstance(post, list):
        return at_any_depth and any(is_private(item, at_any_depth=True) for item in post)
    if not isinstance(post, dict):
        return False
    for field, value in post.items():
        name = str(field).lower().translate(_SEPARATORS)
        if name in _PUBLIC_IF and not _is_one_of(value, _PUBLIC_IF[name]):
            return True
        if name == "metadata" and isinstance(value, str) and opens_object(value):
            with suppress(InputError):  # Databases keep JSON as text.
                value = parse_json(value)
        is_deep = at_any_depth or name == "metadata"
        if (is_deep or name in ("user", "author")) and is_private(value, at_any_depth=is_deep):
            return True
    return False


def _is_one_of(value: Any, public: tuple[str, ...]) -> bool:
    if isinstance(value, dict) and (len(value) == 1 or "value" in value):
        value = value.get("value", next(iter(value.values())))  # As Facebook and LinkedIn wrap it.
    return value is None or str(value).strip().lower() in ("", *public)


def has_private_header(headers: Iterable[tuple[str, bytes | None]]) -> bool:
    """A Kafka header is read as a field, also as a CloudEvent's attribute."""
    return any(
        is_private({name.lower().removeprefix("ce_"): (data or b"").decode(errors="replace")})
        for name, data in headers
    )


def names_an_audience(value: bytes) -> bool:
    """A quick first look: if not, no field in these bytes can mark them private."""
    value = value.lower()
    return any(name.encode() in value for name in _PUBLIC_IF)


def holds_private_post(value: bytes | None) -> bool:
    """If so, these bytes must not be copied anywhere, such as into a dead letter."""
    value = value or b""
    for between, plain in _OTLP_BETWEEN.items():
        value = between.sub(plain, value)
    value = value.replace(b"\0", b"")  # As UTF-16, it is no less private.
    # A payload that was cut short still decodes, up to its last whole group of four.
    payloads = (found[: len(found) // 4 * 4] for found in _ENCODED_PAYLOAD.findall(value))
    return bool(_PRIVATE.search(value)) or any(_PRIVATE.search(b64decode(p)) for p in payloads)


def is_part_of_private_post(prose: str) -> bool:
    return "content" in prose and _PRIVATE_AUDIENCE.search(prose) is not None
