import asyncio
import json
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from factstream.moderation import Post, ReviewConflict, ReviewError, Reviews, applying
from factstream.moderation.overlay import Applied, with_claim_reviews, with_message_review
from factstream.stream.transport import Partition
from factstream_producers import BrokerError
from factstream_schemas import Label, Review, SentenceVerdict, Verdict, parse_output, to_json
from fake_checker import FakeChecker
from harness import eventually
from review_rig import as_first_release_reads, decision, moderation_on, reviewed_worker

DECIDED = [label for label in Label if label is not Label.UNCHECKED]


def key(cluster, name):
    return f"{cluster.topics.posts_topic}/{name}"


async def check(cluster, checker, **posts):
    """A worker starts, checks these posts and all before them, and stops."""
    records = [await cluster.post(text, name) for name, text in posts.items()]
    async with reviewed_worker(cluster, checker):
        await cluster.committed_past(*records)


async def labels(cluster, *names):
    """Readers old and new must agree."""
    old, new = await as_first_release_reads(cluster), await cluster.latest()
    found = [[reader.verdict(key(cluster, n)).label for n in names] for reader in (old, new)]
    assert found[0] == found[1]
    return found[0]


async def corrected(cluster, name):
    correction = (await as_first_release_reads(cluster)).correction(key(cluster, name))
    return correction and (correction.corrected_text or correction.reason)


async def test_overruling_withdraws_the_correction_and_withdrawing_restores_both(
    cluster, scripted, moderation
):
    await check(cluster, scripted, a="false alarm")
    machine = (await cluster.latest()).verdict(key(cluster, "a"))
    said = decision("supported", note="It is right.", url="https://example.org/x")
    review, [verdict] = await moderation.review_message(key(cluster, "a"), said, seen=None)

    assert (verdict.review.reviewer, verdict.review.machine_label) == ("ann", "refuted")
    assert (verdict.review.note, verdict.review.url) == (said.note, said.url)
    assert await labels(cluster, "a") == ["supported"]
    assert await corrected(cluster, "a") is None
    void = (await cluster.outputs(cluster.topics.corrections_topic))[-1]
    assert (void.status, void.reason, void.verdict_id) == ("withheld", "reviewed", machine.id)

    await moderation.withdraw(review.id, "bob", "Mistaken.")
    restored = (await cluster.latest()).verdict(key(cluster, "a"))
    times = {"checked_at", "reviews_as_of"}
    assert restored.model_dump(exclude=times) == machine.model_dump(exclude=times)
    assert await corrected(cluster, "a") == "true"
    history = moderation.reviews.history(key(cluster, "a"))
    assert [(r.reviewer, r.ended) for r in history] == [("ann", None), ("bob", "withdrawn")]
    events = [
        dict(r.headers)["ce_id"] for r in await cluster.records(cluster.topics.verdicts_topic)
    ]
    assert len(set(events)) == 3


async def test_every_refuted_verdict_has_a_correction_record(cluster, scripted, moderation):
    await check(cluster, scripted, a="false alarm", b="fine")
    for name in "ab":
        await moderation.review_message(key(cluster, name), decision("refuted"), seen=None)
    assert [await corrected(cluster, name) for name in "ab"] == ["true", "reviewed"]


async def test_a_review_survives_redelivery_and_a_repeat_of_the_text(cluster, scripted, moderation):
    await check(cluster, scripted, a="false alarm")
    await moderation.review_message(key(cluster, "a"), decision("supported"), seen=None)
    cluster.broker.committed.clear()
    await check(cluster, scripted, other="fine")
    assert scripted.started.count("false alarm") == 2
    assert await labels(cluster, "a") == ["supported"]
    await check(cluster, scripted, a="false alarm")
    assert await labels(cluster, "a") == ["supported"]
    assert await corrected(cluster, "a") is None


