"""Live Wikipedia, or any other MediaWiki: its Action API searches, and its REST API reads.

It searches `api.php` for the claim's words, and again for its subject if that article is missed. It
reads the prose of up to 3 articles through `rest.php`, without infoboxes, tables, captions or
formulas, and keeps each one's first chunk and the 5 best by BM25. A citation has the link and date
of the revision that was read, even if that is a minute old.

As Wikimedia asks, it sends your contact address and `maxlag=5`, makes one request at a time, and
waits 5 seconds after a slow search. After a 429, a 503 or a lag error it obeys `Retry-After`, and a
wait beyond `--web-timeout` is an outage. A new claim takes up to five requests, so expect about 40
claims a minute at best.

`--wikipedia-url` names any MediaWiki that can be read without a login. Add its host to
`--web-reference-domains`. Otherwise a sentence of the wiki that matches a post word for word is
taken for a copy of the post, and ignored.
"""

import asyncio
import time
from dataclasses import replace
from importlib.metadata import version
from textwrap import shorten
from typing import Any
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from factstream.evidence.web.addresses import Link
from factstream.evidence.web.gaps import GapReason
from factstream.evidence.web.metered import MeteredService, Quota, RateLimited, answer_or_gap
from factstream.evidence.web.search import CONTROL_QUERY, is_elsewhere
from factstream.evidence.web.settings import WebSettings
from factstream.evidence.web.snippets import WebResult, visible
from factstream.evidence.web.wiki_html import article_chunks
from factstream.language.en.keywords import is_named_in, keywords, subject_words
from factstream.language.en.webtext import iso_day
from factstream.runtime.errors import DependencyDown
from factstream.runtime.http import Reply, ReplyTooLarge, Unavailable
from factstream.runtime.metrics import CheckerMetrics

_ARTICLES = 3
_MAX_QUERY_CHARACTERS = 300
# Wikimedia's robot policy asks for this pause after a slow search, and at least this after a 429.
_SLOW_SECONDS, _PAUSE_SECONDS = 1, 5
_BUSY = ("maxlag", "ratelimited", "cirrussearch-too-busy-error")
_CONTROL_ARTICLE = "Main Page"
_QUERY = {"action": "query", "format": "json", "formatversion": 2, "maxlag": 5}
_SEARCH = {
    "generator": "search",
    "gsrwhat": "text",
    "gsrnamespace": 0,
    "gsrlimit": 10,
    # With this, CirrusSearch needs only most of the words. A plain MediaWiki ignores it.
    "gsrqdprofile": "perfield_builder_relaxed",
    "redirects": 1,
    "prop": "info|pageprops",
    "inprop": "url",
    "ppprop": "disambiguation",
}


class _Found(BaseModel):
    title: str
    index: int = 0
    ns: int
    lastrevid: int = 0
    fullurl: str = ""
    editurl: str = ""
    pageprops: dict[str, Any] = {}


class _Revision(BaseModel):
    id: int
    timestamp: str


class _Article(BaseModel):
    title: str
    latest: _Revision
    html: str


