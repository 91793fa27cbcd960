"""The recheck command, with the real models and real Kafka."""

import asyncio
import logging
import shutil
import time
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from factstream import Checker
from factstream.cli import recheck
from factstream.evidence.build import build_index
from factstream.evidence.protocols import FactCheck
from factstream.moderation import Moderation
from factstream_schemas import Label, Message, Passage, parse_output, result_key, to_json
from feed_records import encoded
from harness import eventually
from review_rig import as_first_release_reads, decision, moderation_on
from stores import both_stores

RELEASE = Path(__file__).parents[1] / "release/0.1.0"
NILE = Passage(id="nile", title="Nile", text="The Nile flows into the Mediterranean Sea.")
TOWER = Passage(id="tower", title="Eiffel Tower", text="The Eiffel Tower is in Paris.")
FALSE, TRUE = "The Eiffel Tower is in Rome.", NILE.text


class Rig:
    def __init__(self, cluster, command, checker, embedder, index):
        self.cluster, self.command, self.index = cluster, command, index
        self._checker, self._embedder = checker, embedder
        self.checked = []

    def checker(self, correct=False):
        return self._checker.with_settings(index=self.index, correct=correct)

    async def build(self, *documents, **options):
        await build_index(self.index, documents, self._embedder, **options)

    async def post(self, timestamp_ms=None, **messages):
        """Publish each message, and the verdict that a worker gives it."""
        for name, fields in messages.items():
            message = Message(id=name, **({"text": fields} if isinstance(fields, str) else fields))
            stamp = timestamp_ms or int(time.time() * 1000)
            sent = await self.cluster.send(to_json(message), name.encode(), timestamp_ms=stamp)
            verdict = await self.checker().verify(message, sent.source)
            await self.publish(verdict.model_copy(update={"source_timestamp": stamp}))

    async def publish(self, result):
        topics = self.cluster.topics
        topic = topics.corrections_topic if result.type == "correction" else topics.verdicts_topic
        await self.cluster.send(to_json(result), result_key(result).encode(), topic)

    async def recheck(self, *words, since="1h"):
        self.checked.clear()
        words = words if "--correct" in words else ("--no-correct", *words)
        return await self.command("recheck", "--since", since, "--index", self.index, *words)

    def key(self, name):
        return f"{self.cluster.topics.posts_topic}/{name}"

    async def labels(self):
        """Also as a reader that knows nothing of reviews has them."""
        new, old = [
            {latest.verdict(key).message_id: latest.verdict(key).label for key in latest}
            for latest in (await self.cluster.latest(), await as_first_release_reads(self.cluster))
        ]
        assert new == old
        return new

    async def published(self):
        return len(await self.cluster.records(self.cluster.topics.verdicts_topic))


@pytest.fixture
async def rig(on_kafka, command, checker, real_embedder, place, monkeypatch):
    rig, check = Rig(on_kafka, command, checker, real_embedder, place), Checker.check

    @asynccontextmanager
    async def loaded(settings, **_):
        yield rig.checker(settings.correct)

    async def noted(self, message, source):
        rig.checked.append(message.id)
        return await check(self, message, source)

    monkeypatch.setattr(recheck, "loaded_checker", loaded)
    monkeypatch.setattr(Checker, "check", noted)
    await rig.build(NILE)
    return rig


async def test_only_what_new_evidence_changes_is_reissued(rig, capsys):
    own = {"text": FALSE, "evidence": ["The Eiffel Tower is in Rome."]}
    answer = {"prompt": "Where is the Eiffel Tower?", "text": "It is in Rome."}
    await rig.post(false=FALSE, true=TRUE, hello="Good morning!", own=own, answer=answer)
    await rig.post(reviewed=FALSE, erased=FALSE)
    async with moderation_on(rig.cluster) as moderation:
        await moderation.review_message(rig.key("reviewed"), decision("supported"), seen=None)
    await rig.command("erase", rig.key("erased"))
    await rig.build(TOWER)
    await rig.build(Passage(id="bees", text="Honey bees store nectar in wax combs."))
    assert not (rig.index / "factstream-generation-1").exists()
    before = await rig.published()

    assert await rig.recheck("--dry-run") == 0
    assert f"{rig.key('false')}  not_enough_info -> refuted" in capsys.readouterr().out
    assert await rig.published() == before
    assert await rig.recheck("--correct") == 0

    assert sorted(rig.checked) == ["answer", "false"]
    assert await rig.labels() == {
        **dict.fromkeys(["false", "answer"], "refuted"),
        **dict.fromkeys(["true", "own", "reviewed"], "supported"),
        "hello": "not_checkworthy",
    }
    assert (await rig.cluster.latest()).correction(rig.key("false")).corrected_text == TOWER.text
    assert await rig.recheck() == 0
    assert (rig.checked, await rig.published()) == ([], before + 2)


