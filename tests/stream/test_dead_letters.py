"""`factstream dead-letters`, and what a replay may and may not change."""

import asyncio
import json

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete
from aiokafka.admin.config_resource import ConfigResource

from factstream.cli.main import main
from factstream.cli.settings import flag_name
from factstream.stream.dead_letters import at_original_position
from factstream.stream.dead_letters import dead_letters as letters_of
from factstream.stream.transport import Partition, Record
from factstream_producers.topics import cleanup_policies
from factstream_schemas import DeadLetterReason
from harness import ScriptedChecker, eventually


class MendedChecker(ScriptedChecker):
    async def verify(self, message, source):
        text = message.text.replace("crash", "mended")
        return await super().verify(message.model_copy(update={"text": text}), source)


@pytest.fixture
def dead_letters(on_kafka, capfd, monkeypatch):
    monkeypatch.setattr("factstream.cli.main.configure_logging", lambda *_, **__: None)
    flags = [f"{flag_name(name)}={topic}" for name, topic in on_kafka.topics]
    flags.append(f"--bootstrap-servers={on_kafka.settings.bootstrap_servers}")

    async def run(*arguments):
        capfd.readouterr()
        status = await asyncio.to_thread(main, ["dead-letters", *arguments, *flags])
        return status, *capfd.readouterr()

    return run


async def test_a_replay_keeps_its_source_and_yields_to_later_edits_and_deletes(
    on_kafka, scripted, dead_letters
):
    trace = ("traceparent", b"00-" + b"a" * 32 + b"-" + b"b" * 16 + b"-01")
    sent = [
        await on_kafka.post("crash", "alone", headers=[trace], partition=7),
        await on_kafka.post("crash"),
        await on_kafka.post("crash", "edited"),
        await on_kafka.post("crash", "deleted"),
        await on_kafka.post("the edit", "edited"),
        await on_kafka.send(b'{"id": "deleted", "deleted": true}'),
        await on_kafka.send(b"\xff still unreadable", key=None, partition=1),
    ]
    async with on_kafka.worker(scripted, attempts=1):
        await on_kafka.committed_past(*sent)

    status, _, said = await dead_letters("replay", "--all")
    assert (status, said) == (0, "Replayed 5 of 5 dead letters.\n")
    async with on_kafka.worker(MendedChecker()):
        await on_kafka.committed_past(
            await on_kafka.send(b""), await on_kafka.send(b"", partition=7)
        )
    latest = await on_kafka.latest()
    verdicts = [latest.verdict(key) for key in latest]
    assert {v.message_id: (v.text, v.source) for v in verdicts} == {
        "alone": ("mended", sent[0].source),
        sent[1].position: ("mended", sent[1].source),
        "edited": ("the edit", sent[4].source),
    }
    records = await on_kafka.records(on_kafka.topics.verdicts_topic)
    assert [trace in r.headers for r in records if r.key.endswith(b"/alone")] == [True, True]

    letters = await on_kafka.outputs(on_kafka.topics.dead_letters_topic)
    twice = [(d.source, d.headers) for d in letters if d.reason == "unreadable"]
    assert twice == [(sent[6].source, [])] * 2
    _, listed, _ = await dead_letters("--reason", "unreadable", "--json")
    assert [json.loads(line)["source"]["offset"] for line in listed.splitlines()] == [
        sent[6].offset
    ]


async def test_a_replay_yields_to_an_edit_in_another_partition(on_kafka, scripted, dead_letters):
    await on_kafka.send(b"", partition=0)
    sent = [await on_kafka.post("crash", name, partition=0) for name in "ab"]
    async with on_kafka.worker(scripted, attempts=1):
        await on_kafka.committed_past(*sent)
    # The edit is older than the replay, and is checked after it.
    await on_kafka.post("slow edit", "a", partition=1)
    await dead_letters("replay", "--all")
    mended = MendedChecker()
    async with on_kafka.worker(mended):
        await on_kafka.committed_past(await on_kafka.send(b"", partition=0))
        mended.release("slow edit")
        await on_kafka.committed_past(await on_kafka.send(b"", partition=1))
    latest = await on_kafka.latest()
    assert sorted(latest.verdict(key).text for key in latest) == ["mended", "slow edit"]