async def test_an_edit_ends_it_for_good(cluster, scripted, moderation):
    await check(cluster, scripted, a="false alarm")
    shown = Post((await cluster.latest()).verdict(key(cluster, "a")))
    await moderation.review_message(shown, decision("supported"), seen=None)
    await cluster.post("false alarms", "a")
    await check(cluster, scripted, a="false alarm")
    assert await labels(cluster, "a") == ["refuted"]
    await moderation.refresh()
    assert [r.ended for r in moderation.reviews.history(shown.key)] == [None, "edited"]

    await check(cluster, scripted, a="something else")
    with pytest.raises(ReviewError, match="edited since it was shown"):
        await moderation.review_message(shown, decision("supported"), seen=None)


async def test_an_older_version_that_is_read_again_does_not_end_it(cluster, scripted, moderation):
    await check(cluster, scripted, a="first")
    [older] = await cluster.outputs(cluster.topics.verdicts_topic)
    await check(cluster, scripted, a="false alarm")
    await moderation.review_message(key(cluster, "a"), decision("supported"), seen=None)
    await moderation.settle(older)
    assert moderation.reviews.current(key(cluster, "a"))


async def test_a_deleted_message_cannot_be_reviewed(cluster, scripted, moderation):
    await check(cluster, scripted, a="false alarm")
    await moderation.review_message(key(cluster, "a"), decision("supported"), seen=None)
    await cluster.send(b'{"id": "a", "deleted": true}')
    await check(cluster, scripted, other="fine")
    with pytest.raises(ReviewError, match="found no verdict"):
        await moderation.review_message(key(cluster, "a"), decision("refuted"), seen=None)
    await moderation.refresh()
    assert moderation.reviews.last(key(cluster, "a")).ended == "deleted"
    assert len(moderation.reviews.all()) == 2 and b"alarm" not in compacted(cluster)


async def test_a_correction_that_ends_after_the_review_is_not_published(
    cluster, scripted, moderation
):
    record = await cluster.post("false, with a late fix", "a")
    async with reviewed_worker(cluster, scripted):
        await cluster.outputs_once(cluster.topics.verdicts_topic, 1)
        await moderation.review_message(key(cluster, "a"), decision("supported"), seen=None)
        scripted.release("false, with a late fix")
        await cluster.committed_past(record)
    corrections = await cluster.outputs(cluster.topics.corrections_topic)
    assert {correction.reason for correction in corrections} == {"reviewed"}


def held_transport(cluster):
    """It sets `sending` when it has a record, and publishes that once `go` is set."""
    transport, sending, go = cluster.transport(), asyncio.Event(), asyncio.Event()
    publish = transport.publish

    async def late(*record):
        sending.set()
        await go.wait()
        await publish(*record)

    transport.publish = late
    return transport, sending, go


async def test_a_worker_whose_verdict_lands_after_the_review_mends_it(
    cluster, scripted, moderation
):
    await check(cluster, scripted, a="fine")
    cluster.broker.committed.clear()
    transport, sending, go = held_transport(cluster)
    async with reviewed_worker(cluster, scripted, transport=transport):
        await sending.wait()
        await moderation.review_message(key(cluster, "a"), decision("refuted"), seen=None)
        go.set()
        await cluster.committed_past(*await cluster.records(cluster.topics.posts_topic))
    verdicts = await cluster.outputs(cluster.topics.verdicts_topic)
    assert [v.label for v in verdicts] == ["supported", "refuted", "supported", "refuted"]


async def test_a_verdict_that_missed_its_review_is_mended_before_it_waits_for_a_correction(
    cluster, scripted, moderation
):
    text = "false, with a late fix"
    record = await cluster.post(text, "a")
    async with reviewed_worker(cluster, scripted, correct=False):
        await cluster.committed_past(record)
    cluster.broker.committed.clear()
    transport, sending, go = held_transport(cluster)
    async with reviewed_worker(cluster, scripted, transport=transport):
        await sending.wait()
        await moderation.review_message(key(cluster, "a"), decision("supported"), seen=None)
        go.set()
        await cluster.committed_past(record)
    assert await labels(cluster, "a") == ["supported"]
    corrections = await cluster.outputs(cluster.topics.corrections_topic)
    assert {correction.reason for correction in corrections} == {"reviewed"}


