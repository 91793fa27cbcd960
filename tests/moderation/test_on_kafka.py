"""The command and the worker, on a real Kafka."""

import argparse
import asyncio
import json
from contextlib import AsyncExitStack

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete
from aiokafka.admin.config_resource import ConfigResourceType
from aiokafka.errors import IncompatibleBrokerVersion, PolicyViolationError, UnknownError

from factstream.cli import review, worker
from factstream.evaluate.cases import Case, read_cases
from factstream.evidence.ingest.claim_review import fact_checks_in_json
from factstream.evidence.ratings import truth_of
from factstream.moderation import ReviewConflict
from factstream.runtime.errors import FactstreamError
from factstream_producers import BrokerError
from factstream_producers.topics import configured, ensure_topics
from fake_checker import FakeChecker
from harness import KafkaCluster
from review_rig import (
    ScriptedMatcher,
    as_first_release_reads,
    decision,
    moderation_on,
    reviewed_worker,
)


@pytest.fixture
def command(on_kafka, capsys, monkeypatch):
    monkeypatch.setattr(review, "_Models", lambda *_: ScriptedMatcher())
    parser = argparse.ArgumentParser()
    review.add_arguments(parser)
    settings = review.Settings(**dict(on_kafka.settings), **dict(on_kafka.topics))

    async def run(*arguments):
        return await review.run(settings, parser.parse_args(arguments)), *capsys.readouterr()

    return run


async def test_a_days_reviewing(on_kafka, scripted, command, tmp_path):
    a, b, c = (f"{on_kafka.topics.posts_topic}/{name}" for name in "abc")

    async def labels(*keys):
        latest = await as_first_release_reads(on_kafka)
        return [latest.verdict(key).label for key in keys]

    async with reviewed_worker(on_kafka, scripted):
        sent = [await on_kafka.post("false \x1b[2J", "a"), await on_kafka.post("dam broke", "b")]
        await on_kafka.committed_past(*sent)
        status, out, _ = await command(a, "--label", "supported", "--reviewer", "ann")
        assert (status, "ann reviewed" in out, "\x1b" in out) == (0, True, False)
        overrule = [a, "--label", "not enough info", "--reviewer", "bob"]
        status, _, error = await command(*overrule)
        assert (status, "ann reviewed this message as supported" in error) == (1, True)
        assert (await command(*overrule, "--replaces", error.split()[-1]))[0] == 0

        source = ["--note", "It stands.", "--source", "https://example.org/dam"]
        await command(b, "--label", "refuted", "--reviewer", "ann", "--all-copies", *source)
        await on_kafka.committed_past(await on_kafka.post("they say the dam broke", "c"))
    assert await labels(a, b, c) == ["not_enough_info", "refuted", "refuted"]

    cases = tmp_path / "cases.jsonl"
    cases.write_text((await command("--export", "cases"))[1])
    assert [case.accept for case in read_cases(cases)] == [["not_enough_info"], ["refuted"]]
    [(_, check)] = fact_checks_in_json(json.loads((await command("--export", "claimreview"))[1]))
    assert (check.text, check.url) == ("dam broke", "https://example.org/dam")
    assert truth_of(check.rating, {}) == "false"

    await command(a, "--withdraw", "--reviewer", "bob")
    await command(c, "--withdraw", "--all-copies", "--reviewer", "ann")
    assert await labels(a, b, c) == ["refuted", "supported", "supported"]
    assert (await as_first_release_reads(on_kafka)).correction(a).corrected_text == "true"
    assert (await command("--list"))[1] == ""
    assert len((await command("--list", "--history", "--json"))[1].splitlines()) == 5
    assert "bob withdrew the review" in (await command(a))[1]
    with pytest.raises(FactstreamError, match="found no verdict"):
        await command("nothing", "--label", "refuted", "--reviewer", "ann")
    with pytest.raises(FactstreamError, match=r"source.*http"):
        await command(a, "--label", "refuted", "--reviewer", "ann", "--source", "ftp://x")
    with pytest.raises(FactstreamError, match="--note goes with"):
        await command(a, "--note", "It would be dropped.")


