"""The live feed, between a loopback Jetstream and real Kafka."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from tenacity import wait_fixed

from factstream_producers import BrokerError, InputError, Publisher
from factstream_producers.jetstream import JetstreamFeed, JetstreamSettings, stream
from factstream_producers.subscriber import read_records
from factstream_producers.topics import ensure_topics
from feed_records import DID, account_event, commit, time_of, uri
from harness import HANG_SECONDS, eventually
from jetstream_server import V1_PATH, V2_PATH, JetstreamServer


class Rig:
    def __init__(self, server, publisher, kafka, topic, cursor_file):
        self.server, self.publisher, self.kafka, self.topic = server, publisher, kafka, topic
        self.cursor_file = cursor_file

    def feed(self, path=V2_PATH, **settings):
        url = self.server.address + path
        settings = JetstreamSettings(jetstream_url=url, cursor_file=self.cursor_file, **settings)
        return JetstreamFeed(settings, self.publisher, self.topic)

    @asynccontextmanager
    async def running(self, *path, **settings):
        await eventually(lambda: not self.server.connected)
        feed = self.feed(*path, **settings)
        task = asyncio.create_task(feed.run())
        try:
            await eventually(lambda: self.server.connected or task.done())
            yield feed
        finally:
            feed.stop()
            await asyncio.wait_for(task, HANG_SECONDS)

    def save(self, **cursor):
        server = self.server.address.removeprefix("ws://")
        self.cursor_file.write_text(json.dumps({"version": 1, "server": server} | cursor))

    def saved(self):
        return json.loads(self.cursor_file.read_text())

    async def sent(self):
        """Each key's values, in order: a post's text, or None for a delete."""
        by_key = {}
        async for record in read_records(self.kafka, [self.topic], follow=False):
            rkey = record.key.decode().removeprefix(uri(""))
            by_key.setdefault(rkey, []).append(json.loads(record.value).get("text"))
        return by_key


@pytest.fixture
async def rig(kafka, topics, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(stream, "BACKOFF", wait_fixed(0.01))
    await ensure_topics(kafka, [topics.posts_topic], create=[topics.posts_topic])
    async with JetstreamServer() as server, Publisher(kafka) as publisher:
        yield Rig(server, publisher, kafka, topics.posts_topic, tmp_path / "cursor.json")


def posts(*rkeys):
    return [commit(f"Post {rkey}.", rkey) for rkey in rkeys]


async def handled(feed, count):
    await eventually(lambda: feed.counts.total() >= count)


@pytest.mark.parametrize("path", [V1_PATH, V2_PATH])
async def test_nothing_is_lost_or_repeated_across_outages_and_restarts(rig, path):
    async with rig.running(path) as feed:
        rig.server.emit(*posts("a"))
        await handled(feed, 1)
        rig.server.refusals = [503, 429]
        rig.server.cut()
        rig.server.emit(*posts("b"), commit(collection="app.bsky.feed.like"))
        await handled(feed, 2)
        await rig.server.end_with("ConsumerTooSlow")
        rig.server.emit(*posts("c"))
        await handled(feed, 3)
    rig.server.emit(*posts("d"), commit("Edited.", "a", "update"), commit(None, "a", "delete"))
    async with rig.running(path) as feed:
        await handled(feed, 3)
    expected = {rkey: [f"Post {rkey}."] for rkey in "bcd"} | {"a": ["Post a.", "Edited.", None]}
    assert await rig.sent() == expected
    assert (rig.saved()["seq"], rig.saved()["time_us"]) == (7, time_of(7))


async def test_filters_drop_posts_but_never_leave_an_old_text_standing(rig):
    async with rig.running(keywords=["Vaccine", "tax cut"], languages=["en"]) as feed:
        rig.server.emit(
            commit("The #VACCINE works.", "a", langs=["de", "en-GB"]),
            commit("A tax\ncut.", "untagged"),
            commit("Antivaccines.", "part of a word", langs=["en"]),
            commit("Le vaccine.", "french", langs=["fr"]),
            commit("Never mind.", "a", "update", langs=["en"]),
            commit(None, "untagged", "delete"),
            commit("Hello.", "last"),
        )
        await handled(feed, 7)
    assert await rig.sent() == {
        "a": ["The #VACCINE works.", None],
        "untagged": ["A tax\ncut.", None],
    }
    assert rig.saved()["seq"] == 7


async def test_the_cursor_never_passes_what_kafka_has_not_acknowledged(rig, monkeypatch):
    async def down(_receipts):
        raise BrokerError("Kafka did not answer")

    for rkeys in ("ab", "cd"):  # With no cursor yet, and then with one.
        before = rig.saved()["seq"] if rig.cursor_file.exists() else None
        with monkeypatch.context() as patch, pytest.raises(BrokerError):
            patch.setattr(rig.publisher, "enqueue", lambda *_: asyncio.sleep(0, "lost"))
            patch.setattr(rig.publisher, "confirm", down)
            async with rig.running():
                rig.server.emit(*posts(*rkeys))
                await eventually(lambda: not rig.server.connected)
        assert rig.saved()["seq"] == before
        async with rig.running() as feed:
            await handled(feed, 2)
    assert sorted(await rig.sent()) == list("abcd")


@pytest.mark.parametrize(
    ("cursor", "oldest", "expected", "lost"),
    [
        ({"seq": 1, "time_us": time_of(1)}, 3, "cd", True),
        ({"seq": 4, "time_us": time_of(3), "server": "other.example"}, 1, "abcd", None),
    ],
    ids=["too old", "of another server"],
)
async def test_a_sequence_number_that_cannot_be_used_gives_way_to_the_time(
    rig, caplog, cursor, oldest, expected, lost
):
    rig.server.emit(*posts(*"abcd"))
    rig.server.oldest = oldest
    rig.save(**cursor)
    async with rig.running() as feed:
        await handled(feed, len(expected))
    assert sorted(await rig.sent()) == list(expected)
    assert not lost or "are lost" in caplog.text


@pytest.mark.parametrize("path", [V1_PATH, V2_PATH])
@pytest.mark.parametrize("seq", [900, 4])
async def test_a_server_that_renumbers_its_events_in_silence_loses_none(rig, path, seq):
    rig.server.emit(*posts(*"abc"))
    rig.save(seq=seq, time_us=time_of(1))
    async with rig.running(path) as feed:
        rig.server.emit(*posts("d"))
        await handled(feed, 4)
    assert (sorted(await rig.sent()), rig.saved()["seq"]) == (list("abcd"), 4)


async def test_a_server_without_sequence_numbers_is_resumed_by_time(rig):
    rig.server.has_sequence_numbers = False
    rig.server.emit(*posts(*"abc"))
    rig.save(time_us=time_of(2))
    async with rig.running("") as feed:
        await handled(feed, 2)
    assert (sorted(await rig.sent()), rig.saved()["time_us"]) == (["b", "c"], time_of(3))


async def test_a_bad_frame_does_not_stop_the_feed_and_a_bad_post_goes_to_the_worker(rig, caplog):
    async with rig.running() as feed:
        rig.server.emit('{"private words', "[]", commit(["not text"], "bad"), *posts("a"))
        await handled(feed, 4)
    assert feed.counts == {"unreadable": 3, "posts sent": 1}
    assert sorted(await rig.sent()) == ["a", "bad"]
    assert "private words" not in caplog.text


async def test_mistakes_stop_the_feed_with_their_cause(rig):
    with pytest.raises(InputError, match=r"HTTP 404\. Check --jetstream-url"):
        await rig.feed("/wrong").run()
    async with rig.running():
        with pytest.raises(InputError, match="another feed is using"):
            await rig.feed().run()
    rig.cursor_file.write_text("{")
    with pytest.raises(InputError, match="not a Jetstream cursor"):
        await rig.feed().run()


async def test_waits_grow_while_the_server_is_down_and_shrink_after_progress(rig, monkeypatch):
    attempts = []
    monkeypatch.setattr(stream, "BACKOFF", lambda state: attempts.append(state.attempt_number) or 0)
    rig.server.refusals = [503] * 3
    async with rig.running() as feed:
        rig.server.emit(*posts("a"))
        await handled(feed, 1)
        rig.server.cut()
        await eventually(lambda: rig.server.connected)
    assert attempts == [1, 2, 3, 1]


@pytest.mark.parametrize("path", [V1_PATH, V2_PATH])
async def test_only_an_account_that_was_deleted_is_passed_on(rig, path):
    statuses = ["deactivated", None, "takendown", "suspended", "deleted"]
    async with rig.running(path, keywords=["vaccine"]) as feed:
        for seq, status in enumerate(statuses, 1):
            rig.server.emit(json.dumps(account_event(status, path == V2_PATH, seq)))
        await handled(feed, len(statuses))

    assert rig.server.queries[0].get("kinds") == (
        ["commit", "account"] if path == V2_PATH else None
    )
    assert feed.counts == {"skipped": 4, "deleted accounts sent": 1}
    assert await rig.sent() == {f"at://{DID}": [None]}
