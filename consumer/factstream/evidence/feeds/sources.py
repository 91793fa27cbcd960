"""Fetches every source for one build, and keeps what is remembered of them true to the index."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from factstream.evidence.build import FetchedChanges
from factstream.evidence.feeds.addresses import SourceAddress
from factstream.evidence.feeds.crawl import Crawl
from factstream.evidence.feeds.fetcher import Network
from factstream.evidence.feeds.settings import FeedSettings
from factstream.evidence.feeds.state import SourceState, States
from factstream.evidence.storage import Storage
from factstream.runtime.tasks import concurrently


@dataclass
class Fetched:
    """Its calls block. Call `begin`, then build the index, then call `remember`."""

    crawls: list[Crawl]
    states: States

    @property
    def has_failures(self) -> bool:
        return any(c.failure or any(p.is_failure for p in c.problems) for c in self.crawls)

    @property
    def may_prune(self) -> bool:
        """A mistyped address must not cost the documents of the one that was meant."""
        return not any(crawl.failure and not crawl.old.pages for crawl in self.crawls)

    def begin(self) -> FetchedChanges:
        """Note whose the new documents are, in case the run is killed once they are indexed."""
        for crawl in self.crawls:
            if crawl.documents:
                self.states.write(crawl.source.key, crawl.old.until_indexed(crawl.state))
        kept = {id_ for crawl in self.crawls for id_ in crawl.state.ids}
        if withdrawn := {id_ for crawl in self.crawls for id_ in crawl.withdrawn} - kept:
            for key in self.states.keys() - {crawl.source.key for crawl in self.crawls}:
                withdrawn -= self.states.read(key).ids
        documents = [document for crawl in self.crawls for document in crawl.documents]
        return FetchedChanges(documents, kept, withdrawn)

    def remember(self) -> None:
        for crawl in self.crawls:
            if crawl.state != crawl.old or crawl.documents:
                self.states.write(crawl.source.key, crawl.state)


async def fetch_sources(
    sources: Sequence[SourceAddress],
    index: Storage,
    settings: FeedSettings,
    network: Network,
    *,
    keep_missing: bool = False,
) -> Fetched:
    """It stores nothing. One source's failure does not stop the others."""
    by_key = {source.key: source for source in sources}
    states = index.feed_states()
    known = await asyncio.to_thread(_known, index, states, list(by_key))
    crawls = [Crawl(by_key[key], state, settings, network) for key, state in known.items()]
    await concurrently(crawl.run(keep_missing) for crawl in crawls)
    return Fetched(crawls, states)


def _known(index: Storage, states: States, keys: list[str]) -> dict[str, SourceState]:
    known = {key: states.read(key) for key in keys}
    for state in known.values():
        state.forget_missing(index.holding(state.ids))
    return known
