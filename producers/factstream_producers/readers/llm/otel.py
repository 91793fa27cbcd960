"""OpenTelemetry's conventions for generative AI, on spans and on log events.

Answers are read from `gen_ai.output.messages`, from the older `gen_ai.choice` events, and from
`gen_ai.completion` and `gen_ai.completion.N`. Other conventions, such as OpenInference's, are
skipped. The id is `gen_ai.response.id`, or else the trace and span. The metadata has the
`response_id`, and the span's and resource's attributes of up to 256 characters, without details of
the host or the connection.

The context is the `gen_ai.retrieval.documents` of the trace's spans in the same Kafka record, so
use the Collector's `groupbytrace` processor. The older events of one call can be split between
records, which loses the prompt and context, so prefer `gen_ai.input.messages`. If some spans of a
record cannot be read, the others are checked and the record gets one dead letter.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from factstream_producers.errors import InputError
from factstream_producers.readers.json_values import Object, as_id, parse_json
from factstream_producers.readers.llm import otlp
from factstream_producers.readers.llm.form import Missing, Reply, Turn
from factstream_producers.readers.llm.otlp import Signal
from factstream_producers.readers.llm.turns import system_turn, turn_of
from factstream_producers.readers.llm.values import (
    as_object,
    as_text,
    at,
    decoded,
    each,
    short_values,
    string,
)
from factstream_producers.readers.messages import errors_about
from factstream_producers.readers.privacy import is_private
from factstream_producers.readers.skips import Skip
from factstream_schemas.documents import is_document, role_of

_INPUT, _OUTPUT = "gen_ai.input.messages", "gen_ai.output.messages"
_FIRST_NAMES = ("gen_ai.prompt", "gen_ai.completion")
_DOCUMENTS = "gen_ai.retrieval.documents"
_ANSWERING = ("chat", "text_completion", "generate_content")
# Before version 1.37 of the conventions, each message was an event of its own.
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message|gen_ai\.choice")
# OpenLLMetry numbers them.
_NUMBERED = re.compile(
    r"gen_ai\.(prompt|completion)\.([0-9]{1,6})\.(?:tool_calls\.([0-9]+)\.)?(\w+)"
)
# The chat's own attributes, and details of the host and the connection.
_NOT_KEPT = re.compile(
    r"(?:telemetry|process|host|os|url|http|client|exception|gen_ai\.usage)\.|container\.command"
    r"|gen_ai\.(?:prompt|completion)$|.*\.(?:[0-9]+|query)(?:\.|$)"
)


def is_entry(record: Object) -> bool:
    return otlp.is_export(record) or (
        isinstance(record.get("attributes"), dict | list)
        and (
            not record.keys().isdisjoint(("span_id", "spanId"))
            or at(record, "context", "span_id") is not None
            or any(name.startswith("gen_ai.") for name in otlp.attributes_of(record))
        )
    )


def read_many(record: Object) -> Iterator[Reply | Skip | InputError]:
    """What a trace's retrieval spans found is the context of its answers in the same record."""
    if otlp.is_export(record):
        signals = list(otlp.signals(record))
    else:
        resource = otlp.attributes_of(record.get("resource"))
        signals = [otlp.signal_of(record, resource, is_span="body" not in record)]
    retrieved = defaultdict[str | None, list[Any]](list)
    for signal in signals:
        if signal.trace_id and _DOCUMENTS in signal.attributes:
            retrieved[signal.trace_id] += _documents(signal.attributes)
    # Resources are shared, and each is sifted once.
    resources = {id(signal.resource): signal.resource for signal in signals}
    shared = {key: (_metadata(fields), _is_marked(fields)) for key, fields in resources.items()}

    def is_marked(signal: Signal) -> bool:
        parts = (signal, *signal.events)
        return shared[id(signal.resource)][1] or any(_is_marked(p.attributes) for p in parts)

    private_traces = {signal.trace_id for signal in signals if is_marked(signal)} - {None}
    for signal in _with_their_events(signals):
        private = signal.trace_id in private_traces or is_marked(signal)
        try:
            reply = _read(signal)
        except InputError as error:
            yield Skip.PRIVATE if private else error
            continue
        if isinstance(reply, Reply):
            reply.metadata, reply.private = shared[id(signal.resource)][0] | reply.metadata, private
            reply.evidence = reply.evidence or retrieved.get(signal.trace_id) or None
        yield reply


def _is_marked(attributes: Object) -> bool:
    """Attributes nest by their dots, so `app.private` counts too."""
    return any(
        is_private({name.rpartition(".")[2]: value})
        for name, value in attributes.items()
        if name != "langfuse.trace.public"
    )


