"""The id of the message that a Kafka key names."""

import re
from contextlib import suppress
from typing import Any

from factstream_producers.errors import InputError
from factstream_producers.readers.framing import payload_text
from factstream_producers.readers.json_values import as_id, opens_object, parse_json
from factstream_producers.readers.messages import by_plain_name, plain_name

# Kafka Connect's string converter.
_STRUCT = re.compile(r"Struct\{(.*)\}", re.DOTALL)


def id_in_key(key: bytes, id_field: str | None) -> str | None:
    """Read a bare id, Java's binary number, or a row's primary key such as {"id":7}.

    Raises InputError if the key cannot be read, or does not show which field is the id.
    """
    if len(key) in (4, 8) and (key[0] < ord(" ") or not key.decode(errors="replace").isprintable()):
        return str(int.from_bytes(key, signed=True))
    try:
        text = payload_text(key)
    except InputError as error:
        raise InputError(f"its key is {error}") from None
    value: Any = text
    if struct := _STRUCT.fullmatch(text):
        value = dict(pair.partition("=")[::2] for pair in struct[1].split(","))
    elif text.startswith('"') or opens_object(text):
        with suppress(InputError):
            value = parse_json(text)
    return as_id(_id_in(value, id_field))


def _id_in(value: Any, id_field: str | None) -> Any:
    # MongoDB's `_id` is `id` in the key, and holds {"$oid": ...}.
    name = plain_name((id_field or "id").removesuffix(".$oid").rpartition(".")[2])
    while isinstance(value, dict):
        fields = by_plain_name(value)
        if value.keys() == {"schema", "payload"}:
            value = value["payload"]
        elif known := fields.keys() & {name, name.lstrip("_"), "$oid"}:
            value = fields[min(known)]
        elif len(value) == 1 and not id_field:
            (value,) = value.values()
        else:
            raise InputError(f"its key has no '{name}'. Name the id's field with --id-field.")
        if isinstance(value, str) and opens_object(value):
            value = parse_json(value)
    return value
