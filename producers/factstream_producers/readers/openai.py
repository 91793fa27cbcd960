"""OpenAI's chat completions and Responses, alone or logged beside their request."""

from datetime import UTC, datetime
from typing import Any

from factstream_producers.errors import InputError
from factstream_producers.limits import MAX_CHOICES, require_within
from factstream_producers.readers.json_values import Object, as_id, objects, optional
from factstream_producers.readers.messages import build_message, errors_about, without_none
from factstream_producers.readers.skips import ReadResult, Skip
from factstream_schemas import Message

_COMPLETIONS = ("chat.completion", "chat.completion.chunk", "text_completion")
_YEAR_3000 = 32_503_680_000


def read_reply(record: Object, named: Object) -> ReadResult | None:
    """Return None if the record is no such reply. The `named` fields replace the reply's own."""
    reply = record
    # A log's entry and a stream's last event hold it as `response`; a batch's, as its `body`.
    for wrapper in ("response", "body"):
        if isinstance(reply.get(wrapper), dict) and "text" not in reply:
            reply = reply[wrapper]
    if _is_completion(reply) or _is_response(reply):
        logged = {"prompt": _prompt(record), "evidence": record.get("evidence")}
        fields = {"id": reply.get("id")} | without_none(logged) | named
        read = _read_completion if _is_completion(reply) else _read_response
        return read(reply, fields)
    if str(record.get("type")).startswith("response."):
        return Skip.STREAMED_CHUNK
    return None


def _is_completion(reply: Object) -> bool:
    choices = reply.get("choices")
    first = choices[0] if isinstance(choices, list) and choices else None
    return reply.get("object") in _COMPLETIONS or (
        isinstance(first, dict) and bool(first.keys() & {"message", "delta"})
    )


def _is_response(reply: Object) -> bool:
    return reply.get("object") == "response" or (
        isinstance(reply.get("output"), list) and str(reply.get("id")).startswith("resp_")
    )


def _read_completion(reply: Object, fields: Object) -> ReadResult:
    reply_id, choices = as_id(fields["id"]), objects(reply, "choices")
    require_within("the completion", len(choices), MAX_CHOICES, "choices")
    # A chunk is part of a sentence, and the rest may be with another worker.
    if reply.get("object") == "chat.completion.chunk" or any("delta" in c for c in choices):
        return Skip.STREAMED_CHUNK
    ids = [
        as_id(f"{reply_id}:{number}") if reply_id and len(choices) > 1 else reply_id
        for number in range(len(choices))
    ]
    messages: list[Message] = []
    skip = Skip.EMPTY
    try:
        for number, (message_id, choice) in enumerate(zip(ids, choices, strict=True)):
            answer = optional(choice, "message", dict) or {"content": choice.get("text")}
            text = _text_of(answer.get("content"))
            if not text.strip():
                skip = _why_silent(answer) or skip
                continue
            details = {"choice": number, "finish_reason": choice.get("finish_reason")}
            messages.append(_answer(reply, details, fields | {"id": message_id, "text": text}))
    except InputError as error:
        error.message_ids = tuple(filter(None, ids))  # The record is refused as a whole.
        raise
    return messages or skip


def _read_response(reply: Object, fields: Object) -> ReadResult:
    with errors_about(as_id(fields["id"])):
        if reply.get("status") in ("queued", "in_progress"):
            return Skip.STREAMED_CHUNK
        items = objects(reply, "output")
        answers = [
            i for i in items if i.get("type") == "message" and i.get("phase") != "commentary"
        ]
        texts = (_text_of(answer.get("content")) for answer in answers)
        if not (text := "\n\n".join(text for text in texts if text.strip())):
            return next(filter(None, map(_why_silent, items)), Skip.EMPTY)
        fields = {"text": text, "evidence": _file_search_results(items)} | fields
        return [_answer(reply, {"status": reply.get("status")}, fields)]


def _answer(reply: Object, details: Object, fields: Object) -> Message:
    metadata = {"format": "openai", "model": optional(reply, "model", str)} | details
    seconds = reply.get("created", reply.get("created_at"))
    created_at = None
    if isinstance(seconds, int | float) and 0 < seconds < _YEAR_3000:
        created_at = datetime.fromtimestamp(seconds, UTC).isoformat()
    return build_message(**fields, created_at=created_at, metadata=without_none(metadata))


def _file_search_results(items: list[Object]) -> list[Object] | None:
    """Return None unless the request asked for the results, so that the index is used."""
    searches = [
        objects(item, "results")
        for item in items
        if item.get("type") == "file_search_call" and item.get("results") is not None
    ]
    results = [result for search in searches for result in search]
    passages = [
        {"id": result.get("file_id"), "title": result.get("filename"), "text": result["text"]}
        for result in results
        if result.get("text")
    ]
    return passages if passages or (searches and not results) else None


def _text_of(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    return "".join(
        optional(part, "text", str) or ""
        for part in objects({"content": content}, "content")
        if part.get("type") in ("text", "output_text", "input_text")
    )


def _why_silent(answer: Object) -> Skip | None:
    parts = answer["content"] if isinstance(answer.get("content"), list) else []
    if any(isinstance(part, dict) and part.get("refusal") for part in [answer, *parts]):
        return Skip.REFUSAL
    kind = str(answer.get("type"))
    calls = answer.get("tool_calls") or answer.get("function_call")
    is_call = kind.endswith("_call") and not kind.endswith("_search_call")
    return Skip.TOOL_CALL if calls or is_call else None


def _prompt(record: Object) -> str | None:
    request = record["request"] if isinstance(record.get("request"), dict) else record
    turns = request.get("messages") or request.get("input") or request.get("prompt")
    if not isinstance(turns, list):
        return turns if isinstance(turns, str) else None
    asked = [turn for turn in turns if isinstance(turn, dict) and turn.get("role") == "user"]
    return _text_of(asked[-1].get("content")) or None if asked else None