def _with_their_events(signals: list[Signal]) -> Iterator[Signal]:
    """Gather the log records that are single messages into the calls that they belong to."""
    calls: list[Signal] = []
    latest: dict[tuple[str | None, str | None], Signal] = {}
    for signal in signals:
        if not _MESSAGE_EVENT.fullmatch(signal.name or ""):
            calls.append(signal)
            continue
        call = latest.get(key := (signal.trace_id, signal.span_id))
        is_answered = call and call.events[-1].name == "gen_ai.choice"
        # Without a span, nothing shows which question an answer belongs to.
        if not (call and signal.span_id) or (is_answered and not at(signal.body, "index")):
            latest[key] = call = replace(signal, events=[])
            calls.append(call)
        call.events.append(signal)
    yield from calls


def _read(signal: Signal) -> Reply | Skip:
    attributes = {
        name: value
        for part in (*signal.events, signal)
        for name, value in (as_object(part.body) | part.attributes).items()
        if name.startswith("gen_ai.")
    }
    place = [signal.trace_id, signal.span_id, None if signal.is_span else signal.time]
    response_id = string(attributes.get("gen_ai.response.id"))
    name = response_id or (signal.span_id and "/".join(filter(None, place)))
    with errors_about(as_id(name)):
        request, choices = _turns(signal, attributes)
    if not choices:
        has_ended = "gen_ai.response.finish_reasons" in attributes
        if not (has_ended or attributes.get("gen_ai.operation.name") in _ANSWERING):
            return Skip.NOT_AN_ANSWER
        return Skip.FAILED_CALL if signal.failed else Skip.NOT_LOGGED
    reasons = each(attributes.get("gen_ai.response.finish_reasons"))
    for choice, reason in zip(choices, reasons, strict=False):
        choice.finish_reason = choice.finish_reason or string(reason)
    for choice in choices:
        choice.finish_reason = choice.finish_reason or ("error" if signal.failed else None)
        choice.parts = choice.parts or [Missing(Skip.NOT_LOGGED)]
    model = string(attributes.get("gen_ai.response.model"), attributes.get("gen_ai.request.model"))
    ids = {"trace_id": signal.trace_id, "span_id": signal.span_id, "response_id": response_id}
    reply = Reply("otel", choices, name, model, signal.time, request)
    reply.metadata = _metadata(signal.attributes) | ids
    reply.evidence = _documents(attributes) or None
    return reply


def _turns(signal: Signal, attributes: Object) -> tuple[list[Turn], list[Turn]]:
    if _OUTPUT in attributes:
        asked, answers = _messages(attributes, _INPUT), _messages(attributes, _OUTPUT)
    else:
        asked, answers = _from_events(signal.events)
        if not answers:
            asked, answers = _from_numbered(attributes)
        if not answers:  # The first conventions have one attribute for each side.
            asked, answers = (_plain_messages(attributes.get(name)) for name in _FIRST_NAMES)
    choices = [turn_of(answer, "assistant") for answer in answers]
    request = [system_turn(decoded(attributes.get("gen_ai.system_instructions")))]
    request += map(turn_of, asked if choices else ())
    if any(choice.role != "assistant" for choice in choices):  # An agent's steps, not choices.
        return request + choices[:-1], [c for c in choices[-1:] if c.role == "assistant"]
    return request, choices


def _messages(attributes: Object, name: str) -> list[Any]:
    value = attributes.get(name)
    try:
        return each(parse_json(value) if value and isinstance(value, str) else value)
    except InputError as error:
        hint = "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT may have cut it."
        raise InputError(f"'{name}': {error}. {hint}") from None


def _plain_messages(value: Any) -> list[Any]:
    messages = each(decoded(value))
    return messages if all(map(role_of, messages)) else [as_text(value)]


def _from_events(events: list[Signal]) -> tuple[list[Any], list[Any]]:
    asked, answers = [], []
    for event in events:
        if found := _MESSAGE_EVENT.fullmatch(event.name or ""):
            body = as_object(event.body or event.attributes.get("gen_ai.event.content"))
            if found[1]:
                asked.append({"role": found[1]} | body)
            else:
                reason = {"finish_reason": body.get("finish_reason")}
                answers.append(as_object(body.get("message")) | reason)
    return asked, answers


def _from_numbered(attributes: Object) -> tuple[list[Any], list[Any]]:
    messages = defaultdict[tuple[str, int], Object](dict)
    calls = defaultdict[tuple[str, int], dict[str, Object]](dict)
    for name, value in attributes.items():
        if found := _NUMBERED.fullmatch(name):
            side, number, call, field = found.groups()
            message = messages[key := (side, int(number))]
            (calls[key].setdefault(call, {}) if call else message)[field] = value
    sides: dict[str, list[Any]] = {"prompt": [], "completion": []}
    for key, message in sorted(messages.items()):
        sides[key[0]].append(message | {"tool_calls": list(calls[key].values())})
    return sides["prompt"], sides["completion"]


def _documents(attributes: Object) -> list[Any]:
    """The conventions ask only for a document's id and score."""
    found = each(decoded(attributes.get(_DOCUMENTS)))
    return [document for document in found if isinstance(document, dict) and is_document(document)]


def _metadata(attributes: Object) -> Object:
    return short_values({n: value for n, value in attributes.items() if not _NOT_KEPT.match(n)})
