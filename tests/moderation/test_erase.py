"""Erasing messages and deleted accounts, on real Kafka."""

import json
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest

from factstream.moderation import Post
from factstream.moderation.erase import accounts
from factstream.moderation.erase.retention import Retention
from factstream.moderation.kafka import KafkaBroker
from factstream.moderation.overlay import Applied, with_claim_reviews
from factstream.monitor import erasures
from factstream.monitor.settings import MonitorStoreSettings
from factstream.monitor.store import ResultStore
from factstream.runtime.digests import digest
from factstream.runtime.errors import FactstreamError
from factstream.stream.kafka.transport import as_record
from factstream_schemas import Deletion, LatestResults, result_key
from feed_records import DID, account_event, commit, encoded, jetstream_v1, uri
from harness import eventually
from monitor_rig import bytes_on_disk, in_background, names, running_monitor, stored, until, verdict
from review_rig import decision, moderation_on


async def post(cluster, name, author, text=None, **where):
    message = {"id": name, "text": text or f"false {name}", "metadata": {"author": author}}
    return await cluster.send(encoded(message), key=name.encode(), **where)


def key(cluster, name):
    return f"{cluster.topics.posts_topic}/{name}"


async def standing(cluster):
    """The ids that every reader ends on: in either order of the topics, and by offsets alone."""
    verdicts = await cluster.outputs(cluster.topics.verdicts_topic)
    corrections = await cluster.outputs(cluster.topics.corrections_topic)
    ends, by_offset = [], {}
    for results in (verdicts + corrections, corrections + verdicts):
        latest = LatestResults()
        for result in results:
            latest.apply(result)
        ends.append({latest.verdict(name).message_id for name in latest})
    for result in sorted(verdicts, key=lambda result: result.source.offset):
        by_offset[result_key(result)] = result
    assert ends[0] == ends[1] == {r.message_id for r in by_offset.values() if r.type == "verdict"}
    return ends[0]


async def test_an_authors_messages_go_and_do_not_come_back(on_kafka, scripted, command, tmp_path):
    cluster = on_kafka
    async with cluster.worker(scripted):
        sent = [await post(cluster, *own) for own in [("a1", "ann"), ("b1", "bob")]]
        sent += [await post(cluster, "a1", "ann", "false edit", partition=n) for n in (3, 7)]
        await cluster.committed_past(*sent)
        async with moderation_on(cluster) as moderation:
            for name in ("a1", "b1"):
                await moderation.review_message(
                    key(cluster, name), decision("supported"), seen=None
                )
        sent.append(await post(cluster, "a2", "ann", "slow and false"))
        await eventually(lambda: "slow and false" in scripted.started)

        assert await command("erase", "--author", "ann") == 0
        scripted.release("slow and false")
        await cluster.committed_past(*sent)
    assert await standing(cluster) == {"b1"}

    cluster.group += "-again"
    scripted.started.clear()
    async with cluster.worker(scripted):
        await cluster.committed_past(*sent)
    assert scripted.started == ["false b1"]
    assert await standing(cluster) == {"b1"}
    async with moderation_on(cluster) as moderation:
        await moderation.refresh()
        assert {review.author for review in moderation.reviews.all()} == {"bob"}
    with ResultStore.open(tmp_path / "store.sqlite", MonitorStoreSettings()) as store:
        for topic in cluster.topics.results:
            store.add(map(as_record, await cluster.records(topic)), {})
        store.prune()
        assert names(store) == ["b1"] and b"false edit" not in bytes_on_disk(store)


