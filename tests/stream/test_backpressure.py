"""The bounds on what a worker holds."""

import asyncio

import orjson

from harness import eventually


async def stays(condition):
    await eventually(condition)
    await asyncio.sleep(1)
    assert condition()


async def test_one_slow_message_lets_only_a_window_of_records_pass_it(cluster, scripted):
    sent = [await cluster.post(text) for text in ["slow", *map(str, range(60))]]
    async with cluster.worker(scripted, max_uncommitted=20):
        await stays(lambda: len(scripted.started) == 20)
        await cluster.committed_past(await cluster.post("elsewhere", key=b"other partition"))
        scripted.release("slow")
        await cluster.committed_past(*sent)


async def test_fetching_stops_at_the_bound_on_bytes(on_kafka, scripted):
    text = "slow " + "x" * 90_000
    sent = [await on_kafka.post(text) for _ in range(40)]
    async with on_kafka.worker(scripted, max_buffered_bytes=200_000) as worker:
        await stays(lambda: worker.metric("paused_partitions") == 1)
        assert 200_000 <= worker.metric("buffered_bytes") < 200_000 + 256 * 1024
        await on_kafka.committed_past(
            await on_kafka.post("answer", topic=on_kafka.topics.llm_outputs_topic)
        )
        scripted.release(text)
        await on_kafka.committed_past(*sent)
        assert worker.metric("buffered_bytes") == 0


async def test_a_full_correction_queue_holds_up_no_verdict_and_drops_nothing(memory, scripted):
    text = "false, late fix"
    sent = [await memory.post(text) for text in [text, "true"] * 100]
    async with memory.worker(scripted, max_in_flight=1, max_pending_corrections=3) as worker:
        await memory.outputs_once(memory.topics.verdicts_topic, 200)
        await eventually(lambda: worker.metric("pending_corrections") == 100)
        assert await memory.committed() == {}
    scripted.release(text)
    async with memory.worker(scripted):
        await memory.committed_past(*sent)
    corrections = await memory.outputs(memory.topics.corrections_topic)
    assert [correction.status for correction in corrections] == ["corrected"] * 100


async def test_a_record_of_many_messages_waits_for_the_correction_queue_only_once(memory, scripted):
    text, correct, order = "false, late fix", scripted.correct, []

    async def noted(message, verdict):
        order.append(message.text)
        return await correct(message, verdict)

    scripted.correct = noted
    choices = [{"index": n, "message": {"content": text}} for n in range(3)]
    await memory.send(orjson.dumps({"id": "r", "object": "chat.completion", "choices": choices}))
    async with memory.worker(scripted, max_pending_corrections=1) as worker:
        await eventually(lambda: order)
        for _ in range(5):
            await memory.post("false")
        await eventually(lambda: worker.metric("pending_corrections") == 6)
        scripted.release(text)
        await memory.outputs_once(memory.topics.corrections_topic, 8)
    assert order == [text] * 3 + ["false"] * 5


async def test_a_delete_waits_for_no_correction_of_another_message_in_its_record(memory, scripted):
    texts, topic = ["false, late fix", "true"], memory.topics.verdicts_topic
    choices = [{"index": n, "message": {"content": text}} for n, text in enumerate(texts)]
    await memory.send(orjson.dumps({"id": "r", "object": "chat.completion", "choices": choices}))
    async with memory.worker(scripted):
        ids = {one.text: one.message_id for one in await memory.outputs_once(topic, 2)}
        await memory.send(orjson.dumps({"id": ids["true"], "deleted": True}))
        await memory.outputs_once(topic, 3)
        assert len(list(await memory.latest())) == 1
        assert await memory.committed() == {}


async def test_long_answers_take_turns_and_leave_room_for_a_post_behind_them(memory, scripted):
    text = "A slow answer. " * 10
    sent = [await memory.post(text) for _ in range(40)]
    await memory.post("true")
    async with memory.worker(scripted):
        await memory.outputs_once(memory.topics.verdicts_topic, 1)
        assert scripted.started == [text] * 16 + ["true"]
        scripted.release(text)
        await memory.committed_past(*sent)


async def test_a_partition_with_a_backlog_does_not_keep_another_waiting(memory, scripted):
    sent = [await memory.post("backlog") for _ in range(200)]
    sent.append(await memory.post("lone", key=b"other partition"))
    async with memory.worker(scripted, max_in_flight=1):
        await memory.committed_past(*sent)
    assert scripted.started.index("lone") <= 1


async def test_verdicts_that_wait_for_corrections_keep_to_the_bound_on_bytes(memory, scripted):
    correct, turns = scripted.correct, asyncio.Semaphore(6)

    async def only_six(message, verdict):
        await turns.acquire()
        return await correct(message, verdict)

    scripted.correct = only_six
    choices = [{"index": n, "message": {"content": "false"}} for n in range(8)]
    for n in range(20):
        reply = {"id": f"r{n}", "object": "chat.completion", "choices": choices}
        await memory.send(orjson.dumps(reply))
    async with memory.worker(scripted, max_in_flight=1, max_buffered_bytes=100_000) as worker:
        await memory.outputs_once(memory.topics.corrections_topic, 6)
        await stays(lambda: 2 <= worker.metric("pending_corrections") <= 6)
        for _ in range(20 * 8):
            turns.release()
        await memory.outputs_once(memory.topics.corrections_topic, 20 * 8)


async def test_verdicts_that_wait_for_kafka_hold_no_slot_but_are_bounded(memory, scripted):
    transport, acknowledging = memory.transport(), asyncio.Event()
    publish = transport.publish

    async def held_back(*record):
        await acknowledging.wait()
        await publish(*record)

    transport.publish = held_back
    sent = [await memory.post("true") for _ in range(300)]
    async with memory.worker(scripted, transport=transport, max_in_flight=1):
        await stays(lambda: len(scripted.started) == 256 + 1)
        assert await memory.committed() == {}
        acknowledging.set()
        await memory.committed_past(*sent)
