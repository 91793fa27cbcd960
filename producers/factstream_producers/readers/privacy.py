"""Finds private posts, also in records that cannot be parsed."""

import re
from base64 import b64decode

from factstream_producers.readers.json_values import Object

_NOT_PUBLIC = ("private", "direct", "limited", "local", "list", "followers", "friends", "specified")
# The quotes are escaped where a status travels as JSON inside a string.
_PRIVATE = re.compile(
    rb"""visibility\\*+["']?\s*+[:=]\s*+\\*+["'](?:%b)""" % "|".join(_NOT_PUBLIC).encode(), re.I
)
_ENCODED_PAYLOAD = re.compile(rb'"data_base64"\s*+:\s*+"([A-Za-z0-9+/]*+)')


def is_private(post: Object) -> bool:
    visibility = post.get("visibility")
    return isinstance(visibility, str) and visibility.strip().lower() in _NOT_PUBLIC


def holds_private_post(value: bytes | None) -> bool:
    """If so, these bytes must not be copied anywhere, such as into a dead letter."""
    value = (value or b"").replace(b"\0", b"")  # As UTF-16, it is no less private.
    # A payload that was cut short still decodes, up to its last whole group of four.
    payloads = (found[: len(found) // 4 * 4] for found in _ENCODED_PAYLOAD.findall(value))
    return bool(_PRIVATE.search(value)) or any(_PRIVATE.search(b64decode(p)) for p in payloads)