async def test_lists_and_filters_and_replays_what_was_cut_while_its_topic_has_it(
    on_kafka, scripted, dead_letters
):
    cut, whole = await on_kafka.send(b"\xff" * 900_000), await on_kafka.post("crash \x1b[2J\nx")
    async with on_kafka.worker(scripted, attempts=1):
        await on_kafka.committed_past(cut, whole)

    status, listed, said = await dead_letters()
    assert (status, len(listed.splitlines())) == (0, 2)
    assert f"{cut.position}  unreadable  (truncated)" in listed
    assert "\x1b" not in listed
    assert "1 checker_failed" in said
    assert (await dead_letters("--since", "2999-01-01"))[1:] == ("", "Dead letters: none.\n")

    assert (await dead_letters("replay"))[0] == 2
    assert (await dead_letters("replay", "--at", "nowhere:0:0"))[0] == 2
    assert (await dead_letters("replay", "--at", cut.position))[0] == 0
    admin = AIOKafkaAdminClient(**on_kafka.settings.client_options())
    await admin.start()
    try:
        await admin.delete_records(
            {TopicPartition(*cut.partition): RecordsToDelete(cut.offset + 1)}
        )
    finally:
        await admin.close()
    status, _, said = await dead_letters("replay", "--at", cut.position, "--at", whole.position)
    assert status == 1
    assert f"Cannot replay {cut.position}: it is truncated" in said
    values = await on_kafka.records(on_kafka.topics.posts_topic)
    assert [record.value for record in values] == [whole.value, cut.value, whole.value]


async def test_nothing_is_replayed_into_a_compacted_topic(on_kafka, scripted, dead_letters):
    sent = await on_kafka.post("crash", "a")
    async with on_kafka.worker(scripted, attempts=1):
        await on_kafka.committed_past(sent)
    posts = on_kafka.topics.posts_topic
    admin = AIOKafkaAdminClient(**on_kafka.settings.client_options())
    await admin.start()
    try:
        await admin.alter_configs([ConfigResource("TOPIC", posts, {"cleanup.policy": "compact"})])
    finally:
        await admin.close()

    async def is_compacted():
        return await cleanup_policies(on_kafka.settings, [posts]) == {posts: "compact"}

    await eventually(is_compacted)
    status, _, said = await dead_letters("replay", "--all")
    assert status == 2 and "is compacted" in said
    assert len(await on_kafka.records(posts)) == 1


@pytest.mark.parametrize(
    "named", [b"posts:0:10", b"posts:0:999", b"posts:1:3", b"other:0:3", b"posts:0:-1", b"", None]
)
def test_a_replay_header_cannot_raise_a_records_rank_or_move_it(named):
    record = Record(Partition("posts", 0), 10, None, b"", 0, (("factstream-replay-of", named),))
    assert at_original_position(record) == record


@pytest.mark.parametrize("header", ["visibility", "ce_visibility"])
def test_a_broken_post_that_a_header_marks_private_is_not_copied(header):
    record = Record(Partition("posts", 0), 0, None, b'{"text": "Secr', 1, ((header, b"direct"),))
    letters = letters_of(record, DeadLetterReason.UNREADABLE, "not valid JSON")
    assert [(letter.value_base64, letter.truncated) for letter in letters] == [(None, True)]


@pytest.mark.parametrize(
    ("keys", "labels"),
    [
        ({"b": b"b", "a": b"a"}, ["unchecked", "refuted"]),
        ({"b": b"its thread", "a": b"a"}, ["refuted", "refuted"]),
        ({"a": None}, ["refuted"]),
        ({}, []),
    ],
)
async def test_a_damaged_record_is_named_by_its_key_only_where_keys_are_ids(
    memory, scripted, keys, labels
):
    posts = {name: json.dumps({"id": name, "text": "false"}).encode() for name in keys}
    sent = [await memory.send(posts[name], key) for name, key in keys.items()]
    async with memory.worker(scripted):
        await memory.committed_past(*sent)
        await memory.committed_past(await memory.send(b'{"text": "an edit that was cu', b"a"))
    latest = await memory.latest()
    assert [latest.verdict(key).label for key in sorted(latest)] == labels
    assert len(await memory.outputs(memory.topics.dead_letters_topic)) == 1
