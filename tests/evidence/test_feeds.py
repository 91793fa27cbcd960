"""`factstream index` on feeds and sitemaps, served by sites on loopback."""

import asyncio
import gzip
import json
import os
import ssl
import time
from collections import Counter
from functools import partial
from hashlib import sha256
from types import SimpleNamespace

import httpx
import pytest
import trustme
from aiohttp import web
from anyio import BrokenWorkerProcess, to_process
from hypothesis import given
from hypothesis import strategies as st

from factstream.cli import index as command
from factstream.cli.main import build_parser
from factstream.evidence.feeds import crawl, fetcher, sources
from factstream.evidence.feeds.addresses import SourceAddress, is_public
from factstream.evidence.feeds.articles import read_article
from factstream.evidence.feeds.errors import Failed, Skipped
from factstream.evidence.feeds.fetcher import Download, Fetcher, Network
from factstream.evidence.feeds.listings import read_listing
from factstream.evidence.feeds.settings import FeedSettings
from factstream.evidence.feeds.state import SourceState
from factstream.evidence.index.manifest import read_manifest
from factstream.runtime.errors import FactstreamError
from loopback import serving
from pdf_files import lines, pdf
from stores import both_stores
from web_servers import hang_up, reply, stall

PARSER = build_parser()
OLD, NEW = "2026-01-05T08:00:00Z", "2026-02-06T09:00:00Z"
REVIEW = {
    "@type": "ClaimReview",
    "claimReviewed": "The bridge is made of cheese.",
    "reviewRating": {"alternateName": "False"},
}


class Site:
    """`pages` holds each path's text or bytes, perhaps with a type, or else its handler."""

    def __init__(self):
        self.url, self.pages, self.requests, self.downloads = "", {}, [], []

    async def handle(self, request):
        self.requests.append(request)
        if callable(page := self.pages.get(request.path, reply(404))):
            return await page(request)
        body, kind = page if isinstance(page, tuple) else (page, "text/html")
        body = body if isinstance(body, bytes) else body.encode()
        etag = f'"{sha256(body).hexdigest()}"'
        if request.headers.get("If-None-Match") == etag:
            return web.Response(status=304)
        self.downloads.append(request.path)
        return web.Response(body=body, headers={"ETag": etag, "Content-Type": kind})

    def asked(self):
        """Return the paths that were requested since the last call, but for robots.txt."""
        paths = [request.path for request in self.requests if request.path != "/robots.txt"]
        self.requests, self.downloads = [], []
        return paths

    def publish(self, *names):
        self.pages |= {f"/{name}": article(f"This is the story of {name}.") for name in names}


def article(text, head=""):
    return f"<html><head><title>News</title>{head}</head><body><p>{text}</p></body></html>"


def marked_up(*reviews):
    script = f'<script type="application/ld+json">{json.dumps(reviews)}</script>'
    return article("The bridge is made of cheese.", script)


def rss(*links):
    date = "<pubDate>Tue, 03 Mar 2026 10:00:00 GMT</pubDate>"
    items = "".join(f"<item><link>{link}</link>{date}</item>" for link in links)
    return f'<rss version="2.0"><channel><title>News</title>{items}</channel></rss>', "text/xml"


def atom(**updated):
    entries = "".join(
        f'<entry><id>{name}</id><link href="/{name}"/><updated>{time}</updated></entry>'
        for name, time in updated.items()
    )
    return f'<feed xmlns="http://www.w3.org/2005/Atom">{entries}</feed>'


def sitemap(modified, root="urlset", item="url", more=""):
    items = "".join(
        f"<{item}><loc>/{name}</loc><lastmod>{time}</lastmod>{more}</{item}>"
        for name, time in modified.items()
    )
    return f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{items}</{root}>'


@pytest.fixture
async def site():
    async with serving((site := Site()).handle) as site.url:
        yield site


@pytest.fixture
async def other():
    async with serving((site := Site()).handle) as site.url:
        yield site


@pytest.fixture(scope="module", autouse=True)
async def parser_outlives_each_test():
    """AnyIO kills its processes when the task that first asked for one ends."""
    with pytest.raises(BrokenWorkerProcess):
        await to_process.run_sync(os._exit, 0)


async def all_on_loopback(host):
    return ["127.0.0.1"]