async def test_what_only_the_monitor_has_is_erased_too(
    on_kafka, scripted, command, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(erasures, "_LOOK_SECONDS", 0.05)
    cluster, topic = on_kafka, on_kafka.topics.posts_topic
    async with cluster.worker(scripted):
        sent = [await post(cluster, "a1", "ann", "secret wording")]
        await cluster.committed_past(*sent, await post(cluster, "b1", "bob", "the dam broke"))
    latest = await cluster.latest()
    shown = [Post(latest.verdict(key(cluster, name))) for name in ("a1", "b1")]
    # These two have left Kafka.
    copy = verdict("c1", "a copy", "supported", topic=topic, author="cy")
    old = verdict("a0", "secret of old", topic=topic, author="ann", at=time.time() - 60)
    async with (
        running_monitor(tmp_path / "store.sqlite", cluster) as monitor,
        in_background(erasures.follow_erasures(monitor.feed, monitor.moderation)),
    ):
        store, moderation = monitor.feed.store, monitor.moderation
        await until(lambda: len(names(store)) == 2)
        copies = [(one, 0) for one in shown]
        review, _ = await moderation.review_claim(
            shown[0], decision("refuted"), seen=None, copies=copies
        )
        moderation.matcher = None
        later = verdict("a2", "sent afterwards", topic=topic, author="ann", at=time.time() + 3600)
        await monitor.add(old, with_claim_reviews(copy, {0: Applied(review)}), later)

        assert await command("erase", "--author", "ann") == 0
        await until(lambda: b"secret" not in repr(stored(store)).encode())
        claims = {m.verdict.message_id: m.verdict.review for m in stored(store)}
        assert {name: review and review.claim for name, review in claims.items()} == {
            "a2": None,
            "b1": "the dam broke",
            "c1": "the dam broke",
        }
        await monitor.feed.in_store(ResultStore.prune)
        await until(lambda: b"secret" not in bytes_on_disk(store))
    # Both of the post's own verdicts, and the one of its copy that quoted it.
    assert f"{cluster.topics.verdicts_topic}: 3 records" in capsys.readouterr().out


async def test_it_says_what_remains_from_each_topics_settings(on_kafka, scripted, command, capsys):
    cluster, topics = on_kafka, on_kafka.topics
    limits = {
        topics.posts_topic: {"retention.ms": "7200000", "segment.ms": "3600000"},
        topics.dead_letters_topic: {"retention.ms": "-1"},
    }
    for topic, settings in limits.items():
        await cluster.configure(topic, settings)
    written = int(time.time()) - 600
    async with cluster.worker(scripted):
        sent = await post(cluster, "a1", "ann", "refuse", timestamp_ms=written * 1000)
        await cluster.committed_past(sent, await post(cluster, "a2", "ann"))

        assert await command("erase", key(cluster, "a1"), "--dry-run") == 0
        assert await standing(cluster) == {"a1", "a2"}
        capsys.readouterr()
        assert await command("erase", key(cluster, "a1"), key(cluster, "typo")) == 1
        assert await standing(cluster) == {"a2"}
        printed = capsys.readouterr()

        await cluster.committed_past(await post(cluster, "a1", "ann", "sent anew"))
        assert await standing(cluster) == {"a1", "a2"}

    first, last = (datetime.fromtimestamp(written + s, UTC) for s in (7200, 10800))
    until = f"between {first:%Y-%m-%d %H:%M} UTC and {last:%Y-%m-%d %H:%M} UTC"
    assert "Erased 1 message" in printed.out
    assert f"{topics.posts_topic}: 1 record, until some time {until}" in printed.out
    assert f"{topics.dead_letters_topic}: 1 record, for ever" in printed.out
    assert f"{topics.verdicts_topic}: 1 record" in printed.out
    assert topics.corrections_topic not in printed.out
    assert f"Kafka has nothing with the key '{key(cluster, 'typo')}'" in printed.err


@pytest.mark.parametrize(
    ("settings", "replaced", "said"),
    [
        ({}, 0, "may not read"),
        ({"cleanup.policy": "compact", "retention.ms": "1"}, None, "write a tombstone"),
        ({"cleanup.policy": "compact", "max.compaction.lag.ms": str(2**63 - 1)}, 0, "no limit"),
        ({"cleanup.policy": "compact", "max.compaction.lag.ms": "60000"}, 60, "1970-01-01 00:02"),
        ({"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "9"}, 0, "push"),
    ],
)
def test_no_date_is_promised_that_the_settings_do_not_give(settings, replaced, said):
    assert said in Retention(settings).describe(0, replaced)


@pytest.mark.parametrize("words", [[], ["a1"], ["other-topic/a1"]])
async def test_what_is_no_key_is_refused(command, words):
    with pytest.raises(FactstreamError, match=r"(?i)key"):
        await command("erase", *words)


async def test_a_deleted_accounts_posts_go_even_before_their_check(on_kafka, scripted, monkeypatch):
    monkeypatch.setattr(accounts, "_SETTLE_SECONDS", 0)
    cluster, other = on_kafka, uri("x").replace(DID, f"{DID}2")

    async def send(event, **where):
        return await cluster.send(json.dumps(event).encode(), key=None, **where)

    async with moderation_on(cluster) as moderation:
        broker, transport = KafkaBroker(cluster.settings), cluster.transport()
        with closing(
            accounts.DeletedAccounts(transport, broker, cluster.topics, moderation)
        ) as own:
            async with cluster.worker(scripted, transport=transport, erase_account=own.erase):
                sent = [
                    await send(jetstream_v1(commit("false", "a"))),
                    await post(cluster, other, ""),
                ]
                # Another account's event makes the list, which must then be kept up.
                sent.append(await send(account_event("deleted") | {"did": f"{DID}3"}))
                sent.append(await send(account_event("deactivated")))
                await cluster.committed_past(*sent)
                await moderation.review_message(
                    key(cluster, uri("a")), decision("refuted"), seen=None
                )
                assert await standing(cluster) == {uri("a"), other}

                slow = await send(jetstream_v1(commit("slow and false", "b")), partition=5)
                await cluster.committed_past(
                    await send(account_event("deleted", True), partition=0)
                )
                scripted.release("slow and false")
                await cluster.committed_past(slow)
        await broker.close()
        assert await standing(cluster) == {other}
        assert moderation.reviews.all() == []
    corrections = await cluster.outputs(cluster.topics.corrections_topic)
    deleted = {r.message_id for r in corrections if isinstance(r, Deletion)}
    assert {uri("a"), uri("b"), f"author:{digest(DID).hex()}"} <= deleted
