"""What a reader ends on, whatever is edited, cancelled or published late."""

import asyncio

import orjson

from factstream_producers import BrokerError
from harness import ScriptedChecker, eventually


async def test_a_delete_does_not_wait_for_a_correction_and_none_follows_it(cluster, scripted):
    await cluster.post("false, late fix", "a")
    async with cluster.worker(scripted):
        await cluster.outputs_once(cluster.topics.verdicts_topic, 1)
        await cluster.committed_past(await cluster.send(b'{"id": "a", "deleted": true}'))
    correction, deletion = await cluster.outputs(cluster.topics.corrections_topic)
    assert (correction.status, correction.reason) == ("withheld", "superseded")
    assert deletion.type == "deletion"
    assert list(await cluster.latest()) == []


async def test_the_same_text_sent_again_still_ends_with_its_correction(memory, scripted):
    sent = [await memory.post("false", "a") for _ in range(3)]
    async with memory.worker(scripted):
        await memory.committed_past(*sent)
    correction = (await memory.latest()).correction(f"{memory.topics.posts_topic}/a")
    assert (correction.status, correction.source) == ("corrected", sent[-1].source)


async def test_each_choice_of_a_reply_gets_its_own_end_and_the_record_one_letter(memory, scripted):
    texts = ["false", "crash one", "crash two", "true"]
    choices = [
        {"index": n, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        for n, text in enumerate(texts)
    ]
    reply = orjson.dumps({"id": "r", "object": "chat.completion", "choices": choices})
    async with memory.worker(scripted, attempts=1):
        await memory.committed_past(await memory.send(reply))
    latest = await memory.latest()
    assert {latest.verdict(key).text: latest.verdict(key).label for key in latest} == dict(
        zip(texts, ["refuted", "unchecked", "unchecked", "supported"], strict=True)
    )
    assert len(await memory.outputs(memory.topics.corrections_topic)) == 1
    assert len(await memory.outputs(memory.topics.dead_letters_topic)) == 1


async def test_a_job_that_ignores_its_cancellation_neither_holds_a_rebalance_nor_publishes(
    memory, scripted
):
    verify, late, returned = scripted.verify, asyncio.Event(), []

    async def stubborn(message, source):
        scripted.verify = verify
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            await late.wait()
        returned.append(await verify(message, source))
        return returned[0]

    scripted.verify = stubborn
    record = await memory.post("true", "a")
    async with memory.worker(scripted, max_in_flight=1):
        await eventually(lambda: scripted.verify == verify)
        async with memory.worker(ScriptedChecker(), max_in_flight=1):
            await memory.committed_past(record)
            late.set()
            await eventually(lambda: returned)
            await memory.committed_past(await memory.post("next", "b"))
    verdicts = await memory.outputs(memory.topics.verdicts_topic)
    assert sorted(verdict.message_id for verdict in verdicts) == ["a", "b"]


async def test_a_worker_cut_off_past_the_session_holds_its_results_until_kafka_confirms_it(
    memory, scripted
):
    transport = memory.transport()
    commit = transport.commit

    async def cut_off(_):
        raise BrokerError("no answer")

    record = await memory.post("slow", "a")
    async with memory.worker(scripted, transport=transport, session_timeout=6) as worker:
        await eventually(lambda: scripted.started)
        transport.commit = cut_off
        await eventually(lambda: not worker._ledger.holds_lease)
        assert worker.health.why_not_ready() == "Kafka takes no commits"
        scripted.release("slow")
        await asyncio.sleep(0.3)
        assert await memory.outputs(memory.topics.verdicts_topic) == []
        transport.commit = commit
        await memory.committed_past(record)
    assert scripted.started == ["slow"]


async def test_outputs_carry_cloudevents_headers_and_the_inputs_trace(cluster, scripted):
    parent = b"00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
    trace = (("traceparent", parent), ("tracestate", b"a=1"), ("authorization", b"secret"))
    sent = [
        await cluster.post("false", "a", headers=trace),
        await cluster.post("edit", "a", headers=trace),
        await cluster.post("false", "a", headers=trace),
        await cluster.send(b'{"id": "b", "deleted": true}', headers=trace),
        await cluster.send(b"\xff", key=None, headers=(("traceparent", b"x" * 5000),)),
    ]
    async with cluster.worker(scripted):
        await cluster.committed_past(*sent)
    for topic in cluster.topics.outputs:
        records, events = await cluster.records(topic), set()
        for record in records:
            headers, output = dict(record.headers), orjson.loads(record.value)
            assert headers["ce_specversion"] == b"1.0"
            assert headers["content-type"] == b"application/json"
            assert headers["ce_type"].decode() == f"factstream.{output['type']}"
            assert "authorization" not in headers
            if output["type"] == "dead_letter":
                assert "traceparent" not in headers
            else:
                assert headers["ce_id"].decode() == output["id"]
                assert (headers["traceparent"], headers["tracestate"]) == (parent, b"a=1")
            events.add((headers["ce_source"], headers["ce_id"]))
        assert len(events) == len(records) > 0