@pytest.fixture
def index(place, embedder, open_sources, capsys, monkeypatch):
    monkeypatch.setattr(command._Update, "_embedder", embedder)
    transport = httpx.AsyncHTTPTransport(verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    monkeypatch.setattr(fetcher, "Network", partial(Network, all_on_loopback, transport))

    async def run(*arguments, **changes):
        settings = command.Settings(
            index=place, embedding_model=embedder.name, **{"feed_delay": 0} | changes
        )
        parsed = PARSER.parse_args(["index", *map(str, arguments)])
        status = await command.run(settings, parsed)
        built = (await open_sources(place).snapshot()).index
        [vector] = await embedder.embed_queries(["any"])
        checks = built.fact_checks.near("", vector, 1000) if built.fact_checks else []
        return SimpleNamespace(
            status=status,
            said="".join(capsys.readouterr()),
            hits={hit.id.rpartition("/")[2]: hit for hit, _ in built.by_vector(vector, 1000)},
            checks=[check for check, _ in checks],
        )

    return run


async def test_an_article_gives_its_own_words_title_and_date(site, index):
    site.pages["/feed"] = rss("/bridge?utm_source=rss", "/plain")
    site.pages["/plain"] = (
        article("The café costs £3 – no more.").encode("cp1252"),
        ("text/html; charset=ISO-8859-1"),
    )
    site.pages["/bridge"] = """<html><head><title>Bridge opens - Harbour News</title>
        <meta property="article:published_time" content="2026-02-01T10:00:00Z"></head><body>
        <nav><a href="/">Home</a></nav><article><h1>Bridge opens</h1>
        <p>It cost 3×10<sup>6</sup> euros<del>, or 5</del>.</p>
        <blockquote><p>It fell down!</p></blockquote></article>
        <div id="comments"><p>It is made of cheese.</p></div><footer>© 2019</footer></body>"""
    run = await index(f"{site.url}/feed")

    bridge, plain = run.hits["bridge"], run.hits["plain"]
    assert (run.status, bridge.title, bridge.date) == (0, "Bridge opens", "2026-02-01")
    assert bridge.text == "Bridge opens\n\nIt cost 3×10^6 euros."
    assert bridge.url == f"{site.url}/bridge"
    assert (plain.text, plain.date) == ("The café costs £3 – no more.", "2026-03-03")


WESTERN = "Zoë’s café costs £3 – no more."
DECLARED = [
    (WESTERN, "utf-8", "utf-8"),
    (WESTERN, "cp1252", "ISO-8859-1"),
    (WESTERN, "utf-8-sig", "ISO-8859-1"),
    (WESTERN, "utf-16", "utf-8"),
    ("Its own name is Москва.", "cp1251", "windows-1251"),
    ("Its own name is 東京.", "shift_jis", "Shift_JIS"),
    ("The fair is in Poznań.", "cp1250", "windows-1250"),
]


def text_of_download(body, content_type):
    download = SimpleNamespace(body=body, content_type=content_type)
    (passage,), _ = read_article(download, SimpleNamespace(title="", date=None), "a", "")
    return passage.text


@pytest.mark.parametrize(("text", "sent", "declared"), DECLARED)
def test_a_page_is_read_in_the_encoding_of_its_header_or_its_meta_tag(text, sent, declared):
    charset, tagged = f"; charset={declared}", f'<meta charset="{declared}">{article(text)}'
    assert text_of_download(article(text).encode(sent), "text/html" + charset) == text
    assert text_of_download(tagged.encode(sent), "text/html") == text
    assert text_of_download(text.encode(sent), "text/plain" + charset) == text


@pytest.mark.parametrize("sent", ["utf-8", "cp1252"])
def test_a_page_need_not_declare_its_encoding(sent):
    assert text_of_download(article(WESTERN).encode(sent), "text/html") == WESTERN


def test_a_damaged_byte_does_not_garble_a_page():
    body = article(WESTERN).encode().replace(b"</body>", b"<!-- \xe2 --></body>")
    assert text_of_download(body, "text/html; charset=utf-8") == WESTERN


@both_stores
async def test_only_what_changed_is_fetched_and_old_news_stays(site, index, embedder):
    site.publish("a", "b", "c")
    site.pages["/feed"] = atom(a=OLD, b=OLD)
    await index(feed := f"{site.url}/feed")
    site.asked()

    assert "No document changed" in (await index(feed)).said
    assert (site.downloads, site.asked()) == ([], ["/feed"])

    site.pages |= {"/feed": atom(b=NEW, c=NEW), "/b": article("It was corrected.")}
    run = await index(feed, "--prune")
    assert site.asked() == ["/feed", "/b", "/c"] and len(embedder.embedded) == 4
    assert run.hits.keys() == {"a", "b", "c"} and run.hits["b"].text == "It was corrected."
    assert (await index(feed, "--prune")).hits == run.hits


async def test_last_modified_serves_where_there_is_no_etag(site, index):
    async def feed(request):
        if request.headers.get("If-Modified-Since") == (when := "Tue, 03 Mar 2026 10:00:00 GMT"):
            return web.Response(status=304)
        site.downloads.append("/feed")
        return web.Response(text=atom(a=OLD), headers={"Last-Modified": when})

    site.publish("a")
    site.pages["/feed"] = feed
    for _ in range(2):
        await index(f"{site.url}/feed")
    assert site.downloads == ["/feed", "/a"]


async def test_an_entry_with_no_link_is_its_own_document(site, index):
    item = (
        "<item><title>Hours</title><guid>1</guid><description>&lt;p&gt;At 6.</description></item>"
    )
    site.pages["/feed"] = f'\ufeff\n<?xml version="1.0"?><rss version="2.0">{item}</rss>'
    [hit] = (await index(f"{site.url}/feed")).hits.values()
    assert (hit.title, hit.text, hit.url) == ("Hours", "At 6.", None)


async def test_a_linked_pdf_is_read_whatever_its_stated_type(site, index):
    site.pages["/report"] = pdf(lines("The bridge is open.")), "application/octet-stream"
    site.pages["/feed"] = rss("/report")
    hit = (await index(f"{site.url}/feed")).hits["report"]
    assert (hit.title, hit.text, hit.date) == ("", "The bridge is open.", "2026-03-03")


async def test_a_sitemap_index_is_mirrored_but_never_from_half_of_it(site, index):
    def list_parts(first, second):
        site.pages["/map"] = sitemap({"1.gz": first, "2": second}, "sitemapindex", "sitemap")

    site.publish("a", "b", "c", "undated")
    list_parts(OLD, OLD)
    site.pages["/1.gz"] = gzip.compress(sitemap({"a": OLD, "b": OLD}).encode())
    site.pages["/2"] = sitemap({"c": OLD, "undated": ""})
    source = f"{site.url}/map"
    assert len((await index(source)).hits) == 4
    site.asked()

    site.pages["/undated"] = article("It has changed.")
    assert (await index(source)).hits["undated"].text == "It has changed."
    assert site.asked() == ["/map", "/undated"]

    list_parts(NEW, NEW)
    site.pages |= {"/1.gz": sitemap({"a": OLD}), "/2": site.pages["/2"][:-20]}
    run = await index(source, "--prune")
    assert (run.status, len(run.hits)) == (1, 4) and "cut short" in run.said

    site.pages["/2"] = sitemap({"c": OLD})
    assert len((await index(source, "--keep-missing")).hits) == 4
    assert (await index(source)).hits.keys() == {"a", "c"}


async def test_a_news_sitemap_forgets_nothing_but_a_withdrawn_page_goes(site, index):
    news = '<n:news xmlns:n="n"><n:publication_date>2026-01-04</n:publication_date></n:news>'
    site.publish("a", "b")
    site.pages["/map"] = sitemap({"a": OLD, "b": OLD}, more=news)
    await index(f"{site.url}/map")
    site.pages |= {"/map": sitemap({"b": NEW}, more=news), "/b": reply(410)}
    [hit] = (await index(f"{site.url}/map")).hits.values()
    assert (hit.id, hit.date) == (f"{site.url}/a", "2026-01-04")


@both_stores
async def test_a_page_that_another_source_lists_is_not_withdrawn(site, index):
    site.publish("a", "b")
    site.pages |= {"/map": sitemap({"a": OLD, "b": OLD}), "/feed": rss("/a")}
    await index(f"{site.url}/map", f"{site.url}/feed")
    site.pages["/map"] = sitemap({"b": OLD})
    assert len((await index(f"{site.url}/map")).hits) == 2


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (reply(500), "HTTP 500"),
        (reply(404), "HTTP 404"),
        (hang_up, "broke off"),
        (article("We are down for maintenance."), "but a web page"),
        ("", "its answer is empty"),
        ("OK", "no RSS or Atom feed"),
        (rss("/a")[0][:-30], "cut short"),
        (gzip.compress(rss("/a")[0].encode())[:-12], "cut short or damaged"),
        (rss("/a&#xFFFFFFFFF;"), "could not be parsed"),
        ('{"error": "no key"}', "holds no fact-checks"),
        (gzip.compress(b" " * 2_000_000), "larger than 1 MB (--feed-max-megabytes)"),
        (reply(302, Location="/feed"), "redirects more than"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
async def test_a_source_that_fails_keeps_its_documents_and_the_others_go_on(
    site, other, index, fault, cause
):
    site.publish("a")
    other.publish("b")
    site.pages["/feed"], other.pages["/feed"] = rss("/a"), rss("/b")
    await index(f"{site.url}/feed")
    site.pages["/feed"] = fault
    run = await index(f"{site.url}/feed", f"{other.url}/feed", "--prune", feed_max_megabytes=1)

    assert (run.status, run.hits.keys()) == (1, {"a", "b"})
    assert f"Source 1 ({site.url}/feed) failed" in run.said and cause in run.said


async def test_prune_drops_other_documents_unless_an_address_may_be_mistyped(site, index, tmp_path):
    (page := tmp_path / "page.txt").write_text("A page on disk.")
    site.publish("a")
    site.pages["/feed"] = rss("/a")
    await index(page, f"{site.url}/feed")
    run = await index(page, f"{site.url}/fede", "--prune")
    assert len(run.hits) == 2 and "Nothing is pruned" in run.said

    assert (await index(page, "--prune")).hits.keys() == {"page.txt"}
    assert (await index(f"{site.url}/feed", "--prune")).hits.keys() == {"a"}


async def test_a_page_that_fails_keeps_its_text_and_is_tried_again(site, index):
    site.publish("a")
    site.pages["/feed"] = atom(a=OLD)
    await index(feed := f"{site.url}/feed")
    site.pages |= {"/feed": atom(a=NEW), "/a": reply(500)}
    run = await index(feed, "--prune")
    assert (run.status, run.hits["a"].text) == (1, "This is the story of a.")

    site.pages["/a"] = article("It is back.")
    assert (await index(feed)).hits["a"].text == "It is back."


STORY = "The bridge opened in May, after the council had paid for it. " * 4


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("", "its answer is empty"),
        (article(""), "no text"),
        ("<title>Just a moment...</title><p>Checking your browser.", "an error page"),
        ("<title>Wartung</title><p>Wir sind bald wieder da.", "like an error page"),
        (reply(302, Location="/"), "front page"),
    ],
    ids=["empty", "blank", "challenge", "notice", "redirect"],
)
async def test_a_notice_with_status_200_does_not_replace_an_article(site, index, fault, cause):
    site.pages |= {"/feed": atom(a=OLD), "/a": article(STORY), "/": article("Welcome.")}
    await index(feed := f"{site.url}/feed")
    site.pages |= {"/feed": atom(a=NEW), "/a": fault}
    for _ in range(2):
        run = await index(feed, "--prune")
        assert run.hits["a"].text == STORY.strip() and cause in run.said

    site.pages["/a"] = article("It was corrected.")
    assert (await index(feed)).hits["a"].text == "It was corrected."