async def test_a_stray_verdict_misleads_no_new_reader_and_is_mended_for_old_ones(
    cluster, scripted, moderation
):
    await check(cluster, scripted, a="false alarm")
    topic = cluster.topics.verdicts_topic
    [stray] = await cluster.records(topic)
    await moderation.review_message(key(cluster, "a"), decision("supported"), seen=None)
    running = asyncio.create_task(moderation.run())
    await asyncio.sleep(0)
    cluster.broker.append(topic, stray.key, stray.value)
    assert (await cluster.latest()).verdict(key(cluster, "a")).label == "supported"
    await cluster.outputs_once(topic, 4)
    running.cancel()
    assert await labels(cluster, "a") == ["supported"]


async def test_a_worker_waits_while_it_cannot_read_the_reviews(cluster, scripted):
    async with moderation_on(cluster) as own:
        read = own._broker.read_reviews

        async def failing(_):
            raise BrokerError("no")

        own._broker.read_reviews = failing
        record = await cluster.post("fine", "a")
        async with cluster.worker(scripted, reviews=own) as worker:
            await eventually(lambda: worker.health.why_not_ready() == "waiting for reviews")
            assert not await cluster.outputs(cluster.topics.verdicts_topic)
            own._broker.read_reviews = read
            await cluster.committed_past(record)
    assert await labels(cluster, "a") == ["supported"]


async def test_a_later_format_stops_readers_and_rubbish_is_logged(cluster, moderation, caplog):
    cluster.broker.append(cluster.topics.reviews_topic, b"x", b"secret rubbish", number=0)
    await moderation.refresh()
    assert "is not a review" in caplog.text
    assert "secret" not in caplog.text
    cluster.broker.append(cluster.topics.reviews_topic, b"y", b'{"schema_version": 2}', number=0)
    with pytest.raises(BrokerError, match="Upgrade"):
        await moderation.refresh()


async def test_none_is_replaced_unseen(cluster, scripted, moderation):
    await check(cluster, scripted, a="false alarm")
    name, bobs = key(cluster, "a"), decision("not_enough_info", "bob")
    first, _ = await moderation.review_message(name, decision("supported"), seen=None)
    with pytest.raises(ReviewConflict, match="ann reviewed this message as supported"):
        await moderation.review_message(name, bobs, seen=None)
    second, _ = await moderation.review_message(name, bobs, seen=first.id)
    with pytest.raises(ReviewConflict, match="bob"):
        await moderation.withdraw(first.id, "ann")
    assert moderation.reviews.history(name) == [first, second]


async def test_a_review_whose_verdict_was_not_sent_is_finished_by_repeating_it(
    cluster, scripted, moderation, monkeypatch
):
    await check(cluster, scripted, a="false alarm")

    async def failing(*_):
        raise BrokerError("no")

    with monkeypatch.context() as patch:
        patch.setattr(moderation._broker, "publish", failing)
        with pytest.raises(BrokerError):
            await moderation.review_message(key(cluster, "a"), decision("supported"), seen=None)
    await moderation.review_message(key(cluster, "a"), decision("supported"), seen=None)
    assert await labels(cluster, "a") == ["supported"]
    assert len(moderation.reviews.all()) == 1


async def test_a_claim_review_reaches_earlier_and_later_copies_but_no_denial(
    cluster, scripted, moderation, monkeypatch
):
    monkeypatch.setattr(applying, "FRESH_SECONDS", 1000)  # Even a worker that lags gets there.
    await check(
        cluster, scripted, a="dam broke", b="the dam broke!", c="dam broke? A lie", d="rain"
    )
    async with reviewed_worker(cluster, scripted):
        await cluster.committed_past(await cluster.post("sun", "warm"))
        review, published = await moderation.review_claim(
            key(cluster, "a"), decision("refuted"), seen=None
        )
        later = [
            await cluster.post("so the dam broke", "e"),
            await cluster.post("lie: dam broke", "f"),
        ]
        await cluster.committed_past(*later)
    assert {verdict.message_id for verdict in published} == {"a", "b"}
    found = dict(zip("abcdef", await labels(cluster, *"abcdef"), strict=True))
    assert [name for name, label in found.items() if label == "refuted"] == ["a", "b", "e"]
    verdict = (await cluster.latest()).verdict(key(cluster, "e"))
    [match] = verdict.cited_fact_checks()
    assert (match.claim, match.rating, verdict.review.scope) == ("dam broke", "False", "claim")
    assert await corrected(cluster, "e") == "reviewed"

    await moderation.withdraw(review.id, "ann")
    assert set(await labels(cluster, *"abcdef")) == {"supported"}


