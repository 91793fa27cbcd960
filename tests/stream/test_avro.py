"""Avro as Confluent's serializer writes it, with a loopback server for the registry's REST API."""

import json
import subprocess
import sys
from base64 import b64encode
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from types import SimpleNamespace
from uuid import UUID

import pytest
from aiohttp import web
from confluent_kafka.schema_registry import (
    AsyncSchemaRegistryClient,
    Schema,
    SchemaReference,
    header_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AsyncAvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from factstream.cli import dead_letters
from factstream.cli.main import build_parser
from feed_records import confluent
from harness import eventually
from loopback import serving


def record(name, **fields):
    fields = [{"name": field, "type": kind} for field, kind in fields.items()]
    return json.dumps({"type": "record", "name": name, "fields": fields})


KEY = Schema(record("Key", id="long"), "AVRO")
POST = Schema(
    record(
        "Post",
        id="long",
        text="string",
        private="boolean",
        created_at={"type": "long", "logicalType": "timestamp-millis"},
    ),
    "AVRO",
)
CHANGE = Schema(
    record("Change", before=["null", "Post"], after=["null", "Post"], op="string"),
    "AVRO",
    [SchemaReference("Post", "post", 1)],
)
LOGIN = {"schema_registry_username": "key", "schema_registry_password": "hunter2"}


def post(id, text, private=False):
    return {
        "id": id,
        "text": text,
        "private": private,
        "created_at": datetime(2020, 1, 1, tzinfo=UTC),
    }


@pytest.fixture
async def registry():
    state = SimpleNamespace(schemas=[{"schema": POST.schema_str}], status=200, fetches=0)

    def entry(number):
        names = {"id": number, "guid": str(UUID(int=number)), "subject": "post", "version": 1}
        return web.json_response(state.schemas[number - 1] | names)

    async def answer(request):
        if request.headers.get("Authorization") != "Basic " + b64encode(b"key:hunter2").decode():
            return web.json_response({"error_code": 401, "message": "Unauthorized"}, status=401)
        if state.status != 200:
            return web.Response(status=state.status)
        match request.method, request.path.split("/")[1:]:
            case "POST", ["subjects", _, "versions"]:
                state.schemas.append(await request.json())
                return entry(len(state.schemas))
            case "GET", ["subjects", "post", "versions", "1"]:
                return entry(1)
            case "GET", ["schemas", "guids", guid]:
                return entry(UUID(guid).int)
            case "GET", ["schemas", "ids", number] if 0 < int(number) <= len(state.schemas):
                state.fetches += 1
                return entry(int(number))
        return web.json_response({"error_code": 40403, "message": "Schema not found"}, status=404)

    async with serving(answer) as url, client_of(url) as client:

        async def write(schema, value, headers=None):
            options = {"subject.name.strategy.type": "TOPIC"}
            if headers is not None:
                options["schema.id.serializer"] = header_schema_id_serializer
            serializer = await AsyncAvroSerializer(client, schema, conf=options)
            return await serializer(value, SerializationContext("t", MessageField.VALUE, headers))

        state.write, state.settings = write, LOGIN | {"schema_registry_url": url}
        yield state


@asynccontextmanager
async def client_of(url):
    client = AsyncSchemaRegistryClient({"url": url, "basic.auth.user.info": "key:hunter2"})
    yield client
    await client.aclose()


async def results(cluster):
    outputs = await cluster.outputs(cluster.topics.verdicts_topic)
    outputs.sort(key=lambda result: result.message_id)  # Each message's stay in their order.
    return [(result.message_id, getattr(result, "text", None)) for result in outputs]


async def test_posts_changes_and_tombstones_are_read(on_kafka, scripted, registry):
    async def send(id, schema, value, headers=None):
        data = value and await registry.write(schema, value, headers)
        key = await registry.write(KEY, {"id": id})
        return await on_kafka.send(data, key, headers=headers or (), partition=0)

    sent = [
        await send(1, POST, post(1, "Café one.")),
        await send(1, None, None),
        await send(2, CHANGE, {"before": None, "after": post(2, "Two."), "op": "c"}),
        await send(2, CHANGE, {"before": None, "after": None, "op": "d"}),
        await send(3, POST, post(3, "Secret.", private=True)),
        await send(4, POST, post(4, "Its schema's id is in a header."), headers=[]),
        await send(5, POST, post(5, "Five.")),
        await on_kafka.send(confluent(b'{"id": 6, "text": "JSON."}'), (6).to_bytes(8), partition=0),
    ]
    async with on_kafka.worker(scripted, **registry.settings):
        await on_kafka.committed_past(*sent)
    assert await results(on_kafka) == [
        ("1", "Café one."),
        ("1", None),
        ("2", "Two."),
        ("2", None),
        ("3", None),
        ("4", "Its schema's id is in a header."),
        ("5", "Five."),
        ("6", "JSON."),
    ]
    assert await on_kafka.outputs(on_kafka.topics.dead_letters_topic) == []
    assert registry.fetches == 3  # Once for each schema.


@pytest.mark.parametrize("status", [401, 404, 503])
async def test_while_the_registry_fails_records_wait_in_order(memory, scripted, registry, status):
    sent = [
        await memory.send(await registry.write(POST, post(1, "Old."))),
        await memory.send(b'{"id": 1, "text": "New."}'),
    ]
    registry.status = status
    async with memory.worker(scripted, **registry.settings) as worker:
        await eventually(lambda: worker.metric("dependency_up", dependency="schema_registry") == 0)
        assert await results(memory) == []
        registry.status = 200
        await memory.committed_past(*sent)
    assert await results(memory) == [("1", "Old."), ("1", "New.")]
    assert await memory.outputs(memory.topics.dead_letters_topic) == []


async def test_a_record_that_does_not_fit_is_dead_lettered_unseen(memory, scripted, registry):
    cut = (await registry.write(POST, post(1, "Cut short.")))[:10]
    sent = [await memory.send(value) for value in (cut, confluent(b"\x02\x02a"))]
    async with memory.worker(scripted, **registry.settings) as worker:
        await memory.committed_past(*sent)
    assert worker.metric("trimmed_total", type="dead_letter") == 0
    letters = await memory.outputs(memory.topics.dead_letters_topic)
    causes = {letter.source.position: letter.cause for letter in letters}
    assert "not Avro that fits its schema" in causes[sent[0].position]
    assert "not in the registry" in causes[sent[1].position]
    assert [letter.value_base64 for letter in letters] == [None, None]


async def test_avro_that_met_no_registry_is_replayed_from_its_topic(on_kafka, scripted, registry):
    posts = [post(1, "Public."), post(2, "Secret.", private=True), post(3, "Too.")]
    sent = [
        await on_kafka.send(await registry.write(POST, one), None, partition=0) for one in posts
    ]
    async with on_kafka.worker(scripted):
        await on_kafka.committed_past(*sent)
    letters = await on_kafka.outputs(on_kafka.topics.dead_letters_topic)
    assert [(letter.value_base64, letter.truncated) for letter in letters] == [(None, True)] * 3

    where = {"bootstrap_servers": on_kafka.settings.bootstrap_servers}
    settings = dead_letters.Settings(**on_kafka.topics.model_dump(), **where)
    replay = build_parser().parse_args(["dead-letters", "replay", "--all"])
    assert await dead_letters.run(settings, replay) == 0
    async with on_kafka.worker(scripted, **registry.settings):
        await on_kafka.committed_past(await on_kafka.send(b"", partition=0))
    assert await results(on_kafka) == [("1", "Public."), ("2", None), ("3", "Too.")]


async def test_a_damaged_edit_is_known_by_its_key(memory, scripted, registry):
    key, value = await registry.write(KEY, {"id": 1}), await registry.write(POST, post(1, "false"))
    sent = [await memory.send(data, key) for data in (value, value[:8])]
    async with memory.worker(scripted, **registry.settings):
        await memory.committed_past(*sent)
    assert (await memory.latest()).verdict(f"{memory.topics.posts_topic}/1").label == "unchecked"


def test_without_the_extra_a_worker_says_what_to_install():
    code = (
        "import sys; sys.modules['confluent_kafka'] = None; from factstream.cli.main import main;"
        "sys.exit(main(['worker', '--schema-registry-url', 'http://127.0.0.1:1']))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, "pip install '.[avro]'" in done.stderr) == (2, True)
