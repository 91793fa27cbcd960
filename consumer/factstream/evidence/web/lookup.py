"""Looks up one message's claims on the web."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

from factstream.evidence.index.passage_index import PassageIndex
from factstream.evidence.protocols import Hit
from factstream.evidence.web.addresses import Link, MessageAddresses
from factstream.evidence.web.client import WebClient
from factstream.evidence.web.echoes import Echoes
from factstream.evidence.web.gaps import GapReason, NotLookedUp
from factstream.evidence.web.query import plain_query
from factstream.evidence.web.search import TOP_RESULTS
from factstream.evidence.web.snippets import WebResult
from factstream.runtime.tasks import concurrently
from factstream_schemas import Message

_TOP_PAGES = 5
_TOP_CHUNKS = 5
# Chunks that hold nothing but the message's own words make room for the next best.
_CHUNKS_RANKED = 30


class Lookup:
    def __init__(self, web: WebClient, message: Message) -> None:
        self._web = web
        self._message = message
        self._queries: set[str] = set()
        self._gaps: dict[str, set[GapReason]] = {}
        self._fragments: dict[str, list[Hit]] = {}

    @property
    def provenance(self) -> dict[str, object]:
        return {"search": self._web.settings.web_search, "mode": self._web.mode}

    async def passages(self, claim: str) -> list[Hit]:
        """Return the web's passages for a claim. What could not be had is kept for `gap`."""
        try:
            found = await self._web.search(self._query(claim))
        except NotLookedUp as error:
            self._note(claim, error.gap)
            return []
        results = await asyncio.to_thread(self._admitted, found)
        if self._web.mode == "snippets":
            used = results[:TOP_RESULTS]
            hits = await asyncio.to_thread(self._without_echoes, _hits(used))
        else:
            used = await self._pages(claim, results[:_TOP_PAGES])
            hits = await asyncio.to_thread(self._best_chunks, claim, _hits(used))
        if self._web.is_wiki:
            # An article opens with its main facts, in words that a false claim may not share.
            leads = _hits(replace(page, passages=page.passages[:1]) for page in used)
            hits = list(dict.fromkeys(hits + await asyncio.to_thread(self._without_echoes, leads)))
        cut = _hits(replace(item, passages=item.fragments) for item in used)
        self._fragments[claim] = await asyncio.to_thread(self._without_echoes, cut)
        return hits

    def fragments(self, claim: str) -> list[Hit]:
        """Return the cut sentences that `passages` left out."""
        return self._fragments.get(claim, [])

    def gap(self, claims: Iterable[str]) -> GapReason | None:
        """Return why the web was not fully searched for these claims, if it was not."""
        gaps = {gap for claim in claims for gap in self._gaps.get(claim, ())}
        return next((gap for gap in GapReason if gap in gaps), None)

    def is_reference(self, url: str | None) -> bool:
        link = Link.parse(url or "")
        return link is not None and self._web.domains.is_reference(link)

    @cached_property
    def _addresses(self) -> MessageAddresses:
        return MessageAddresses(self._message)

    @cached_property
    def _echoes(self) -> Echoes:
        return Echoes(self._message.text)

    def _query(self, claim: str) -> str:
        query = plain_query(claim)
        if not query:
            raise NotLookedUp(GapReason.SEARCH_FAILED)
        if len(self._queries | {query}) > self._web.settings.web_searches_per_message:
            raise NotLookedUp(GapReason.MESSAGE_LIMIT)
        self._queries.add(query)
        return query

    def _note(self, claim: str, gap: GapReason) -> None:
        self._gaps.setdefault(claim, set()).add(gap)
        self._web.metrics.web_gaps.labels(gap).inc()

    def _admitted(self, found: Iterable[WebResult]) -> list[WebResult]:
        return [result for result in found if self._admits(result.link)]

    def _admits(self, link: Link) -> bool:
        own = self._addresses.is_own(link)
        return self._web.domains.admits(link) and not own

    def _may_fetch(self, link: Link) -> bool:
        return self._web.is_wiki or (link.is_public and not self._addresses.names_site_of(link))

    async def _pages(self, claim: str, results: Sequence[WebResult]) -> list[WebResult]:
        """Return each result's page, or its snippet where the page was not read."""

        async def page_of(result: WebResult) -> WebResult | None:
            try:
                return await self._web.read(result.link) if self._may_fetch(result.link) else None
            except NotLookedUp as error:
                if error.gap is not GapReason.PAGES_UNREADABLE:
                    self._note(claim, error.gap)
                return None

        pages = await concurrently(map(page_of, results))
        usable, unread = [], 0
        for result, page in zip(results, pages, strict=True):
            # The reader may have been led elsewhere.
            if page and not self._admits(page.link):
                continue
            if page and self._may_fetch(page.link):
                usable.append(replace(page, date=result.date or page.date))
            else:
                usable.append(result)
                unread += 1
        if unread:
            some_read = unread < len(usable)
            self._note(
                claim, GapReason.SOME_PAGES_UNREADABLE if some_read else GapReason.PAGES_UNREADABLE
            )
        return usable

    def _best_chunks(self, claim: str, chunks: list[Hit]) -> list[Hit]:
        if not chunks:
            return []
        ranked = PassageIndex.of(chunks).by_words(claim, _CHUNKS_RANKED)
        left = filter(None, (self._without_echoes([chunk]) for chunk in ranked))
        return [hit for hits in islice(left, _TOP_CHUNKS) for hit in hits]

    def _without_echoes(self, hits: Iterable[Hit]) -> list[Hit]:
        return [
            left
            for hit in hits
            for left in self._echoes.removed_from(hit, is_reference=self.is_reference(hit.url))
        ]


def _hits(found: Iterable[WebResult]) -> list[Hit]:
    hits = (
        Hit(item.link.url, item.title, text, item.link.url, item.date, "web")
        for item in found
        for text in item.passages
    )
    return list(dict.fromkeys(hits))