async def test_a_messages_own_review_outranks_its_claims(cluster, scripted, moderation):
    await check(cluster, scripted, a="dam broke", b="the dam broke!")
    own, _ = await moderation.review_message(
        key(cluster, "b"), decision("not_checkworthy"), seen=None
    )
    await moderation.review_claim(key(cluster, "a"), decision("refuted"), seen=None)
    assert await labels(cluster, "a", "b") == ["refuted", "not_checkworthy"]
    await moderation.withdraw(own.id, "ann")
    assert await labels(cluster, "b") == ["refuted"]
    with pytest.raises(ReviewConflict, match="reviewed this claim"):
        await moderation.review_claim(key(cluster, "b"), decision("supported", "bob"), seen=None)
    with pytest.raises(ReviewConflict, match="reviewed this claim"):
        await moderation.review_message(key(cluster, "b"), decision("supported", "bob"), seen=None)


async def test_the_copies_that_a_reviewer_was_shown_stay_copies(cluster, scripted, moderation):
    await check(cluster, scripted, a="dam broke", b="the barrage gave way", c="it gave way, a lie")
    latest = await cluster.latest()
    shown = [(Post(latest.verdict(key(cluster, name))), 0) for name in "abc"]
    await moderation.review_claim(shown[0][0], decision("refuted"), seen=None, copies=shown)
    cluster.broker.committed.clear()
    await check(cluster, scripted, d="the barrage gave way")
    assert await labels(cluster, *"abcd") == ["refuted", "refuted", "supported", "refuted"]


@pytest.mark.parametrize("evidence", [None, ["The tower is in Rome."]])
async def test_the_same_words_in_answer_to_another_prompt_are_no_copy(
    cluster, moderation, evidence
):
    class Answers(FakeChecker):
        async def verify(self, message, source):
            verdict = await super().verify(message, source)
            verdict.sentences[0].claim = message.prompt and f"{message.prompt} is in Rome."
            verdict.sentences[0].reason = None if message.prompt else "ambiguous_reference"
            return verdict

    async def answer(name, prompt, **more):
        message = {"id": name, "text": "It is in Rome.", "prompt": prompt, **more}
        async with reviewed_worker(cluster, Answers()):
            await cluster.committed_past(await cluster.send(json.dumps(message).encode()))

    await answer("a", "The tower")
    await answer("vague", None)
    await moderation.review_claim(key(cluster, "a"), decision("refuted"), seen=None)
    with pytest.raises(ReviewError, match="does not say what it is about"):
        await moderation.review_claim(key(cluster, "vague"), decision("refuted"), seen=None)
    await answer("b", "The tower")
    own = {"prompt": "The tower", "evidence": evidence} if evidence else {"prompt": "The Forum"}
    await answer("c", **own)
    latest = await cluster.latest()
    claims = [latest.verdict(key(cluster, name)).review for name in "abc"]
    assert [review and review.claim for review in claims] == [*["The tower is in Rome."] * 2, None]


async def test_a_review_of_only_some_of_the_copies_is_not_replaced_unseen(
    cluster, scripted, moderation
):
    await check(cluster, scripted, a="the barrage gave way", b="dam broke")
    anns, _ = await moderation.review_claim(key(cluster, "b"), decision("refuted"), seen=None)
    latest, bobs = await cluster.latest(), decision("not_enough_info", "bob")
    shown = [(Post(latest.verdict(key(cluster, name))), 0) for name in "ab"]
    with pytest.raises(ReviewConflict, match="ann"):
        await moderation.review_claim(shown[0][0], bobs, seen=None, copies=shown)
    review, _ = await moderation.review_claim(shown[0][0], bobs, seen=anns.id, copies=shown)
    assert moderation.reviews.history(anns.subject) == [anns, review]
    assert await labels(cluster, "a", "b") == ["not_enough_info"] * 2