@both_stores
async def test_following_sees_changed_and_removed_documents_and_fact_checks(
    rig, monkeypatch, caplog
):
    monkeypatch.setattr(recheck, "_FOLLOW_SECONDS", 0.05)
    caplog.set_level(logging.INFO, "factstream")
    rumour = "Drinking bleach cures influenza."
    await rig.post(nile=TRUE, rumour=rumour)
    following = asyncio.create_task(rig.recheck("--follow"))

    async def until(name, label):
        async def holds():
            return (
                following.done()
                or (await rig.cluster.latest()).verdict(rig.key(name)).label == label
            )

        await eventually(holds)
        assert not following.done()

    try:
        await rig.build(NILE.model_copy(update={"id": "copy", "title": "The Nile"}))
        await eventually(
            lambda: "1 checked again with no change" in caplog.text or following.done()
        )
        await rig.build(FactCheck("check", "Bleach is no cure", rumour, rating="False"))
        await until("rumour", Label.REFUTED)
        await rig.build(FactCheck("check", "Bleach is no cure", rumour, rating="Unproven"))
        await until("rumour", Label.NOT_ENOUGH_INFO)
        await rig.build(TOWER, remove=["nile", "copy"])
        await until("nile", Label.NOT_ENOUGH_INFO)
    finally:
        following.cancel()
    assert await following == 0
    assert await rig.published() == 2 + 3


@pytest.mark.parametrize(("owner", "step"), [(Checker, "check"), (Moderation, "publish")])
async def test_an_edit_a_deletion_or_a_review_that_comes_meanwhile_stands(
    rig, monkeypatch, owner, step
):
    await rig.post(edited=FALSE, erased=FALSE, reviewed=FALSE)
    await rig.build(TOWER)
    go_on, waiting, original = asyncio.Event(), [], getattr(owner, step)

    async def held(*arguments):
        waiting.append(arguments)
        if len(waiting) <= 3:
            await go_on.wait()
        return await original(*arguments)

    monkeypatch.setattr(owner, step, held)
    rechecking = asyncio.create_task(rig.recheck())
    await eventually(lambda: len(waiting) == 3 or rechecking.done())
    await rig.post(edited=TRUE)
    await rig.command("erase", rig.key("erased"))
    async with moderation_on(rig.cluster) as moderation:
        await moderation.review_message(rig.key("reviewed"), decision("supported"), seen=None)
    before = await rig.published()
    go_on.set()

    assert await rechecking == 0
    assert await rig.labels() == {"edited": "supported", "reviewed": "supported"}
    assert (await rig.published() == before) == (step == "check")


async def test_verdicts_of_the_first_release_need_neither_their_index_nor_their_input(rig):
    shutil.rmtree(rig.index)
    shutil.copytree(RELEASE / "index", rig.index)
    for line in (RELEASE / "records.jsonl").read_bytes().splitlines():
        result = parse_output(line.replace(b"factstream.posts", rig.key("")[:-1].encode()))
        if result.type != "dead_letter":
            await rig.publish(result)
    before = await rig.labels()
    await rig.build(remove=["tower"])

    assert await rig.recheck(since="2020-01-01") == 0
    assert sorted(rig.checked) == ["p1", "p4"] and before["p1"] == before["p4"] == "refuted"
    assert await rig.labels() == before | dict.fromkeys(rig.checked, "not_enough_info")


async def test_an_index_that_was_built_anew_has_everything_checked_again(rig):
    await rig.post(false=FALSE, true=TRUE)
    shutil.rmtree(rig.index)
    await rig.build(NILE, TOWER)

    assert await rig.recheck() == 0
    assert (sorted(rig.checked), await rig.published()) == (["false", "true"], 3)


async def test_a_verdict_stays_if_its_prompt_is_gone_or_its_check_fails(rig, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "factstream")
    await rig.post(plain=FALSE)
    lost = Message(id="lost", prompt="Tell me a lie.", text=FALSE)
    elsewhere = await rig.cluster.send(encoded({"id": "other", "text": FALSE}))
    await rig.publish(await rig.checker().verify(lost, elsewhere.source))
    await rig.build(TOWER)

    async def broken(*_):
        raise RuntimeError(FALSE)

    monkeypatch.setattr(Checker, "verify", broken)
    assert await rig.recheck() == 1
    assert "1 left because the input" in caplog.text and "1 left because the check" in caplog.text
    assert FALSE not in caplog.text and await rig.published() == 2


async def test_a_later_report_does_not_refute_what_was_true_when_it_was_posted(rig):
    now, toll = datetime.now(UTC), "The death toll from the Varn flood has risen to {}."
    await rig.post(int((now - timedelta(days=3)).timestamp() * 1000), then=toll.format(12))
    await rig.post(now=toll.format(12))
    await rig.build(Passage(id="t", title="Varn flood", text=toll.format(40), date=now.isoformat()))

    assert await rig.recheck() == 0
    assert await rig.labels() == {"then": "not_enough_info", "now": "refuted"}


async def test_a_late_verdict_on_a_message_deleted_before_the_period_is_not_reissued(rig):
    long_ago = int(time.time() - 7200) * 1000
    [deletion] = await rig.checker().check(Message(id="late", deleted=True), None)
    await rig.post(long_ago, late=FALSE)
    source = (await rig.cluster.latest()).verdict(rig.key("late")).source
    deletion.source = source.model_copy(update={"offset": source.offset + 1})
    topic = rig.cluster.topics.corrections_topic
    await rig.cluster.send(to_json(deletion), topic=topic, timestamp_ms=long_ago + 1000)
    await rig.build(TOWER)

    assert await rig.recheck() == 0
    assert (rig.checked, await rig.published()) == ([], 1)
