"""Tells which kind of LLM log a record is, and reads a response logged beside its request."""

from typing import Any

from factstream_producers.errors import InputError
from factstream_producers.readers import generic
from factstream_producers.readers.json_values import Object, as_id
from factstream_producers.readers.llm import (
    anthropic,
    bedrock,
    gemini,
    langfuse,
    litellm,
    openai,
    otel,
)
from factstream_producers.readers.llm.answers import batch_of, messages_of
from factstream_producers.readers.llm.bodies import read_body
from factstream_producers.readers.llm.form import Reply
from factstream_producers.readers.llm.turns import request_turns
from factstream_producers.readers.llm.values import as_object, as_time, at, each, string
from factstream_producers.readers.messages import by_plain_name
from factstream_producers.readers.privacy import is_private
from factstream_producers.readers.settings import FormatSettings
from factstream_producers.readers.skips import ReadResult, Skip
from factstream_schemas.message import with_own_names

_ERROR_BODY = {"error", "type", "request_id"}
_OF_A_CALL = {"custom_id", "request", "response", "key"}
_MODEL = ("model", "modelId")
_REQUEST_METADATA = ("metadata", "requestMetadata", "labels")


def read_entry(
    record: Object, settings: FormatSettings, streams: gemini.Streams | None
) -> ReadResult | None:
    """Return None if the record is no LLM's log. Fields that the settings name come first."""
    own = by_plain_name(record)
    if own.get("deleted") is True or ("text" in own and not openai.read(record)):
        return None
    if otel.is_entry(record):
        return batch_of(otel.read_many(record), settings)
    if not langfuse.is_entry(record):
        reply = bedrock.read(record) or litellm.read(record) or _logged_call(record)
    elif langfuse.holds_many(record):
        return batch_of(langfuse.read_many(record), settings)
    else:
        reply = langfuse.read(record)
    if reply is None:
        return None
    if streams and streams.is_chunk(reply):
        return reply.skip or Skip.STREAMED_CHUNK
    named = generic.named_fields(record, settings)
    reply.rename(named.get("id"))
    if "prompt" in named:
        reply.prompt = named["prompt"]
    if (evidence := named.get("evidence", _evidence_beside(record))) is not None:
        reply.evidence = each(evidence)
    return messages_of(reply, settings)


def _evidence_beside(entry: Object) -> Any:
    """The prompt that `context` needs is in the request. Loggers put a name or [] there."""
    has_passages = isinstance(entry.get("context"), list) and entry["context"]
    return with_own_names(entry | ({"prompt": "?"} if has_passages else {})).get("evidence")


def _logged_call(entry: Object) -> Reply | None:
    """A bare response, an application's log of one, or a line of a batch's results."""
    response = as_object(entry.get("response"))
    bodies = [entry, entry.get("response"), response.get("body"), entry.get("body")]
    try:
        reply = next(filter(None, map(read_body, [*bodies, at(entry, "result", "message")])), None)
    except InputError as error:
        names = (at(body, name) for name in ("custom_id", "id") for body in bodies)
        error.message_ids = tuple(filter(None, [as_id(string(*names))]))
        raise
    if reply is None:
        return Reply("openai", skip=Skip.FAILED_CALL) if _has_failed(entry, response) else None
    envelope = as_object(entry.get("request"))
    request = as_object(envelope.get("body")) or envelope
    asked = request_turns(request or entry.get("request") or entry)
    if reply.format == gemini.FORMAT and reply.request:  # The SDK's history holds the messages.
        asked = [turn for turn in asked if turn.role == "system"]
    reply.request = asked + reply.request
    anthropic.continue_prefill(reply)
    reply.id = reply.id or entry.get("id")
    reply.rename(entry.get("key" if reply.format == gemini.FORMAT else "custom_id"))
    reply.model = reply.model or string(*(p.get(n) for p in (request, entry) for n in _MODEL))
    reply.created_at = reply.created_at or as_time(entry.get("created_at", entry.get("timestamp")))
    if not any(turn.role == "user" for turn in reply.request):
        reply.prompt = string(with_own_names(entry).get("prompt"))
    for metadata in (*map(request.get, _REQUEST_METADATA), entry.get("metadata")):
        reply.metadata |= as_object(metadata)
    for name in ("trace_id", "span_id"):
        reply.metadata.setdefault(name, entry.get(name))
    reply.private = any(is_private(as_object(part)) for part in (envelope, request, *bodies[1:]))
    return reply


def _has_failed(entry: Object, response: Object) -> bool:
    if entry.get("error") and (entry.keys() <= _ERROR_BODY or entry.keys() & _OF_A_CALL):
        return True
    if at(entry, "result", "type") in ("errored", "canceled", "expired"):
        return "custom_id" in entry
    is_refused = "custom_id" in entry and response.get("status_code", 200) != 200
    # Vertex AI's batches give the error as the status.
    is_unanswered = "processed_time" in entry and bool(entry.get("status"))
    return is_refused or is_unanswered or bool(response.get("error"))
