import json

import pytest
from jsonschema import Draft7Validator

from factstream.stream.dead_letters import dead_letters
from factstream.stream.transport import Partition, Record
from factstream_schemas import DeadLetterReason, Deletion, Message, parse_output, to_json
from generate import ROOT, generated_files
from harness import ScriptedChecker


def validator(name):
    schema = json.loads((ROOT / "schemas" / f"{name}.schema.json").read_text())
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


def test_generated_files_are_current():
    stale = [
        path.name
        for path, text in generated_files().items()
        if path.read_text(encoding="utf-8") != text
    ]
    assert stale == [], "run `make generate`"


async def test_published_records_fit_their_schemas_and_read_back_unchanged():
    record = Record(Partition("posts", 1), 2, b"key", b"\xff", 0, (("name", b"value"),))
    message = Message(id="p1", text="false")
    verdict = await ScriptedChecker().verify(message, record.source)
    outputs = {
        "verdict": verdict,
        "correction": await ScriptedChecker().correct(message, verdict),
        "deletion": Deletion(id="d", message_id="p1"),
        "dead-letter": next(dead_letters(record, DeadLetterReason.UNREADABLE, "why")),
    }
    for name, output in outputs.items():
        validator(name).validate(json.loads(to_json(output)))
        assert parse_output(to_json(output)) == output


@pytest.mark.parametrize(
    ("message", "valid"),
    [
        ({"text": "a", "unknown": 1}, True),
        ({"id": "p1", "deleted": True}, True),
        ({"id": "p1"}, False),
        ({"deleted": True}, False),
    ],
)
def test_the_message_schema_asks_for_a_text_or_a_delete(message, valid):
    assert validator("message").is_valid(message) is valid
