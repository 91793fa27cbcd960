"""Three kinds of failure, each with its own end: a bad record, an outage, a failing checker."""

import threading
from base64 import b64decode

import orjson
import pytest

from factstream.engines.local.scheduler import Scheduler
from factstream.runtime.errors import FactstreamError
from factstream.runtime.overlap import sentences_of_work
from factstream_schemas import Message, Passage
from harness import eventually


@pytest.mark.parametrize("dependency", ["verdicts", "corrections"])
async def test_an_outage_pauses_the_worker_and_costs_no_message_anything(
    cluster, scripted, dependency
):
    scripted.down.add(dependency)
    sent = [await cluster.post(f"false {n}", f"p{n}") for n in range(30)]
    settings = {"max_in_flight": 2, "max_pending_corrections": 2, "attempts": 1}
    async with cluster.worker(scripted, **settings) as worker:
        await eventually(lambda: scripted.calls_while_down >= 6)
        await eventually(lambda: worker.metric("paused_partitions") == 24)
        assert worker.health.why_not_ready() == f"waiting for {dependency}"
        assert worker.health.stall() is None
        assert worker.metric("dependency_up", dependency=dependency) == 0
        assert len(set(scripted.started)) <= 4
        assert await cluster.committed() == {}

        scripted.down.clear()
        await cluster.committed_past(*sent)
        assert worker.health.why_not_ready() is None
        assert worker.metric("dependency_up", dependency=dependency) == 1
    verdicts = await cluster.outputs(cluster.topics.verdicts_topic)
    corrections = await cluster.outputs(cluster.topics.corrections_topic)
    assert [verdict.label for verdict in verdicts] == ["refuted"] * 30
    assert [correction.status for correction in corrections] == ["corrected"] * 30
    assert await cluster.outputs(cluster.topics.dead_letters_topic) == []


async def test_an_outage_longer_than_the_deadline_is_not_an_overrun(memory, scripted):
    scripted.down.add("verdicts")
    record = await memory.post("true", "a")
    async with memory.worker(scripted, verdict_timeout=0.2, sentence_timeout=0, attempts=1):
        await eventually(lambda: scripted.calls_while_down >= 3)
        scripted.down.clear()
        await memory.committed_past(record)
    assert [v.label for v in await memory.outputs(memory.topics.verdicts_topic)] == ["supported"]


async def test_a_stop_during_an_outage_leaves_the_messages_for_the_next_worker(memory, scripted):
    scripted.down.add("verdicts")
    await memory.post("true", "a")
    async with memory.worker(scripted, drain_timeout=40):
        await eventually(lambda: scripted.calls_while_down)
    assert await memory.committed() == {}
    assert await memory.outputs(memory.topics.dead_letters_topic) == []


async def test_a_failure_is_retried_and_then_dead_lettered(memory, scripted):
    sent = [await memory.post(text) for text in ("flaky", "crash", "slow", "refuse")]
    async with memory.worker(scripted, verdict_timeout=0.05, sentence_timeout=0) as worker:
        await memory.committed_past(*sent)
    tries = {text: scripted.started.count(text) for text in scripted.started}
    assert tries == {"flaky": 2, "crash": 3, "slow": 3, "refuse": 1}
    letters = await memory.outputs(memory.topics.dead_letters_topic)
    assert {letter.source.offset: letter.reason for letter in letters} == {
        1: "checker_failed",
        2: "timed_out",
        3: "refused",
    }
    assert [v.text for v in await memory.outputs(memory.topics.verdicts_topic)] == ["flaky"]
    assert worker.metric("failed_attempts_total", step="verdict", cause="timed_out") == 3


async def test_a_result_that_cannot_be_written_is_a_failure_of_its_message_alone(memory, scripted):
    verify = scripted.verify

    async def with_a_lone_surrogate(message, source):
        verdict = await verify(message, source)
        verdict.sentences[0].claim = "\ud83d" if message.id == "a" else None
        return verdict

    scripted.verify = with_a_lone_surrogate
    async with memory.worker(scripted):
        await memory.committed_past(await memory.post("true", "a"), await memory.post("true", "b"))
    verdicts = await memory.outputs(memory.topics.verdicts_topic)
    assert {v.message_id: v.label for v in verdicts} == {"a": "unchecked", "b": "supported"}


@pytest.mark.parametrize("fault", ["crash", "slow"])
@pytest.mark.parametrize("passing", ["hello", "bonjour"])
async def test_a_broken_checker_stops_the_worker_though_it_passes_what_needs_no_model(
    memory, scripted, fault, passing
):
    for n in range(100):
        await memory.post(f"{fault} {n}")
        last = await memory.post(f"{passing} {n}")
    with pytest.raises(FactstreamError, match="different messages in a row"):
        async with memory.worker(scripted, verdict_timeout=0.05, sentence_timeout=0) as worker:
            await memory.committed_past(last, unless=worker.task.done)
    assert len(await memory.outputs(memory.topics.dead_letters_topic)) == 4


async def test_poison_among_good_messages_does_not_stop_the_worker(memory, scripted):
    texts = [f"crash {n}" for n in range(10)] + ["true"] + ["crash again"] * 20
    sent = [await memory.post(text) for text in texts]
    async with memory.worker(scripted):
        await memory.committed_past(*sent)
    assert len(await memory.outputs(memory.topics.dead_letters_topic)) == 30


