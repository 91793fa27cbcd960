"""Jina Reader, which fetches a page so that the worker never has to."""

import asyncio
from dataclasses import replace
from typing import Any

import regex

from factstream.evidence.web.addresses import Link
from factstream.evidence.web.documents import chunks_of
from factstream.evidence.web.gaps import GapReason
from factstream.evidence.web.metered import (
    MeteredService,
    Quota,
    answer_or_gap,
    failure,
)
from factstream.evidence.web.search import text_of
from factstream.evidence.web.settings import WebSettings
from factstream.evidence.web.snippets import WebResult, plain_title
from factstream.language.en.webtext import iso_day
from factstream.runtime.errors import DependencyDown
from factstream.runtime.http import Reply, ReplyTooLarge, Unavailable
from factstream.runtime.metrics import CheckerMetrics

_CONTROL_PAGE = "https://example.com/"
_PAGES_PER_MINUTE, _PAGES_PER_MINUTE_WITH_KEY = 20, 200
# A bad or blocked address, a page that is too large, or one that did not load.
_ABOUT_THE_PAGE = (400, 403, 404, 409, 413, 422, 451)
# Advice that comes with a sound page, one line each.
_HARMLESS = regex.compile(r"This (?:is a cached snapshot|page contains (?:shadow DOM|iframe)).*")
_ISO_DATE = regex.compile(r"\s*\d{4}-\d\d")


class Reader(MeteredService):
    def __init__(self, settings: WebSettings, metrics: CheckerMetrics) -> None:
        self._has_key = settings.jina_api_key is not None
        headers = {"Accept": "application/json", "X-Retain-Images": "none"}
        if settings.jina_api_key:
            headers["Authorization"] = f"Bearer {settings.jina_api_key.get_secret_value()}"
        usual = _PAGES_PER_MINUTE_WITH_KEY if self._has_key else _PAGES_PER_MINUTE
        pages = Quota("pages", settings.web_pages_per_day, settings.web_pages_per_minute or usual)
        url = settings.jina_url
        super().__init__("jina", "Jina Reader", url, headers, pages, settings, metrics)

    async def check_settings(self) -> None:
        """Its front page costs nothing, and is refused for a wrong key."""
        if self._has_key:
            await self.probe("GET", "/", self._read)

    async def read(self, link: Link) -> WebResult | None:
        """Return None if the reader says that the page cannot be read."""
        data = await answer_or_gap(
            lambda: self._fetch(link), self._fetch_control, GapReason.PAGES_UNREADABLE
        )
        # A target's 404 or CAPTCHA comes as a page like any other, but for the warning.
        if data is None or _HARMLESS.sub("", str(data.get("warning") or "")).strip():
            return None
        reached = Link.parse(text_of(data, "url") or link.url)
        chunks = await asyncio.to_thread(chunks_of, text_of(data, "content"))
        if reached is None or not chunks:
            return None
        title = plain_title(text_of(data, "title"), reached)
        return WebResult(reached, title, _stated_day(text_of(data, "publishedTime")), chunks)

    async def _fetch(self, link: Link) -> dict[str, Any] | None:
        try:
            return await self.call("read", "GET", f"/{link.url}", self._read)
        except DependencyDown as error:
            if isinstance(error.__cause__, ReplyTooLarge):
                return None
            raise

    async def _fetch_control(self) -> None:
        uncached = {"X-No-Cache": "true"}
        if not await self.call("read", "GET", f"/{_CONTROL_PAGE}", self._read, headers=uncached):
            raise self.refusal("cannot read any page")

    def _read(self, reply: Reply) -> dict[str, Any] | None:
        body = reply.json()
        body = body if isinstance(body, dict) else {}
        if reply.status == 200 and isinstance(body.get("code"), int):
            reply = replace(reply, status=body["code"])
        if reply.status == 401:
            cause = "refused the key" if self._has_key else "wants a key"
            raise self.refusal(f"{cause}. Check FACTSTREAM_JINA_API_KEY")
        if reply.status == 402:
            raise self.out_of_credit()
        # Without the reader's own envelope, it is a proxy that speaks, and not of the page.
        if reply.status in _ABOUT_THE_PAGE and "data" in body:
            return None
        if reply.status != 200:
            raise failure(reply, ". Lower --web-pages-per-minute")
        data = body.get("data")
        if not isinstance(data, dict):
            raise Unavailable("sent a reply that is no page")
        return data


def _stated_day(published: str) -> str | None:
    """A page states its date in ISO 8601. For one that does not, the reader gives Last-Modified.

    That header is in another form, and for most sites it is the time of the request.
    """
    return iso_day(published) if _ISO_DATE.match(published) else None