async def test_a_late_verdict_on_a_deleted_message_is_not_published_again(
    cluster, scripted, moderation, monkeypatch
):
    await check(cluster, scripted, gone="the dam broke!")
    [late] = await cluster.records(topic := cluster.topics.verdicts_topic)
    await cluster.send(b'{"id": "gone", "deleted": true}', key=b"gone")
    await check(cluster, scripted, a="dam broke")
    [deletion] = [r for r in await cluster.records(topic) if b'"deletion"' in r.value]

    async def once_the_first_verdict_has_expired(*_):
        yield [deletion]
        yield [late]

    post = Post((await cluster.latest()).verdict(key(cluster, "a")))
    monkeypatch.setattr(moderation._broker, "read", once_the_first_verdict_has_expired)
    _, published = await moderation.review_claim(post, decision("refuted"), seen=None)
    assert [verdict.message_id for verdict in published] == ["a"]


async def test_of_two_wordings_reviewed_at_once_the_later_is_refused(cluster, scripted, moderation):
    await check(cluster, scripted, a="dam broke", b="the dam broke!")
    async with moderation_on(cluster) as other:
        write = other._broker.write_review

        async def overtaken(*record):
            other._broker.write_review = write
            await moderation.review_claim(key(cluster, "a"), decision("refuted"), seen=None)
            await write(*record)

        other._broker.write_review = overtaken
        with pytest.raises(ReviewConflict, match="ann"):
            await other.review_claim(key(cluster, "b"), decision("supported", "bob"), seen=None)
    await moderation.refresh()
    assert {r.reviewer: r.refused for r in moderation.reviews.all()} == {"ann": False, "bob": True}
    assert await labels(cluster, "a", "b") == ["refuted", "refuted"]


def compacted(cluster):
    log = cluster.broker.logs[Partition(cluster.topics.reviews_topic, 0)]
    log[:] = [r for r in log if r.value and r is [x for x in log if x.key == r.key][-1]]
    return b"".join(record.value for record in log)


async def test_erasing_leaves_no_text_and_keeps_a_claim_that_others_make(
    cluster, scripted, moderation
):
    await check(cluster, scripted, a="my secret dam", b="the barrage gave way", c="my own secret")
    latest = await cluster.latest()
    shown = [(Post(latest.verdict(key(cluster, name))), 0) for name in "ab"]
    said = decision("refuted")
    first, _ = await moderation.review_claim(shown[0][0], said, seen=None, copies=shown)
    said = decision("not_enough_info", "bob")
    await moderation.review_claim(shown[0][0], said, seen=first.id, copies=shown)
    claim, _ = await moderation.review_claim(key(cluster, "c"), said, seen=None)
    await moderation.review_message(key(cluster, "c"), said, seen=claim.id)

    erased = await moderation.erase([key(cluster, "a"), key(cluster, "c")])
    assert (len(erased.reviews), len(erased.reworded)) == (2, 1)
    assert b"secret" not in compacted(cluster)
    async with moderation_on(cluster) as restarted:
        await restarted.refresh()
        [kept] = restarted.reviews.in_force()
        assert (kept.reviewer, kept.text) == ("bob", "the barrage gave way")
        assert len(restarted.reviews.history(kept.subject)) == 2
    verdict = (await cluster.latest()).verdict(key(cluster, "b"))
    assert verdict.label == "not_enough_info"
    assert b"secret" not in to_json(verdict)