async def test_a_notice_that_lasts_a_day_is_taken_as_meant(site, index, monkeypatch):
    site.pages |= {"/map": sitemap({"a": ""}), "/a": article(STORY)}
    await index(source := f"{site.url}/map")
    notice, texts = "<title>Retraction</title><p>We withdrew this story.", []
    monkeypatch.setattr(crawl, "_DAY_SECONDS", 1e-6)
    for page in (notice, article(STORY), notice, notice):
        site.pages["/a"] = page
        texts.append((await index(source)).hits["a"].text)
    assert texts == [STORY.strip()] * 3 + ["We withdrew this story."]


async def test_a_new_page_that_shows_an_error_is_tried_again(site, index):
    site.publish("a")
    site.pages |= {"/feed": rss("/a", "/b"), "/b": "<title>404 Not Found</title><p>Sorry."}
    assert (await index(feed := f"{site.url}/feed")).hits.keys() == {"a"}
    site.pages["/b"] = "<title>500 people not found after flood</title><p>They are missing."
    assert (await index(feed)).hits.keys() == {"a", "b"}


async def test_a_fact_check_without_markup_does_not_give_its_claim(site, index):
    site.pages |= {"/feed": atom(a=OLD, b=OLD), "/a": marked_up(REVIEW)}
    site.pages["/b"] = f"""<article><h2>Claim</h2><p>It is made of cheese.</p>
        <p><b>Myth:</b> It is made of cheese.</p><p>{STORY}</p></article>"""
    await index(feed := f"{site.url}/feed")
    site.pages |= {"/feed": atom(a=NEW, b=OLD), "/a": marked_up()}
    run = await index(feed)
    assert (len(run.checks), [hit.text for hit in run.hits.values()]) == (1, [STORY.strip()])


