"""The worker's promises, on both transports."""

import asyncio
from base64 import b64decode

import pytest

from factstream.runtime.errors import FactstreamError
from factstream_producers import BrokerError
from factstream_schemas import LatestResults
from harness import ScriptedChecker, eventually


async def test_every_input_has_one_end_and_the_metrics_agree_with_the_topics(
    cluster, scripted, caplog
):
    topics = cluster.topics
    sent = [
        await cluster.post("true", "a"),
        await cluster.post("false", "b", topic=topics.llm_outputs_topic),
        await cluster.send(b"plain text", key=b"author"),
        await cluster.send(b'{"id": "gone", "deleted": true}'),
        await cluster.send(None, key=b""),
        await cluster.send(b'{"text": "secret', key=b"\xff", headers=(("h", b"\x00"),)),
        await cluster.post("secret crash", "c"),
        await cluster.post("refuse", "d"),
        await cluster.post("huge verdict", "e"),
    ]
    async with cluster.worker(scripted) as worker:
        await cluster.committed_past(*sent)

    verdicts = {v.message_id: v for v in await cluster.outputs(topics.verdicts_topic)}
    assert {id: getattr(v, "label", v.type) for id, v in verdicts.items()} == {
        "a": "supported",
        "b": "refuted",
        sent[2].position: "supported",
        "gone": "deletion",
        "c": "unchecked",
        "d": "unchecked",
        "e": "unchecked",
    }
    assert verdicts["b"].source == sent[1].source
    corrections = await cluster.outputs(topics.corrections_topic)
    assert sorted((c.message_id, c.type) for c in corrections) == [
        ("b", "correction"),
        ("gone", "deletion"),
    ]
    letters = {d.reason: d for d in await cluster.outputs(topics.dead_letters_topic)}
    assert {reason: letter.source for reason, letter in letters.items()} == {
        "unreadable": sent[5].source,
        "checker_failed": sent[6].source,
        "refused": sent[7].source,
        "result_too_large": sent[8].source,
    }
    unreadable = letters["unreadable"]
    assert "not valid JSON" in unreadable.cause
    assert b64decode(unreadable.value_base64) == sent[5].value
    assert b64decode(unreadable.key_base64) == b"\xff"
    assert [(h.name, b64decode(h.value_base64)) for h in unreadable.headers] == [("h", b"\x00")]

    outcomes = {
        "supported": 2,
        "refuted": 0,
        "deleted": 1,
        "skipped": 1,
        "dead_letter": 4,
        "unchecked": 3,
    }
    for outcome, count in outcomes.items():
        assert worker.metric("messages_total", topic=topics.posts_topic, outcome=outcome) == count
    assert worker.metric("messages_total", topic=topics.llm_outputs_topic, outcome="refuted") == 1
    assert worker.metric("sentences_total", label="supported") == 2
    assert worker.metric("corrections_total", status="corrected") == 1
    assert worker.metric("end_to_end_seconds_count", result="verdict") == 6
    assert worker.metric("skips_total", reason="tombstone") == 1
    assert worker.metric("in_flight_messages") == 0
    assert "RuntimeError" in caplog.text
    assert "secret" not in caplog.text


async def test_a_slow_message_holds_the_commit_but_not_later_results(cluster, scripted):
    sent = [await cluster.post(text, text) for text in ("before", "slow", "after")]
    async with cluster.worker(scripted):
        verdicts = await cluster.outputs_once(cluster.topics.verdicts_topic, 2)
        assert [verdict.text for verdict in verdicts if verdict.text == "after"] == ["after"]
    assert await cluster.committed() == {sent[1].partition: sent[1].offset}

    successor = ScriptedChecker()
    successor.release("slow")
    async with cluster.worker(successor):
        await cluster.committed_past(*sent)
    assert successor.started == ["slow", "after"]


async def test_the_verdict_does_not_wait_for_its_correction_but_the_commit_does(cluster, scripted):
    await cluster.post("false, late fix", "a")
    async with cluster.worker(scripted):
        await cluster.outputs_once(cluster.topics.verdicts_topic, 1)
    assert await cluster.outputs(cluster.topics.corrections_topic) == []
    assert await cluster.committed() == {}


async def test_a_refuted_verdict_gets_a_correction_record_even_if_correcting_fails(
    cluster, scripted
):
    sent = [await cluster.post(f"false, {fault} fix", fault) for fault in ("broken", "huge")]
    async with cluster.worker(scripted):
        await cluster.committed_past(*sent)
    corrections = await cluster.outputs(cluster.topics.corrections_topic)
    assert {c.message_id: (c.status, c.reason) for c in corrections} == {
        "broken": ("withheld", "corrector_failed"),
        "huge": ("withheld", "result_too_large"),
    }


async def test_no_correction_is_published_when_correcting_is_off(cluster, scripted):
    async with cluster.worker(scripted, correct=False):
        await cluster.committed_past(await cluster.post("false", "a"))
    assert len(await cluster.outputs(cluster.topics.verdicts_topic)) == 1
    assert await cluster.outputs(cluster.topics.corrections_topic) == []


