"""Serper and SearXNG: their answers, and each way in which they fail."""

import logging

import pytest
from prometheus_client import generate_latest

from factstream.runtime.errors import DependencyDown, FactstreamError
from web_servers import ENGINES_DOWN, SERPER_KEY, hang_up, reply, result, serper_error, stall

CLAIM = "The Eiffel Tower is in Rome."
TOWER = result("https://atlas.example/tower", "Eiffel Tower", "It stands in Paris.", "Mar 3, 2024")
BOTH = pytest.mark.parametrize("provider", ["serper", "searxng"])


@BOTH
async def test_the_top_ten_snippets_become_passages(web, look_up, provider):
    web.results = [TOWER] + [
        result(f"https://s{n}.example/", "T", "It is tall.") for n in range(15)
    ]
    hits, gap = await look_up(CLAIM, provider=provider)
    assert (len(hits), gap, web.queries) == (10, None, ["The Eiffel Tower is in Rome"])
    assert hits[0].cite(hits[0].text).model_dump() == {
        "id": TOWER["url"],
        "title": "Eiffel Tower",
        "url": TOWER["url"],
        "date": "2024-03-03",
        "quote": "It stands in Paris.",
        "origin": "web",
    }
    assert web.search_bodies[0].get("autocorrect", False) is False and not web.reads


@BOTH
async def test_a_search_that_finds_nothing_is_an_answer(web, look_up, provider):
    assert await look_up(CLAIM, provider=provider) == ([], None)


@BOTH
async def test_results_with_missing_or_odd_fields_spoil_no_others(web, look_up, provider):
    web.results = [
        {},
        {"url": 7},
        result("ftp://a.example/", "T", "It is."),
        result(TOWER["url"], None, [1]),
        TOWER,
    ]
    hits, _ = await look_up(CLAIM, provider=provider)
    assert [hit.text for hit in hits] == ["It stands in Paris."]


@BOTH
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (reply(500, {"error": "search error"}), "HTTP 500"),
        (reply(503, "<h1>Down</h1>"), "HTTP 503"),
        (reply(429, "Too Many Requests"), "HTTP 429.*(per-minute|limiter)"),
        (reply(200, "<html>Sign in to the network</html>"), "no list of search results"),
        (reply(200, {}), "no list of search results"),
        (reply(200, {"organic": "x", "results": "x"}), "no list of search results"),
        (reply(200, "x" * (9 << 20)), "more than 8 MiB"),
        (reply(302, Location="/elsewhere"), "HTTP 302"),
        (hang_up, "broke off"),
    ],
)
async def test_an_outage_is_raised_and_never_cached(web, client, look_up, provider, fault, cause):
    shared = client(provider)
    web.results, web.search_fault = [TOWER], fault
    with pytest.raises(DependencyDown, match=cause) as raised:
        await look_up(CLAIM, shared)
    assert raised.value.dependency == provider and not web.strays
    web.search_fault = None
    assert (await look_up(CLAIM, shared))[0]


@BOTH
async def test_a_stalled_or_absent_service_is_down(web, look_up, dead_url, provider):
    web.search_fault = stall
    with pytest.raises(DependencyDown, match="did not answer within"):
        await look_up(CLAIM, provider=provider, web_timeout=0.05)
    with pytest.raises(DependencyDown, match="cannot be reached"):
        await look_up(CLAIM, provider=provider, **{f"{provider}_url": dead_url})


async def test_too_fast_is_tried_again(web, look_up):
    web.results, web.next_faults = [TOWER], [serper_error(429, "Too many requests")]
    assert (await look_up(CLAIM, web_attempts=2))[0] and len(web.queries) == 2


async def test_a_serper_error_inside_http_200_is_still_an_error(web, look_up):
    web.search_fault = reply(200, {"message": "Internal error", "statusCode": 500})
    with pytest.raises(DependencyDown, match="HTTP 500"):
        await look_up(CLAIM)