async def test_a_parser_that_stalls_is_stopped_and_the_next_page_is_read():
    source, settings = SourceAddress("https://news.example/"), FeedSettings(feed_timeout=0.2)
    run = crawl.Crawl(source, SourceState(), settings, Network())
    with pytest.raises(Failed, match="reading it took more than"):
        await run._parsed("feed_timeout", time.sleep, 3600)
    assert await run._parsed("feed_max_seconds", len, "abc") == 3


async def test_a_proxy_is_used_only_if_named(site, other, index, monkeypatch):
    site.publish("a")
    site.pages["/feed"] = rss("/a", f"{other.url}/b")
    monkeypatch.setenv("HTTP_PROXY", other.url)
    assert "--feed-proxy" in (await index(f"{site.url}/feed")).said

    async def only_loopback(host):
        assert host == "127.0.0.1"
        return [host]

    site.asked()
    monkeypatch.setattr(fetcher, "Network", partial(Network, only_loopback))
    run = await index("http://news.example/feed", feed_proxy=site.url.replace("//", "//me:pw@"))
    assert run.hits and "private address" in run.said and other.requests == []
    assert [request.raw_path for request in site.requests][-1] == "http://news.example/a"
    assert all("Proxy-Authorization" in request.headers for request in site.requests)


async def test_a_host_that_is_too_slow_to_crawl_holds_up_no_other():
    async def public(host):
        return ["100.0.0.1"]

    def robots(request):  # It opens no socket.
        return httpx.Response(200, stream=httpx.ByteStream(b"User-agent: *\nCrawl-delay: 9000"))

    with pytest.raises(Skipped, match="Crawl-delay"):
        network = Network(public, httpx.MockTransport(robots))
        await download("https://news.example/feed", "https://slow.example/a", network)


