"""Opens a record's envelopes, and hands what is inside to its format's reader."""

import re
from base64 import b64decode
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from factstream_producers.errors import InputError
from factstream_producers.limits import MAX_RECORD_BYTES, require_within
from factstream_producers.readers import bluesky, debezium, generic, mastodon, x
from factstream_producers.readers.framing import header_texts, payload_text, refuse_markup
from factstream_producers.readers.html import html_to_text
from factstream_producers.readers.json_values import (
    Object,
    as_id,
    follows_a_prefix,
    meant_as_json,
    opens_object,
    optional,
    parse_json,
)
from factstream_producers.readers.keys import id_in_key
from factstream_producers.readers.llm import gemini, langfuse, otlp
from factstream_producers.readers.llm.entries import read_entry
from factstream_producers.readers.messages import build_message, delete, errors_about
from factstream_producers.readers.partial_json import readable_start
from factstream_producers.readers.privacy import (
    has_private_header,
    is_part_of_private_post,
    is_private,
)
from factstream_producers.readers.settings import FormatSettings, RecordSettings
from factstream_producers.readers.skips import ReadResult, Skip

_MAX_ENVELOPES = 4
_SERVER_SENT_EVENT = re.compile(r"(?:event: ?(?P<event>[\w.]++)\r?\n)?data: ?(?P<data>.*+)\s*+")


def read_record(
    value: bytes | None,
    key: bytes | None,
    headers: Collection[tuple[str, bytes | None]],
    settings: RecordSettings,
    *,
    position: str,
    streams: gemini.Streams | None = None,
) -> ReadResult:
    """Read a Kafka record. Raises InputError, or its subclass LimitExceeded, and nothing else.

    Every message has an id: its own, else the key if keys are ids, else its CloudEvent's, else
    `position`. A tombstone deletes the message that its key names. One `streams` serves all the
    records of an input.
    """
    header = header_texts(headers)
    key_id = as_id(key.decode(errors="backslashreplace")) if key and settings.keys_are_ids else None
    if value is None:
        return _tombstone(key, key_id, settings)
    try:
        require_within("the record", len(value), MAX_RECORD_BYTES, "bytes")
        content_type = header.get("content-type", "").lower()
        if export := otlp.from_protobuf(value):
            found = read_object(export, settings)
        else:
            text = payload_text(value, content_type, has_schema="__value_schema_id" in header)
            found = _Reader(settings, streams, key, key_id).text(text, content_type)
    except InputError as error:
        ids = error.message_ids or _ids_in_broken(value, settings)
        error.message_ids = ids or ((key_id,) if key_id else ())
        raise
    found = _named(found, key_id)
    if "ce_specversion" in header:
        event = {name[3:]: value for name, value in header.items() if name[:3] == "ce_"}
        found = _of_event(found, event)
    return _withdrawn(found) if has_private_header(headers) else _named(found, position)


def read_text(
    text: str, settings: FormatSettings, streams: gemini.Streams | None = None
) -> ReadResult:
    """Read JSON or prose. A message may have no id. Raises InputError."""
    return _Reader(settings, streams).text(text)


def read_object(
    value: Any, settings: FormatSettings, streams: gemini.Streams | None = None
) -> ReadResult:
    """Read a value from `parse_json`. A message may have no id. Raises InputError."""
    return _Reader(settings, streams).value(value)