async def test_an_exported_answer_has_its_prompt_and_context(on_kafka, command):
    answer = {"id": "a", "prompt": "When?", "text": "In 1987.", "evidence": ["It was in 1977."]}
    async with reviewed_worker(on_kafka, FakeChecker()):
        await on_kafka.committed_past(await on_kafka.send(json.dumps(answer).encode()))
    await command(f"{on_kafka.topics.posts_topic}/a", "--label", "refuted", "--reviewer", "ann")
    case = Case.model_validate_json((await command("--export", "cases"))[1])
    assert (case.prompt, case.evidence[0].text, case.is_false) == ("When?", "It was in 1977.", True)


async def test_of_reviewers_at_once_one_wins_and_all_are_kept_until_erased(on_kafka, scripted):
    async with reviewed_worker(on_kafka, scripted):
        await on_kafka.committed_past(await on_kafka.post("false alarm", "a"))
    key, topic = f"{on_kafka.topics.posts_topic}/a", on_kafka.topics.reviews_topic
    together = asyncio.Barrier(3)

    async def submit(name):
        async with moderation_on(on_kafka) as own:
            write = own._broker.write_review

            async def at_once(*record):
                own._broker.write_review = write
                await together.wait()
                await write(*record)

            own._broker.write_review = at_once
            try:
                return (await own.review_message(key, decision("supported", name), seen=None))[0]
            except ReviewConflict as conflict:
                return conflict.current

    [winner] = {r.reviewer for r in await asyncio.gather(*map(submit, ["ann", "bob", "cy"]))}
    assert (await on_kafka.latest()).verdict(key).review.reviewer == winner
    kept = {record.key: json.loads(record.value) for record in await on_kafka.records(topic)}
    assert len(kept) == 3
    assert [record["reviewer"] for record in kept.values() if not record["refused"]] == [winner]
    async with on_kafka.admin() as admin:
        policy = await configured(admin, ConfigResourceType.TOPIC, [topic], "cleanup.policy")
    assert policy == {topic: "compact"}

    async with moderation_on(on_kafka) as moderation:
        assert len((await moderation.erase([key])).reviews) == 3
    assert {r.key: r.value for r in await on_kafka.records(topic)} == dict.fromkeys(kept)


@pytest.mark.parametrize("error", [PolicyViolationError, IncompatibleBrokerVersion, UnknownError])
async def test_a_worker_goes_on_only_if_the_cluster_refuses_the_topic(
    kafka, topics, error, monkeypatch, caplog
):
    async def refuse(*_):
        raise error("no")

    monkeypatch.setattr(AIOKafkaAdminClient, "create_topics", refuse)
    settings = worker.Settings(**dict(kafka), **dict(topics))
    async with AsyncExitStack() as stack:
        if error is UnknownError:
            with pytest.raises(BrokerError):
                await worker._read_reviews(settings, stack)
        else:
            assert (await worker._read_reviews(settings, stack)).reviews.all() == []
            assert "no reviews until" in caplog.text and error.__name__ in caplog.text


async def test_a_long_pause_hides_no_erasure_that_kafka_has_dropped(on_kafka, scripted):
    async with reviewed_worker(on_kafka, scripted):
        await on_kafka.committed_past(await on_kafka.post("false alarm", "a"))
    key, topic = f"{on_kafka.topics.posts_topic}/a", on_kafka.topics.reviews_topic
    async with moderation_on(on_kafka) as idle, on_kafka.admin() as admin:
        await idle.review_message(key, decision("supported"), seen=None)
        # Compaction too ends with neither the review nor what erased it.
        await on_kafka.configure(topic, {"cleanup.policy": "delete"})
        await admin.delete_records({TopicPartition(topic, 0): RecordsToDelete(1)})
        idle._broker._read_at -= 2 * 86_400
        await idle.refresh()
        assert idle.reviews.all() == []


async def test_no_review_goes_to_a_topic_that_would_drop_it(kafka, topics):
    await ensure_topics(kafka, [topics.reviews_topic], create=[topics.reviews_topic])
    async with moderation_on(KafkaCluster(topics, kafka)) as moderation:
        with pytest.raises(BrokerError, match=r"Set cleanup\.policy=compact"):
            await moderation._broker.write_review(topics.reviews_topic, "key", b"{}")