async def test_versions_of_one_message_are_published_in_order(cluster, scripted):
    sent = [
        await cluster.post("slow and false", "a"),
        await cluster.post("edited", "a"),
        await cluster.send(b" "),
        await cluster.send(b'{"id": "a", "deleted": true}'),
        await cluster.post("unrelated", "b"),
    ]
    async with cluster.worker(scripted):
        (first,) = await cluster.outputs_once(cluster.topics.verdicts_topic, 1)
        assert first.message_id == "b"
        scripted.release("slow and false")
        await cluster.committed_past(*sent)
    results = await cluster.outputs(cluster.topics.verdicts_topic)
    assert [r.source.offset for r in results if r.message_id == "a"] == [0, 1, 3]
    latest = LatestResults()
    for result in results:
        latest.apply(result)
    assert list(latest) == [f"{cluster.topics.posts_topic}/b"]


async def test_where_keys_are_ids_a_tombstone_deletes(cluster, scripted):
    sent = [await cluster.send(value, key=b"p1") for value in (b"some text", None)]
    async with cluster.worker(scripted, keys_are_ids=True):
        await cluster.committed_past(*sent)
    results = await cluster.outputs(cluster.topics.verdicts_topic)
    assert [(r.type, r.message_id) for r in results] == [("verdict", "p1"), ("deletion", "p1")]


async def test_a_dead_letter_too_large_for_a_record_is_cut_and_says_so(cluster, scripted):
    record = await cluster.send(b"\xff" * 900_000)
    async with cluster.worker(scripted):
        await cluster.committed_past(record)
    (letter,) = await cluster.outputs(cluster.topics.dead_letters_topic)
    assert letter.truncated
    assert b64decode(letter.value_base64) == record.value[:450_000]


async def test_work_in_flight_is_bounded_and_slow_answers_do_not_starve_posts(cluster, scripted):
    answers = cluster.topics.llm_outputs_topic
    sent = [await cluster.post(f"slow {n}", topic=answers) for n in range(20)]
    async with cluster.worker(scripted, max_in_flight=4) as worker:
        await eventually(lambda: len(scripted.started) == 3)
        sent += [await cluster.post(f"post {n}") for n in range(5)]
        await cluster.committed_past(sent[-1])

        sent += [await cluster.post(f"slow {n}") for n in range(3)]
        partition = {"topic": sent[-1].partition.topic, "partition": str(sent[-1].partition.number)}
        await eventually(lambda: worker.metric("lag_records", **partition) == 3)
        await eventually(lambda: worker.metric("in_flight_messages") == 4)
        assert len(scripted.started) == 3 + 5 + 1

        for n in range(20):
            scripted.release(f"slow {n}")
        await cluster.committed_past(*sent)
    assert len(await cluster.outputs(cluster.topics.verdicts_topic)) == 28


async def test_a_stop_finishes_what_is_in_flight_and_starts_nothing_more(cluster, scripted):
    first, _ = await cluster.post("slow"), await cluster.post("next")
    async with cluster.worker(scripted, max_in_flight=1, drain_timeout=40) as worker:
        await eventually(lambda: scripted.started)
        worker.stop()
        await asyncio.sleep(0.1)
        scripted.release("slow")
    assert scripted.started == ["slow"]
    assert await cluster.committed() == {first.partition: first.offset + 1}


async def test_a_rebalance_while_paused_loses_nothing_and_discards_late_work(cluster, scripted):
    texts = [f"slow {n}" for n in range(60)]
    sent = [await cluster.post(text, text, key=text.encode()) for text in texts]
    joiner = ScriptedChecker()
    async with cluster.worker(scripted, max_in_flight=2):
        await eventually(lambda: len(scripted.started) == 2)
        async with cluster.worker(joiner, max_in_flight=2):
            await eventually(lambda: len(joiner.started) == 2 and len(scripted.started) == 4)
            for text in texts:
                scripted.release(text)
                joiner.release(text)
            await cluster.committed_past(*sent)
    verdicts = await cluster.outputs(cluster.topics.verdicts_topic)
    assert sorted(verdict.text for verdict in verdicts) == sorted(texts)


async def test_a_broken_checker_stops_the_worker_before_it_drains_the_topic(cluster, scripted):
    sent = [await cluster.post(f"crash {n}") for n in range(20)]
    with pytest.raises(FactstreamError, match="in a row"):
        async with cluster.worker(scripted, max_in_flight=1) as worker:
            await asyncio.wait([worker.task])
    given_up = 4
    assert len(await cluster.outputs(cluster.topics.dead_letters_topic)) == given_up
    assert await cluster.committed() == {sent[0].partition: given_up}


async def test_an_output_that_is_not_acknowledged_stops_the_worker_uncommitted(cluster, scripted):
    transport = cluster.transport()
    publish = transport.publish

    async def fail_for_corrections(topic, *record):
        if topic == cluster.topics.corrections_topic:
            raise BrokerError("no answer")
        await publish(topic, *record)

    transport.publish = fail_for_corrections
    sent = [await cluster.post(text) for text in ("true", "false", "true again")]
    with pytest.raises(BrokerError, match="no answer"):
        async with cluster.worker(scripted, transport=transport, drain_timeout=40) as worker:
            await asyncio.wait([worker.task])
    assert await cluster.committed() == {sent[1].partition: sent[1].offset}


async def test_a_failed_commit_is_made_up_for(cluster, scripted):
    transport = cluster.transport()
    commit = transport.commit

    async def fail_once(offsets):
        transport.commit = commit
        raise BrokerError("no answer")

    transport.commit = fail_once
    async with cluster.worker(scripted, transport=transport):
        await cluster.committed_past(await cluster.post("true"))
    assert transport.commit == commit
    assert scripted.started == ["true"]