class _Reader:
    def __init__(
        self,
        settings: FormatSettings,
        streams: gemini.Streams | None,
        key: bytes | None = None,
        key_id: str | None = None,
    ) -> None:
        self._settings = settings
        self._streams = streams
        self._key = key
        self._key_id = key_id
        self._envelopes = 0

    def text(self, text: str, content_type: str = "") -> ReadResult:
        if not text.strip():
            return [delete(self._key_id)] if self._key_id else Skip.EMPTY
        if "html" not in content_type:
            refuse_markup(text)
        if "json" in content_type or meant_as_json(text):
            value = parse_json(text)
            return self._inside().text(value) if isinstance(value, str) else self.value(value)
        if sent := _SERVER_SENT_EVENT.fullmatch(text):
            event = {"event": sent["event"], "payload": sent["data"].strip()}
            if mastodon.is_event(event):
                return self.value(event)
            if event["payload"] == "[DONE]":
                return Skip.STREAMED_CHUNK
            if sent["event"] or meant_as_json(sent["data"]):
                return _unless_streamed(self._inside().text(sent["data"]))
        if follows_a_prefix(text):
            raise InputError("JSON after a log's prefix, such as a time. Send the JSON alone.")
        if is_part_of_private_post(text):
            raise InputError("not valid JSON: it holds part of a private post")
        if "html" in content_type and not (text := html_to_text(text)):
            return Skip.EMPTY
        return [build_message(text=text)]

    def value(self, record: Any) -> ReadResult:
        if not isinstance(record, dict):
            raise InputError('not a JSON object such as {"text": "..."}')
        # Where the text is in another field, this is a post that only looks like a trace.
        if (self._settings.text_field or "output").startswith("output") and langfuse.is_entry(
            record
        ):
            record = langfuse.without_sharing(record)
        if not is_private(record) or mastodon.is_status(record):
            return self._by_format(record)
        # An envelope or a log's entry may say so for what it holds.
        try:
            return _withdrawn(self._by_format(record))
        except InputError as error:
            return list(map(delete, error.message_ids)) or Skip.PRIVATE

    def _by_format(self, record: Object) -> ReadResult:
        settings = self._settings
        if mastodon.is_status(record) and settings.text_field in (None, "content"):
            return mastodon.read_status(record, settings.mastodon_instance)
        if x.is_x(record, settings):
            return x.read_reply(record, settings)
        change = record["payload"] if record.keys() == {"schema", "payload"} else record
        if isinstance(change, dict) and debezium.is_change(change):
            return self._row(debezium.row_of(change))
        if "__deleted" in record or "__op" in record:
            return self._row(record)
        # A table's rows are read only once a column is named, so Langfuse's needs --text-field.
        is_generation = settings.text_field == "output" and langfuse.is_entry(record)
        if generic.names_its_text(record, settings) and not is_generation:
            return self._named_text(record)
        if "specversion" in record and "type" in record:
            return _of_event(_named(self._inside()._event_data(record), self._key_id), record)
        if record.keys() == {"schema", "payload"}:  # Kafka Connect's JSON converter.
            return self._inside()._data(record["payload"])
        if event := bluesky.flatten(record):
            return bluesky.read_event(event)
        if mastodon.is_event(record):
            return mastodon.read_event(record, settings.mastodon_instance)
        if mastodon.is_status(record):
            return mastodon.read_status(record, settings.mastodon_instance)
        if (answers := read_entry(record, settings, self._streams)) is not None:
            return answers
        return generic.read_message(record, settings, self._key_id)

    def _row(self, row: Object) -> ReadResult:
        """Debezium's key is the row's primary key."""
        settings, key_id = debezium.row_settings(self._settings), self._key_id
        if self._key and not key_id:
            with suppress(InputError):
                key_id = id_in_key(self._key, settings.id_field)
        return generic.read_message(row, settings, key_id)

    def _named_text(self, record: Object) -> ReadResult:
        """A JSON logger's `message` can be a whole record, which may be private."""
        found = generic.read_message(record, self._settings, self._key_id)
        if isinstance(found, Skip) or found[0].deleted or not opens_object(found[0].text):
            return found
        with errors_about(found[0].id):
            return _named(self._inside().text(found[0].text), found[0].id)

    def _event_data(self, event: Object) -> ReadResult:
        content_type = (optional(event, "datacontenttype", str) or "").lower()
        if encoded := optional(event, "data_base64", str):
            try:
                payload = b64decode(encoded, validate=True)
            except ValueError:
                raise InputError("'data_base64' is not Base64") from None
            return self.text(payload_text(payload, content_type), content_type)
        return self._data(event.get("data"), "" if "json" in content_type else content_type)

    def _data(self, data: Any, content_type: str = "") -> ReadResult:
        if isinstance(data, str):
            return self.text(payload_text(data.encode(), content_type), content_type)
        return Skip.EMPTY if data is None else self.value(data)

    def _inside(self) -> "_Reader":
        self._envelopes += 1
        require_within("the record", self._envelopes, _MAX_ENVELOPES, "envelopes")
        return self


def _tombstone(key: bytes | None, key_id: str | None, settings: FormatSettings) -> ReadResult:
    """With `keys_are_ids`, the key {"id":7} may be an id as it stands, or name the id 7."""
    named = None
    try:
        named = id_in_key(key, settings.id_field) if key else None
    except InputError:
        if not key_id:
            raise
    return [delete(name) for name in dict.fromkeys([key_id, named]) if name] or Skip.TOMBSTONE


def _unless_streamed(found: ReadResult) -> ReadResult:
    """The last chunk of Gemini's stream looks like a whole answer, but none is an event."""
    is_chunk = isinstance(found, list) and any(
        message.metadata.get("format") == gemini.FORMAT for message in found
    )
    return Skip.STREAMED_CHUNK if is_chunk else found


def _withdrawn(found: ReadResult) -> ReadResult:
    """Keep only the ids of private messages, whose earlier text may have been public."""
    messages = [] if isinstance(found, Skip) else found
    return [delete(message.id) for message in messages if message.id] or Skip.PRIVATE


def _ids_in_broken(value: bytes, settings: FormatSettings) -> tuple[str, ...]:
    """Otherwise the verdict on a message's earlier text would outlive a broken edit."""
    start = readable_start(value)
    try:
        found = read_object(start, settings)
    except InputError as error:
        return error.message_ids
    return () if isinstance(found, Skip) else tuple(m.id for m in found if m.id)


def _of_event(found: ReadResult, event: Object) -> ReadResult:
    """Fill in what a CloudEvent's data left out. Its id is unique only within its source."""
    if isinstance(found, Skip):
        return found
    time = optional(event, "time", str)
    for message in found:
        if time and len(time) < 100 and not (message.created_at or message.deleted):
            message.created_at = time
    if all(message.id for message in found) or not (event_id := as_id(event.get("id"))):
        return found
    return _named(found, as_id(f"{optional(event, 'source', str) or ''}#{event_id}"))


def _named(found: ReadResult, name: str | None) -> ReadResult:
    if name and not isinstance(found, Skip):
        for number, message in enumerate(found):
            message.id = message.id or (f"{name}:{number}" if len(found) > 1 else name)
    return found
