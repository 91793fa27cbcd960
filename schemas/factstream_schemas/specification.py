"""Describes the records as JSON Schema and the topics as AsyncAPI."""

from typing import Any

import orjson
from pydantic import BaseModel

from factstream_schemas.dead_letter import DeadLetter
from factstream_schemas.events import EVENT
from factstream_schemas.message import EVIDENCE_NAMES, PROMPT_NAMES, Message
from factstream_schemas.results import Correction, Deletion, Verdict
from factstream_schemas.reviews import Review
from factstream_schemas.topics import Topics

_DRAFT = {"$schema": "http://json-schema.org/draft-07/schema#"}
_RECORDS: dict[str, type[BaseModel]] = {
    "message": Message,
    "verdict": Verdict,
    "correction": Correction,
    "deletion": Deletion,
    "dead-letter": DeadLetter,
    "review": Review,
}
# The records of factstream 0.1.0 lack these.
_ADDED_FIELDS = {"source_timestamp", "source_topic_id", "score", "fact_checks"}
_ADDED_FIELDS |= {"review", "machine", "reviews_as_of"}
_ADDED_FIELDS |= {"partial_text", "note"}
_CHANNELS = {
    "posts_topic": ["message"],
    "llm_outputs_topic": ["message"],
    "verdicts_topic": ["verdict", "deletion"],
    "corrections_topic": ["correction", "deletion"],
    "dead_letters_topic": ["dead-letter"],
    "reviews_topic": ["review"],
}
_KEYS = {
    "message": "The message's id. Edits and deletes need it, to stay in order.",
    "dead-letter": "<input topic>:<partition>:<offset>",
    "review": "The review's id. A record with no value erases it.",
}


def specification_files() -> dict[str, str]:
    """Return each file's text by its name."""
    documents = {f"{name}.schema.json": _json_schema(model) for name, model in _RECORDS.items()}
    documents["webhook-event.schema.json"] = _DRAFT | EVENT.json_schema(mode="serialization")
    documents["asyncapi.json"] = _asyncapi()
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    return {name: orjson.dumps(value, option=options).decode() for name, value in documents.items()}


def _json_schema(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema()
    if model is Message:
        # The model says this in a validator, which pydantic cannot translate.
        delete = {
            "required": ["id", "deleted"],
            "properties": {"id": {"type": "string"}, "deleted": {"const": True}},
        }
        schema["anyOf"] = [{"required": ["text"]}, delete]
        for name, others in [("prompt", PROMPT_NAMES), ("evidence", EVIDENCE_NAMES)]:
            also = f" If absent, it is read from: {', '.join(others)}."
            schema["properties"][name]["description"] += also
    else:
        # Fields with defaults are always written.
        schema["required"] = [name for name in schema["properties"] if name not in _ADDED_FIELDS]
    return _DRAFT | schema


def _asyncapi() -> dict[str, Any]:
    channels, operations = {}, {}
    for setting, records in _CHANNELS.items():
        field, name = Topics.model_fields[setting], setting.removesuffix("_topic")
        channels[name] = {
            "address": field.default,
            "description": field.description,
            "messages": {record: {"$ref": f"#/components/messages/{record}"} for record in records},
        }
        action = "receive" if field.default in Topics().inputs else "send"
        operations[f"{action}_{name}"] = {
            "action": action,
            "channel": {"$ref": f"#/channels/{name}"},
        }
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "factstream worker", "version": "1"},
        "defaultContentType": "application/json",
        "channels": channels,
        "operations": operations,
        "components": {"messages": {record: _message(record) for record in _RECORDS}},
    }


def _message(record: str) -> dict[str, Any]:
    key = {"type": "string", "description": _KEYS.get(record, "<input topic>/<message id>")}
    return {
        "payload": {
            "schemaFormat": "application/schema+json;version=draft-07",
            "schema": {"$ref": f"./{record}.schema.json"},
        },
        "bindings": {"kafka": {"key": key, "bindingVersion": "0.5.0"}},
    }