async def test_what_is_no_article_is_reported_and_not_downloaded_again(site, index):
    site.publish("a")
    site.pages["/odd"] = "<p " + " ".join(f"a{n}" for n in range(501)) + ">Text.</p>"
    big = article("It goes on. " * 300)
    site.pages |= {"/song": (b"ID3", "audio/mpeg"), "/empty": article(""), "/big": big}
    site.pages["/feed"] = rss("/a", "/odd", "/song", "/empty", "/big", "file:///notes.txt")
    run = await index(f"{site.url}/feed", feed_page_megabytes=0.003)
    assert (run.status, run.hits.keys()) == (0, {"a"})
    for cause in (
        "audio/mpeg",
        "attributes",
        "no text",
        "--feed-page-megabytes",
        "no http or https",
    ):
        assert cause in run.said
    site.asked()
    assert "big" in (await index(f"{site.url}/feed")).hits
    assert site.asked() == ["/feed", "/big"]


@pytest.mark.parametrize("killed_in", ["build", "remember"])
@both_stores
async def test_a_killed_run_loses_nothing(site, index, monkeypatch, killed_in):
    def kill(*_, **__):
        raise FactstreamError("killed")

    site.publish("a", "b", "c")
    site.pages["/feed"] = atom(a=OLD)
    await index(feed := f"{site.url}/feed")
    site.pages |= {"/feed": atom(a=NEW, b=NEW), "/a": article("It was corrected.")}
    with monkeypatch.context() as patch, pytest.raises(FactstreamError, match="killed"):
        if killed_in == "build":
            patch.setattr("factstream.evidence.build.build_index", kill)
        else:
            patch.setattr(sources.Fetched, "remember", kill)
        await index(feed)
    if killed_in == "remember":
        site.pages["/feed"] = atom(a=NEW, c=NEW)

    run = await index(feed, "--prune")
    assert run.hits["a"].text == "It was corrected." and "b" in run.hits


async def test_a_later_format_of_the_state_is_refused(site, index, folder):
    site.publish("a")
    site.pages["/feed"] = rss("/a")
    await index(f"{site.url}/feed")
    [file] = (folder / "factstream-feeds").iterdir()
    file.write_text('{"format": 2}')
    with pytest.raises(FactstreamError, match="has format 2"):
        await index(f"{site.url}/feed")