def test_the_deadline_grows_with_sentences_with_one_huge_sentence_and_with_the_context():
    context = [Passage(text="x" * 100_000)]
    assert sentences_of_work(Message(text="One.")) == 1
    assert sentences_of_work(Message(text="One. Two!\n\n- three\n- four")) == 4
    assert sentences_of_work(Message(text="word " * 20_000)) == 501
    assert sentences_of_work(Message(text="One.", evidence=context)) == 51


async def test_an_overrun_correction_is_withheld_and_the_commit_moves_on(cluster, scripted):
    async with cluster.worker(scripted, correction_timeout=0.05):
        await cluster.committed_past(await cluster.post("false, late fix", "a"))
    (correction,) = await cluster.outputs(cluster.topics.corrections_topic)
    assert (correction.status, correction.reason) == ("withheld", "timed_out")


async def test_a_stuck_model_call_fails_the_health_check_and_blames_no_message(memory, scripted):
    scheduler, gate, verify = Scheduler(), threading.Event(), scripted.verify

    async def on_a_stuck_model(message, source):
        await scheduler.run("model", lambda items: [gate.wait(240)], [message.text])
        return await verify(message, source)

    scripted.verify = on_a_stuck_model
    record = await memory.post("true")
    async with memory.worker(scripted, stall_timeout=1) as worker:
        await eventually(lambda: "a model call" in (worker.health.stall() or ""))
        assert worker.health.why_not_ready()
        gate.set()
        await memory.committed_past(record)
        await eventually(lambda: worker.health.stall() is None)
    await scheduler.close()
    assert await memory.outputs(memory.topics.dead_letters_topic) == []


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        ({"text": "crash"}, "checker_failed"),
        ({"text": "huge verdict"}, "result_too_large"),
        ({"text": "x" * 100_001}, "refused"),
        ({"text": "true", "metadata": {"m": "x" * 1_000_000}}, "result_too_large"),
        ({"text": ["not text"]}, "unreadable"),
        (b'{"id": "a", "text": "cut sho', "unreadable"),
    ],
    ids=["failing", "huge verdict", "long text", "huge metadata", "wrong type", "cut short"],
)
async def test_an_accusation_does_not_outlive_an_edit_that_is_dead_lettered(
    memory, scripted, edit, reason
):
    await memory.post("false", "a")
    record = await memory.send(
        edit if isinstance(edit, bytes) else orjson.dumps({"id": "a"} | edit)
    )
    async with memory.worker(scripted):
        await memory.committed_past(record)
    latest, key = await memory.latest(), f"{memory.topics.posts_topic}/a"
    verdict = latest.verdict(key)
    assert (verdict.label, verdict.source) == ("unchecked", record.source)
    assert [sentence.reason for sentence in verdict.sentences] == [reason]
    assert latest.correction(key) is None
    assert [d.reason for d in await memory.outputs(memory.topics.dead_letters_topic)] == [reason]


async def test_a_verdict_too_large_loses_its_working_first_and_says_so(cluster, scripted):
    async with cluster.worker(scripted) as worker:
        await cluster.committed_past(await cluster.post("false, long working", "a"))
    (verdict,) = await cluster.outputs(cluster.topics.verdicts_topic)
    assert (verdict.label, verdict.trimmed, verdict.sentences[0].elements) == ("refuted", True, [])
    assert (await cluster.latest()).correction(f"{cluster.topics.posts_topic}/a")
    assert worker.metric("trimmed_total", type="verdict") == 1


async def test_a_delete_is_published_however_large_its_metadata(memory, scripted):
    delete = {"id": "a", "deleted": True, "metadata": {"m": "x" * 2_000_000}}
    async with memory.worker(scripted):
        await memory.committed_past(await memory.send(orjson.dumps(delete)))
    for topic in memory.topics.results:
        assert [(r.type, r.trimmed) for r in await memory.outputs(topic)] == [("deletion", True)]


@pytest.mark.parametrize(
    "record",
    [
        {"value": b"\xff", "key": b"k" * 2_000_000},
        {"value": b"\xff", "headers": (("h", b"x" * 2_000_000),)},
        {"value": b"\xff", "headers": (("h" * 100, b""),) * 20_000},
    ],
    ids=["key", "header", "headers"],
)
async def test_an_oversized_key_or_header_is_cut_from_the_dead_letter(memory, scripted, record):
    async with memory.worker(scripted):
        await memory.committed_past(await memory.send(**record))
    (letter,) = await memory.outputs(memory.topics.dead_letters_topic)
    assert (letter.truncated, b64decode(letter.value_base64)) == (True, b"\xff")


async def test_a_private_post_is_not_copied_into_a_dead_letter(memory, scripted):
    value = b'{"id": "1", "visibility": "direct", "content": "<p>my secret'
    async with memory.worker(scripted):
        await memory.committed_past(await memory.send(value))
    (letter,) = await memory.outputs(memory.topics.dead_letters_topic)
    assert (letter.value_base64, letter.truncated) == (None, True)
    assert "private" in letter.cause
    assert "secret" not in letter.cause


async def test_a_suspect_is_cleared_before_another_record_can_kill_the_worker(memory, scripted):
    suspect = await memory.post("suspect")
    other = await memory.post("other", key=b"other partition")
    memory.broker.notes[suspect.partition] = "factstream/1 deaths=2 alone=0"
    verify, notes = scripted.verify, {}

    async def noting(message, source):
        notes[message.text] = memory.broker.notes[suspect.partition]
        return await verify(message, source)

    scripted.verify = noting
    async with memory.worker(scripted):
        await memory.committed_past(suspect, other)
    assert [note.split()[-1] for note in notes.values()] == ["alone=1", "alone=0"]