class Wikipedia(MeteredService):
    title = "Wikipedia"
    bills = False
    concurrency = 1

    def __init__(self, settings: WebSettings, metrics: CheckerMetrics) -> None:
        contact = f" ({settings.wikipedia_contact})" if settings.wikipedia_contact else ""
        headers = {
            "User-Agent": f"factstream-bot/{version('factstream')}{contact} "
            f"httpx/{httpx.__version__}",
            "Accept-Encoding": "gzip",
        }
        rate = settings.wikipedia_requests_per_minute
        searches = Quota("searches", settings.web_searches_per_day, rate)
        url = settings.wikipedia_url.removesuffix("/api.php")
        super().__init__("wikipedia", self.title, url, headers, searches, settings, metrics)
        self._pages = Quota("pages", settings.web_pages_per_day, rate)
        self._longest_wait = settings.web_timeout
        self._sent_at = self._paused_until = 0.0

    async def check_settings(self) -> None:
        await self.probe("GET", "/api.php", self._site, params=_QUERY | {"meta": "siteinfo"})

    async def describe_site(self) -> str:
        """Raises DependencyDown."""
        about = _QUERY | {"meta": "siteinfo"}
        site = await self._service.call("start", "GET", "/api.php", self._site, params=about)
        return f"{self._service.description} answers as {site}"

    async def search(self, query: str) -> list[WebResult]:
        """Return the best articles, unread. First come those that the claim's subject names."""
        words, subject = keywords(query), subject_words(query)
        found = await self._search(words) if words else []
        if subject not in ("", words) and not any(is_named_in(f.title, subject) for f in found):
            on_subject = await self._search(subject)
            found = [*_named_first(on_subject, subject)[:1], *found, *on_subject]
        return _named_first(list(dict.fromkeys(found)), subject)[:_ARTICLES]

    async def read(self, link: Link) -> WebResult | None:
        """Return the current revision under its own link, or None if the article is gone."""
        address = httpx.URL(link.url)
        article = await answer_or_gap(
            lambda: self._fetch(address.params["title"]),
            lambda: self._fetch(_CONTROL_ARTICLE),
            GapReason.PAGES_UNREADABLE,
        )
        if article is None:
            return None
        link = replace(link, url=str(address.copy_set_param("oldid", article.latest.id)))
        chunks = await asyncio.to_thread(article_chunks, article.html)
        return WebResult(link, visible(article.title), iso_day(article.latest.timestamp), chunks)

    async def wait_turn(self) -> None:
        """A pause that the wiki asked for holds back every request, not just the one it met."""
        wait = self._paused_until - time.monotonic()
        if wait > self._longest_wait:
            raise RateLimited(f"asked for a pause, of which {wait:.0f} s are left", wait)
        await asyncio.sleep(wait)
        await super().wait_turn()
        self._sent_at = time.monotonic()

    async def _search(self, words: str) -> list[WebResult]:
        async def ask(words: str) -> list[WebResult]:
            form = _QUERY | _SEARCH | {"gsrsearch": words}
            # POST keeps the claim out of access logs. The header lets any data centre answer.
            headers = {"Promise-Non-Write-API-Action": "true"}
            return await self.call(
                "search", "POST", "/api.php", self._results, data=form, headers=headers
            )

        return await answer_or_gap(
            lambda: ask(shorten(words, _MAX_QUERY_CHARACTERS, placeholder="")),
            lambda: ask(CONTROL_QUERY),
            GapReason.SEARCH_FAILED,
        )

    async def _fetch(self, title: str) -> _Article | None:
        path = f"/rest.php/v1/page/{quote(title.replace(' ', '_'), safe='')}/with_html"
        try:
            return await self.call("read", "GET", path, self._article, quota=self._pages)
        except DependencyDown as error:
            if isinstance(error.__cause__, ReplyTooLarge):
                return None
            raise

    def _site(self, reply: Reply) -> str:
        if reply.status == 200 and reply.json() is None:
            raise self.refusal("is no MediaWiki API. Check --wikipedia-url")
        site = self._answer(reply).get("query", {}).get("general", {})
        return f"{site.get('sitename')} ({site.get('generator')})"

    def _results(self, reply: Reply) -> list[WebResult]:
        if time.monotonic() - self._sent_at > _SLOW_SECONDS:
            self._pause(0)
        body = self._answer(reply)
        try:
            # A search that finds nothing has no "query".
            pages = body["query"].get("pages", []) if "query" in body else []
            found = sorted(map(_Found.model_validate, pages), key=lambda page: page.index)
        except (ValidationError, AttributeError, TypeError):
            raise Unavailable("sent a reply that is no list of search results") from None
        articles = (page for page in found if page.ns == 0 and not page.pageprops)
        return [
            WebResult(link, page.title, None, ()) for page in articles if (link := _permalink(page))
        ]

    def _article(self, reply: Reply) -> _Article | None:
        # Since it was found, it may have been deleted, moved or hidden.
        about_it = reply.status in (400, 403, 404) and b"messageTranslations" in reply.body
        if about_it or 300 <= reply.status < 400:
            return None
        self._require_success(reply)
        try:
            return _Article.model_validate_json(reply.body)
        except ValidationError:
            raise Unavailable("sent a reply that is no article") from None

    def _answer(self, reply: Reply) -> dict[str, Any]:
        """The Action API's errors come with HTTP 200, and a header that names them."""
        self._require_success(reply)
        error = reply.headers.get("MediaWiki-API-Error")
        if error in _BUSY:
            raise RateLimited(f"is too busy ({error})", self._pause(reply.failure().retry_after))
        if error == "readapidenied":
            raise self.refusal("can be read only after a login. Check --wikipedia-url")
        body = reply.json()
        if not isinstance(body, dict) or not body.get("batchcomplete"):
            raise Unavailable("sent an error in place of an answer")
        return body

    def _require_success(self, reply: Reply) -> None:
        error = reply.failure()
        if reply.status in (401, 403):
            raise self.refusal(f"{error}. Check --wikipedia-contact, and that you are not blocked")
        if is_elsewhere(reply):
            raise self.refusal(f"{error}. Check --wikipedia-url")
        if reply.status == 429:
            advice = "Lower --wikipedia-requests-per-minute"
            raise RateLimited(f"{error}. {advice}", self._pause(error.retry_after))
        if reply.status == 503:
            raise Unavailable(str(error), self._pause(error.retry_after))
        if reply.status != 200:
            raise error

    def _pause(self, asked_for: float) -> float:
        seconds = max(asked_for, _PAUSE_SECONDS)
        self._paused_until = time.monotonic() + seconds
        return seconds


def _named_first(found: list[WebResult], subject: str) -> list[WebResult]:
    return sorted(found, key=lambda result: not is_named_in(result.title, subject))


def _permalink(page: _Found) -> Link | None:
    """It has the article's usual path, by which a post of that very article is recognised."""
    edit, usual = Link.parse(page.editurl), Link.parse(page.fullurl)
    if edit is None or usual is None or not page.lastrevid:
        return None
    revision = {"title": page.title.replace(" ", "_"), "oldid": str(page.lastrevid)}
    return Link(str(httpx.URL(edit.url, params=revision)), edit.host, usual.path)