async def test_erasing_a_post_keeps_a_later_review_of_its_claim(cluster, scripted, moderation):
    await check(cluster, scripted, a="dam broke", b="Dam broke!")
    first, _ = await moderation.review_claim(key(cluster, "a"), decision("refuted"), seen=None)
    await moderation.withdraw(first.id, "ann")
    later, _ = await moderation.review_claim(key(cluster, "b"), decision("refuted"), seen=None)
    for partition, log in cluster.broker.logs.items():
        if partition.topic == cluster.topics.verdicts_topic:
            log.clear()  # They have expired.

    await moderation.erase([key(cluster, "a")])
    assert moderation.reviews.in_force() == [later]
    assert [review.key for review in moderation.reviews.all()] == [later.key] * 3


@pytest.mark.parametrize("slow", ["eraser", "reviewer"])
async def test_a_review_that_races_with_erasing_is_erased(cluster, scripted, moderation, slow):
    await check(cluster, scripted, a="my secret")
    name = key(cluster, "a")
    first, _ = await moderation.review_message(name, decision("refuted"), seen=None)
    async with moderation_on(cluster) as other:
        steps = {
            "eraser": lambda own: own.erase([name]),
            "reviewer": lambda own: own.review_message(name, decision("supported"), seen=first.id),
        }
        own_step, write = steps.pop(slow), other._broker.write_review

        async def overtaken(*record):
            other._broker.write_review = write
            await steps.popitem()[1](moderation)
            await write(*record)

        other._broker.write_review = overtaken
        with suppress(ReviewError):
            await own_step(other)
    assert compacted(cluster) == b""


@pytest.mark.parametrize(
    "wrong",
    [
        {"label": "unchecked"},
        {"reviewer": " "},
        {"reviewer": "a\nb"},
        {"note": "x" * 2001},
        {"note": "\ud800"},
        {"url": "javascript:alert(1)"},
    ],
)
def test_a_bad_decision_is_refused(wrong):
    with pytest.raises(ValidationError):
        decision(**{"label": "refuted", **wrong})


def record(name, label="refuted", scope="message", **more):
    own = {"label": label, "machine_label": label, "reviewer": "ann", "text": "t", "key": "k"}
    return Review(id=name, scope=scope, subject="k", reviewed_at=datetime.now(UTC), **own, **more)


@given(st.data())
def test_rewriting_the_history_in_any_order_changes_nothing(data):
    records = []
    for number in range(data.draw(st.integers(1, 8))):
        replaces = data.draw(st.sampled_from([None, *(r.id for r in records)]))
        records.append(record(str(number), replaces=replaces))
    first, again = Reviews(), Reviews()
    first.update(((r.id, r) for r in records), is_whole=True)
    rewritten = data.draw(st.permutations(first.history("k")))
    again.update(((r.id, r) for r in rewritten), is_whole=True)
    assert len(first.history("k")) == len(records)
    assert (again.current("k"), again.history("k")) == (first.current("k"), first.history("k"))


@given(
    st.lists(st.sampled_from(Label), min_size=1, max_size=5), st.sampled_from(DECIDED), st.data()
)
def test_a_reviewed_verdict_is_consistent_and_can_be_undone(own, label, data):
    machine = Verdict(
        id="v",
        message_id="m",
        text="t" * len(own),
        label=next(one for one in Label if one in own),
        counts={one: own.count(one) for one in Label if one in own},
        sentences=[
            SentenceVerdict(start=n, end=n + 1, text="t", label=o) for n, o in enumerate(own)
        ],
        score=0.4,
        provenance={},
    )
    place = data.draw(st.integers(0, len(own) - 1))
    start = data.draw(st.sampled_from([None, place]))
    of_message = with_message_review(machine, record("r", label, start=start))
    of_claim = with_claim_reviews(machine, {place: Applied(record("r", label, "claim"))})
    assert of_message.label is label
    assert [s.label for s in of_claim.sentences] == [*own[:place], label, *own[place + 1 :]]
    for verdict in (of_message, of_claim):
        now = [sentence.label for sentence in verdict.sentences]
        assert verdict.label is next(one for one in Label if one in now)
        assert verdict.counts == {one: now.count(one) for one in now}
        assert parse_output(to_json(verdict)).without_review() == machine