async def test_exhausted_credit_is_a_gap_and_is_asked_about_again_later(
    web, client, look_up, caplog
):
    shared = client()
    web.results, web.search_fault = [TOWER], serper_error(400, "Not enough credits")
    for claim in (CLAIM, "Mars has five moons."):
        assert await look_up(claim, shared) == ([], "web_credit_exhausted")
    assert len(web.queries) == caplog.text.count("has no credit left") == 1
    web.search_fault, shared._provider._no_credit_until = None, 0
    assert (await look_up(CLAIM, shared))[0]


async def test_a_query_that_serper_turns_down_blocks_no_other(web, look_up):
    web.search_fault = serper_error(400, "Query not allowed")
    assert await look_up(CLAIM) == ([], "web_search_failed")


async def test_searxng_with_no_engine_answering_is_down(web, look_up):
    web.search_fault = ENGINES_DOWN
    with pytest.raises(DependencyDown, match="engines do not answer"):
        await look_up(CLAIM, provider="searxng")


async def test_one_blocked_engine_and_an_obscure_claim_do_not_pause_for_ever(web, look_up):
    web.results = lambda query: ENGINES_DOWN if "Eiffel" in query else [TOWER]
    assert await look_up(CLAIM, provider="searxng") == ([], "web_search_failed")


async def test_an_outage_that_ends_midway_leaves_no_gap(web, look_up):
    web.results, web.next_faults = [TOWER], [ENGINES_DOWN]
    hits, gap = await look_up(CLAIM, provider="searxng")
    assert hits and gap is None


async def test_results_count_though_some_engines_are_down(web, look_up):
    found = [{"url": TOWER["url"], "content": "It stands in Paris."}]
    web.search_fault = reply(200, {"results": found, "unresponsive_engines": [["bing", "timeout"]]})
    assert (await look_up(CLAIM, provider="searxng"))[0]


@pytest.mark.parametrize(
    ("provider", "changes", "cause"),
    [
        ("serper", {"serper_api_key": "wrong"}, "refused the key"),
        ("serper", {"web_mode": "documents", "jina_api_key": "wrong"}, "Jina.*refused the key"),
        ("searxng", {}, "Add json to search.formats"),
    ],
)
async def test_a_wrong_setting_stops_start_up_and_later_pauses(
    web, client, look_up, provider, changes, cause
):
    web.results, web.json_enabled = [TOWER], False
    with pytest.raises(FactstreamError, match=cause) as raised:
        await client(provider, **changes).check_settings()
    assert not isinstance(raised.value, DependencyDown) and not web.queries
    with pytest.raises(DependencyDown, match=cause):
        await look_up(CLAIM, provider=provider, **changes)


@BOTH
async def test_start_up_is_free_and_tells_a_wrong_address_from_an_outage(
    web, client, dead_url, caplog, provider
):
    await client(provider, web_mode="documents").check_settings()
    assert not (web.queries or web.reads or caplog.records)
    with pytest.raises(FactstreamError, match=f"HTTP 404.*--{provider}-url"):
        await client(provider, **{f"{provider}_url": f"{web.url}/typo"}).check_settings()
    await client(provider, **{f"{provider}_url": dead_url}).check_settings()
    assert "cannot be checked yet" in caplog.text


@BOTH
async def test_no_key_or_claim_reaches_a_log_an_error_or_a_metric(
    web, look_up, registry, caplog, provider
):
    caplog.set_level(logging.DEBUG)
    address = web.url.replace("//", "//me:hunter2@") + "/searxng"
    web.results = [TOWER]
    await look_up(CLAIM, provider=provider, searxng_url=address, web_mode="documents")
    web.search_fault = reply(500, {"message": f"{SERPER_KEY} asked: {CLAIM}"})
    with pytest.raises(DependencyDown) as raised:
        await look_up(CLAIM, provider=provider, searxng_url=address)
    seen = f"{caplog.text} {raised.value} {generate_latest(registry)} {web.usage_file.read_bytes()}"
    assert "factstream_service_calls" in seen
    assert [word for word in (SERPER_KEY, "hunter2", "Eiffel", "atlas") if word in seen] == []