async def test_under_a_limit_every_page_gets_its_turn(site, index):
    site.publish(*"abcde")
    site.pages["/map"] = sitemap(dict.fromkeys("abcde", ""))
    runs = [await index(f"{site.url}/map", feed_max_pages=2) for _ in range(5)]
    assert [len(run.hits) for run in runs] == [2, 4, 5, 5, 5]
    assert "--feed-max-pages is 2" in runs[0].said
    assert Counter(site.asked()) == {"/map": 5} | {f"/{name}": 2 for name in "abcde"}


async def test_a_fact_checkers_article_gives_checks_and_no_prose(site, index):
    site.pages |= {"/feed": atom(cheese=OLD), "/cheese": marked_up(REVIEW, REVIEW)}
    run = await index(f"{site.url}/feed")
    [check] = run.checks
    assert (check.rating, check.url, run.hits) == ("False", f"{site.url}/cheese", {})

    reworded = REVIEW | {"claimReviewed": "The bridge is made of butter."}
    site.pages |= {"/feed": atom(cheese=NEW), "/cheese": marked_up(reworded)}
    assert [check.text for check in (await index(f"{site.url}/feed")).checks] == [
        reworded["claimReviewed"]
    ]


@both_stores
async def test_a_claimreview_feed_adds_and_replaces_until_it_is_pruned(site, index):
    def publish(*claims):
        items = [{"item": [REVIEW | {"claimReviewed": claim}]} for claim in claims]
        site.pages["/data.json"] = json.dumps({"@type": "DataFeed", "dataFeedElement": items})

    publish("One.", "Two.", "")
    run = await index(feed := f"{site.url}/data.json")
    assert len(run.checks) == 2 and "dataFeedElement[2]" in run.said and "download" not in run.said
    assert len((await index(feed, "--prune")).checks) == 2 and site.downloads == ["/data.json"]
    publish("Two.", "Three.")
    assert len((await index(feed)).checks) == 3
    assert {check.text for check in (await index(feed, "--prune")).checks} == {"Two.", "Three."}


async def test_robots_txt_holds_for_links_and_redirects(site, index):
    site.publish("a", "private/b")
    site.pages["/robots.txt"] = "User-agent: factstream\nDisallow: /private/*"
    site.pages |= {"/feed": rss("/a", "/private/b", "/c"), "/c": reply(301, Location="/private/b")}
    run = await index(f"{site.url}/feed")
    assert (run.status, run.hits.keys(), run.said.count("robots.txt")) == (0, {"a"}, 2)
    assert "/private/b" not in site.asked()

    site.pages["/robots.txt"] = reply(500)
    assert "robots.txt cannot be read" in (await index(f"{site.url}/feed")).said
    assert site.asked() == []


async def test_a_crawl_delay_and_a_pause_are_never_cut_short(site, index):
    site.publish("a", "b", "c")
    site.pages |= {"/feed": rss("/a", "/b", "/c"), "/b": reply(429, **{"Retry-After": "900"})}
    assert "asked for a pause" in (await index(f"{site.url}/feed")).said
    assert site.asked() == ["/feed", "/a", "/b"]

    site.pages["/robots.txt"] = "User-agent: *\nCrawl-delay: 9000"
    assert "--feed-max-seconds" in (await index(f"{site.url}/feed")).said
    assert site.asked() == []


async def test_a_stalled_download_is_given_up(site):
    site.pages["/robots.txt"] = stall
    with pytest.raises(Failed, match="--feed-timeout"):
        await download(site.url, site.url, Network(all_on_loopback), feed_timeout=0.05)


async def test_links_and_redirects_do_not_reach_other_private_hosts(site, other, index):
    port = site.url.rpartition(":")[2]
    other.publish("b")
    site.publish("a", "d")
    site.pages["/c"] = reply(302, Location=f"{other.url}/b")
    site.pages["/feed"] = rss("/a", f"{other.url}/b", "/c", f"http://elsewhere.example:{port}/d")
    run = await index(f"http://news.example:{port}/feed")

    assert (run.hits.keys(), other.requests) == ({"a"}, [])
    assert run.said.count("private address") == 3
    assert {request.host for request in site.requests} == {f"news.example:{port}"}


