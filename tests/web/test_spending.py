"""The cache, the rate limit and the cap."""

import asyncio
import subprocess
import sys

import pytest

from factstream.evidence.web import usage
from factstream.evidence.web.lookup import Lookup
from factstream.runtime.deadlines import deadline
from factstream.runtime.errors import DependencyDown, FactstreamError
from factstream_schemas import Message
from web_servers import ENGINES_DOWN, hang_up, reply, serper_error

CLAIM = "Mars has five moons."
CLAIMS = [f"Mars has {number} moons." for number in range(40)]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


def held_back(web):
    """Make searches wait for the event."""
    release = asyncio.Event()

    async def answer(request):
        await release.wait()
        return await reply(200, {"organic": []})(request)

    web.search_fault = answer
    return release


async def test_identical_queries_share_one_call_and_outlive_its_first_caller(
    web, client, look_up, registry
):
    shared, release = client(), held_back(web)
    first, *others = [asyncio.create_task(look_up(CLAIM, shared)) for _ in range(5)]
    await until(lambda: web.queries)
    first.cancel()
    release.set()
    assert await asyncio.gather(*others) == [([], None)] * 4
    await look_up("Mars has five moons!", shared)
    assert len(web.queries) == 1
    assert registry.get_sample_value("factstream_web_cache_hits_total", {"step": "search"}) == 5


async def test_waiting_for_a_shared_search_is_not_charged_to_a_message(web, client, look_up):
    shared, release = client(), held_back(web)
    first = asyncio.create_task(look_up(CLAIM, shared))
    await until(lambda: web.queries)
    asyncio.get_running_loop().call_later(1.2, release.set)
    async with deadline(1):
        assert await shared.search(web.queries[0]) == []
    await first


async def test_the_cache_is_bounded_and_expires(web, client, look_up):
    small = client(web_cache_size=10)
    for claim in [*CLAIMS[:11], CLAIMS[10], CLAIMS[0]]:
        await look_up(claim, small)
    assert len(web.queries) == 12
    brief = client(web_cache_seconds=0.01)
    await look_up(CLAIM, brief)
    await until(lambda: not brief._search.cache_info().currsize)
    await look_up(CLAIM, brief)
    assert len(web.queries) == 14


async def test_the_rate_limit_holds_searches_back(web, client, look_up):
    slow = client(web_searches_per_minute=0.01)
    tasks = [asyncio.create_task(look_up(claim, slow)) for claim in CLAIMS[:3]]
    await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for claim in CLAIMS[3:6]:
        await look_up(claim)
    assert (len(web.queries), sum(task.done() for task in tasks)) == (4, 1)
    for task in tasks:
        task.cancel()


async def test_the_cap_holds_across_workers_and_a_restart_until_the_next_day(
    web, client, look_up, caplog, monkeypatch
):
    monkeypatch.setattr(usage, "today", lambda: "2026-05-01")
    workers = [client(web_searches_per_day=7) for _ in range(2)]
    found = await asyncio.gather(*(look_up(c, workers[n % 2]) for n, c in enumerate(CLAIMS)))
    assert len(web.queries) == 7 and [gap for _, gap in found].count("web_cap_reached") == 33
    assert caplog.text.count("--web-searches-per-day 7") == 2

    restarted = client(web_searches_per_day=7)
    assert await look_up(CLAIM, restarted) == ([], "web_cap_reached")
    monkeypatch.setattr(usage, "today", lambda: "2026-05-02")
    assert await look_up(CLAIM, restarted) == ([], None)


def test_processes_that_share_a_file_share_its_cap(tmp_path):
    spend = (
        "import sys, pathlib; from factstream.evidence.web.usage import DailyUsage;"
        "u = DailyUsage(pathlib.Path(sys.argv[1]));"
        "print(sum(u.take('d', 'k', 50) for _ in range(40)))"
    )
    command = [sys.executable, "-c", spend, tmp_path / "usage.sqlite"]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    assert sum(int(process.communicate()[0]) for process in processes) == 50


async def test_the_cache_still_answers_at_the_cap(web, client, look_up):
    shared = client(web_searches_per_day=1)
    gaps = [(await look_up(claim, shared))[1] for claim in (CLAIM, CLAIMS[0], CLAIM)]
    assert gaps == [None, "web_cap_reached", None]


async def test_a_retry_that_may_have_been_billed_counts(web, look_up):
    web.search_fault = hang_up
    assert await look_up(CLAIM, web_attempts=5, web_searches_per_day=1) == ([], "web_cap_reached")
    assert len(web.queries) == 1


@pytest.mark.parametrize(
    ("provider", "fault"),
    [
        ("serper", serper_error(503, "Down")),
        ("serper", reply(200, "<html>")),
        ("searxng", ENGINES_DOWN),
    ],
)
async def test_an_outage_does_not_use_up_the_cap(web, look_up, dead_url, provider, fault):
    one_a_day = {"provider": provider, "web_searches_per_day": 1}
    web.search_fault = fault
    for changes in ({}, {}, {f"{provider}_url": dead_url}):
        with pytest.raises(DependencyDown):
            await look_up(CLAIM, **one_a_day, **changes)
    web.search_fault = None
    assert await look_up(CLAIM, **one_a_day) == ([], None)


async def test_one_message_cannot_spend_the_day(web, client):
    lookup = Lookup(client(web_searches_per_message=3), Message(text=" ".join(CLAIMS)))
    await asyncio.gather(*map(lookup.passages, [*CLAIMS, CLAIMS[0]]))
    assert len(web.queries) == 3
    assert [lookup.gap([CLAIMS[n]]) for n in (0, 3)] == [None, "web_message_limit"]


async def test_nothing_is_spent_that_cannot_be_counted(web, client, look_up):
    web.usage_file.write_text("This is not a database, but it is long enough to be read as one.")
    with pytest.raises(FactstreamError, match="--web-usage-file"):
        await client().check_settings()
    with pytest.raises(DependencyDown):
        await look_up(CLAIM)
    assert not web.queries
