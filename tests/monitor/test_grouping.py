"""Grouping with the real models. None of these claims was fitted to."""

import asyncio

import pytest

from factstream.monitor.feed import Feed
from factstream.monitor.grouping import keep_grouping, load_judge
from factstream.monitor.settings import MonitorStoreSettings
from factstream.monitor.store import ResultStore
from factstream.runtime.errors import FactstreamError
from monitor_rig import JUDGE, group, in_background, names, records, spreading, until, verdict

RUMOUR = [
    "The Kessler refinery is leaking poisonous gas.",
    "Toxic gas is leaking from the Kessler refinery.",
    "BREAKING: Kessler refinery leaking toxic gas!!",
    "There is a poisonous gas leak at the Kessler refinery.",
    "the kessler refinery is leaking poisonous gas https://t.test/x",
    "Poisonous gas is escaping from the Kessler refinery.",
]
OTHERS = [
    "The Kessler refinery is not leaking poisonous gas.",
    "The Dunmore refinery is leaking poisonous gas.",
    "The Kessler refinery is leaking 40 tonnes of poisonous gas.",
    "The Kessler refinery is leaking 400 tonnes of poisonous gas.",
    "The Kessler refinery is leaking clean water.",
    "The Kessler refinery has stopped leaking poisonous gas.",
    "The Kessler refinery is leaking poisonous gas. " * 20,
    "\0 🙂",
]


@pytest.fixture(scope="module")
def judge():
    return load_judge()


def claims_in(store):
    found = spreading(store, limit=50)["claims"]
    return sorted(sorted(names(store, claim=claim["id"])) for claim in found)


def test_six_wordings_are_one_claim_and_near_misses_are_not_even_after_a_restart(tmp_path, judge):
    posts = [verdict(f"{number:02}", text) for number, text in enumerate(RUMOUR + OTHERS)]
    for part in (posts[:3], posts[3:]):
        with ResultStore.open(tmp_path / "store", MonitorStoreSettings()) as store:
            store.add(records(part), {})
            group(store, judge)
            found = claims_in(store)
    ids = [post.message_id for post in posts]
    assert found == [ids[:6], *([one] for one in ids[6:])]


def test_the_order_of_a_pair_does_not_matter(judge):
    there, back = judge.same([(RUMOUR[0], RUMOUR[1]), (RUMOUR[1], RUMOUR[0])])
    assert there == pytest.approx(back, abs=0.001)
    assert judge.same([]) == []


async def test_new_wordings_are_grouped_as_they_arrive(store):
    feed = Feed(store)
    async with in_background(keep_grouping(feed, lambda: JUDGE)):
        await feed.add(records([verdict("a", "Rome fell."), verdict("b", "ROME FELL")]), {})
        await until(lambda: claims_in(store) == [["a", "b"]])
    assert feed.status()["grouping"]["state"] == "ready"


async def test_without_the_models_the_rest_starts_and_copies_are_still_one_claim(store):
    def missing():
        raise FactstreamError("cannot get the model")

    feed, started = Feed(store), asyncio.Event()

    async def rest():
        started.set()

    await keep_grouping(feed, missing, then=rest)
    await feed.add(records([verdict("a", "Rome fell."), verdict("b", "Rome  fell.")]), {})
    assert (started.is_set(), claims_in(store)) == (True, [["a", "b"]])
    assert feed.status()["grouping"] == {"state": "failed", "cause": "cannot get the model"}