async def download(source, url, network, **changes):
    settings = FeedSettings(feed_delay=0, **changes)
    return await Fetcher(SourceAddress(source), settings, network).get(
        httpx.URL(url), {}, "feed_page_megabytes"
    )


async def test_the_address_that_was_vetted_is_the_one_connected_to():
    answers, sent = [["10.0.0.1", "100.0.0.1"], ["10.0.0.1"]], []

    async def changing(host):
        return answers.pop(0)

    def record(request):  # It opens no socket.
        sent.append((request.url.host, request.headers["Host"], "Authorization" in request.headers))
        return httpx.Response(200, stream=httpx.ByteStream(b"hi"))

    network = Network(changing, httpx.MockTransport(record))
    await download("https://me:pw@news.example/feed", "https://wire.example/a", network)
    assert sent == [("100.0.0.1", "wire.example", False)] * 2
    with pytest.raises(Skipped):
        await download("https://news.example/feed", "https://wire.example/a", network)


async def test_a_certificate_is_checked_against_the_name(site):
    authority, served = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("news.example").configure_cert(served)
    authority.configure_trust(trusting := ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    network = Network(all_on_loopback, httpx.AsyncHTTPTransport(verify=trusting))

    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nhi")
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", ssl=served) as server:
        url = f"https://news.example:{server.sockets[0].getsockname()[1]}/a"
        assert (await download(url, url, network)).body == b"hi"
        with pytest.raises(Failed, match="certificate"):
            await download(*[url.replace("news", "other")] * 2, network)


def test_only_global_addresses_are_public():
    private = "127.0.0.2 10.1.2.3 100.64.0.1 169.254.0.1 0.0.0.0 224.0.0.1 ::1 fe80::1 fd00::1"
    wrapped = "::ffff:10.1.2.3 64:ff9b::a01:203 2002:a01:203::1 ::10.1.2.3"
    assert not any(map(is_public, f"{private} {wrapped}".split()))
    assert all(map(is_public, ["100.0.0.1", "2a00::1", "64:ff9b::6400:1"]))


async def test_secrets_are_sent_to_their_host_and_shown_nowhere(site, index, caplog):
    token = "k3y5ecretk3y5ecret"
    site.pages |= {"/a": article("One."), f"/{token}/b": article("Two.")}
    site.pages[f"/{token}/feed"] = rss("/a?p=7&amp;key=s3cret", f"/{token}/b", "/gone?key=s3cret")
    source = site.url.replace("//", "//me:passw0rd@") + f"/{token}/feed?key=s3cret"
    run = await index(source, f"{site.url}/{token}/lost?key=s3cret")

    assert run.hits["a?p=7"].url == f"{site.url}/a?p=7"
    shown = run.said + caplog.text + repr(run.hits)
    for secret in (token, "s3cret", "passw0rd"):
        assert secret not in shown
    [request] = [request for request in site.requests if request.path == "/a"]
    assert request.query["key"] == "s3cret" and request.headers["Authorization"].startswith("Basic")


async def test_a_schedule_outlasts_a_failure_and_picks_up_what_is_new(site, index, folder):
    feeds, finished = (
        [reply(500), reply(200, atom(a=OLD)), reply(200, atom(b=OLD))],
        asyncio.Event(),
    )

    async def feed(request):
        if not feeds:
            finished.set()
        return await (feeds.pop(0) if feeds else stall)(request)

    site.publish("a", "b")
    site.pages["/feed"] = feed
    schedule = asyncio.create_task(index(f"{site.url}/feed", "--every", "0.01s"))
    waiting = asyncio.create_task(finished.wait())
    await asyncio.wait([schedule, waiting], return_when=asyncio.FIRST_COMPLETED)
    schedule.cancel()
    assert read_manifest(folder).documents == 2


_LISTINGS = [rss("/a", "http://[")[0], atom(a=OLD), sitemap({"a": OLD}, more="<x:y/>&z;")]


@given(st.sampled_from(_LISTINGS), st.integers(0, 250), st.integers(0, 30), st.binary(max_size=8))
def test_a_damaged_listing_is_read_or_refused(listing, start, length, noise):
    body = listing.encode()
    damaged = body[:start] + noise + body[start + length :]
    try:
        entries = read_listing(Download(httpx.URL("https://news.example/"), damaged, "", {}))
    except Failed as error:
        assert "news.example" not in str(error)
    else:
        assert all(entry.model_dump_json() for entry in entries)
