"""The document mode, and each way in which Jina Reader fails."""

from functools import partial

import pytest

from factstream.runtime.errors import DependencyDown
from factstream_schemas import Message
from web_servers import JINA_KEY, hang_up, jina_error, page, reply, result, stall

CLAIM = "The Eiffel Tower is in Rome."
FIRST, SECOND = "https://atlas.example/tower?lang=en", "https://guide.example/paris"
SNIPPET, PROSE = "The tower stands in Paris.", "The Eiffel Tower rises over Paris."


@pytest.fixture
def read(web, look_up):
    web.results = [result(FIRST, "Tower", SNIPPET)]
    web.pages[FIRST] = page(PROSE, "Eiffel Tower", publishedTime="2024-03-03T10:00:00Z")
    return partial(look_up, web_mode="documents", jina_api_key=JINA_KEY)


async def test_five_pages_are_read_and_the_best_five_chunks_kept(web, read):
    urls = [f"https://s{n}.example/" for n in range(8)]
    web.results = [result(url, "", "") for url in urls]
    for n, url in enumerate(urls):
        facts = f"The Eiffel Tower has gate {n}.\n\n## More\n\nOne tower has {n} bells."
        web.pages[url] = page(f"Bees make honey.\n\n## Sights\n\n{facts}")
    hits, gap = await read(CLAIM)
    assert sorted(web.reads) == urls[:5] and gap is None
    assert sorted(hit.text for hit in hits) == [f"The Eiffel Tower has gate {n}." for n in range(5)]


async def test_a_page_is_read_once_for_all_claims(web, client, read):
    shared = client(web_mode="documents")
    for claim in (CLAIM, "The Eiffel Tower is made of wood."):
        [hit], _ = await read(claim, shared)
        assert (hit.text, hit.title, hit.url, hit.date) == (
            PROSE,
            "Eiffel Tower",
            FIRST,
            "2024-03-03",
        )
    assert web.reads == [FIRST]


async def test_a_last_modified_header_does_not_date_a_page(web, read):
    web.pages[FIRST] = page(PROSE, publishedTime="Sun, 03 Mar 2024 10:00:00 GMT")
    [hit], _ = await read(CLAIM)
    assert (hit.text, hit.date) == (PROSE, None)


@pytest.mark.parametrize(
    "unreadable",
    [
        page("The tower was not found.", warning="Target URL returned error 404: Not Found"),
        page("The tower is forbidden.", warning="Target URL returned error 403: Forbidden"),
        page("Prove it, tower fan.", warning="This page maybe requiring CAPTCHA"),
        page(""),
        page(None),
        jina_error(413, "TargetFileTooLargeError"),
        jina_error(451, "SecurityCompromiseError"),
        jina_error(422, "AssertionFailureError"),
        jina_error(400, "ParamValidationError"),
        jina_error(451, "SecurityCompromiseError", status=200),
        jina_error(503, "ServiceBadAttemptError"),
        reply(200, "x" * (9 << 20)),
        hang_up,
    ],
)
async def test_an_unreadable_page_leaves_its_snippet_and_a_gap(web, read, unreadable):
    web.pages[FIRST] = unreadable
    [hit], gap = await read(CLAIM)
    assert (hit.text, gap) == (SNIPPET, "web_pages_unreadable")


async def test_the_gap_says_when_other_pages_were_read(web, read):
    web.results.append(result(SECOND, "Paris", SNIPPET))
    hits, gap = await read(CLAIM)
    assert ({hit.text for hit in hits}, gap) == ({PROSE, SNIPPET}, "some_pages_unreadable")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (jina_error(429, "RateLimitTriggeredError"), "HTTP 429.*--web-pages-per-minute"),
        (jina_error(503, "ServiceCrashedError"), "HTTP 503"),
        (jina_error(503, "ServiceCrashedError", status=200), "HTTP 503"),
        (reply(200, "<html>Sign in to the network</html>"), "no page"),
        (reply(403, "<html>Blocked by the proxy</html>"), "HTTP 403"),
        (reply(302, Location="/elsewhere"), "HTTP 302"),
        (hang_up, "broke off"),
    ],
)
async def test_a_reader_outage_is_raised_and_never_cached(web, client, read, fault, cause):
    shared = client(web_mode="documents")
    web.reader_fault = fault
    with pytest.raises(DependencyDown, match=cause) as raised:
        await read(CLAIM, shared)
    assert raised.value.dependency == "jina" and not web.strays
    web.reader_fault = None
    [hit], gap = await read(CLAIM, shared)
    assert (hit.text, gap, len(web.queries)) == (PROSE, None, 1)


async def test_a_stalled_reader_is_down(web, client, read):
    shared = client(web_mode="documents")
    shared._reader._service._timeout, web.reader_fault = 0.05, stall
    with pytest.raises(DependencyDown, match=r"Jina Reader.*did not answer"):
        await read(CLAIM, shared)


async def test_with_no_balance_the_snippets_stand_in(web, read):
    web.reader_fault = jina_error(402, "InsufficientBalanceError")
    [hit], gap = await read(CLAIM)
    assert (hit.text, gap) == (SNIPPET, "web_credit_exhausted")


async def test_pages_have_a_cap_too(web, read):
    web.results.append(result(SECOND, "Paris", SNIPPET))
    web.pages[SECOND] = page(PROSE)
    hits, gap = await read(CLAIM, web_pages_per_day=1)
    assert (len(web.reads), len(hits), gap) == (1, 2, "web_cap_reached")


@pytest.mark.parametrize(
    "target", ["https://x.com/a", "https://WWW.Denied.example./a", "https://own.example/1?utm=x"]
)
async def test_a_redirect_that_the_reader_reports_obeys_the_lists(web, read, target):
    web.pages[FIRST] = page(PROSE, url=target)
    message = Message(text=CLAIM, metadata={"url": "https://own.example/1"})
    assert await read(message, web_deny_domains=["denied.example"]) == ([], None)


@pytest.mark.parametrize(
    "url",
    [
        "http://localhost/a",
        "http://192.0.2.7/a",
        "http://[2001:db8::1]/a",
        "http://3221225991/a",
        "http://0xc0.0.2.0x7/a",
        "http://wiki/a",
        "http://wiki.internal./a",
        "http://atlas.example@wiki.local/a",
        "http://wiki.local\\@atlas.example/a",
        "https://atlas.example/%2e%2e/%2E%2E/http://wiki.local/",
        "https://atlas.example/../../../http://wiki.local/",
        "file:///notes.txt",
    ],
)
async def test_only_public_web_pages_go_to_the_reader(web, read, url):
    web.results = [result(url, "Tower", SNIPPET)]
    await read(CLAIM)
    assert len(web.queries) == 1 and not web.reads and not web.strays


@pytest.mark.parametrize(
    "fields",
    [
        {"text": f"{CLAIM} {FIRST}"},
        {"text": f"{CLAIM} [Proof](HTTP://www.Atlas.example/other)"},
        {"text": f"{CLAIM} atlas.example/tow..."},
        {"text": f"{CLAIM} Ask atlas。example"},
        {"text": CLAIM, "prompt": f"Sum up {FIRST}"},
        {"text": CLAIM, "metadata": {"card": {"links": [FIRST]}}},
    ],
)
async def test_an_address_in_the_message_is_neither_searched_for_nor_read(web, read, fields):
    [hit], _ = await read(Message(**fields))
    assert hit.text == SNIPPET and not web.reads and not web.strays
    assert "atlas.example" not in web.queries[0].lower() and "/" not in web.queries[0]
