"""Takes an erased post's wording out of the stored copies of a claim that was reviewed on it.

`erase` publishes the copies' verdicts again, but only those that Kafka still has.
"""

import asyncio
import json
from contextlib import suppress
from functools import partial
from pathlib import Path

from factstream.moderation import Moderation, Post
from factstream.monitor import queries
from factstream.monitor.database import reading
from factstream.monitor.feed import Feed
from factstream.monitor.store import Result, ResultStore
from factstream.records import corrections_for
from factstream.runtime.errors import DependencyDown
from factstream_producers import BrokerError

_LOOK_SECONDS = 2


async def follow_erasures(feed: Feed, moderation: Moderation) -> None:
    reviews, revision, path = moderation.reviews, 0, feed.store.path
    wordings: dict[str, str] = {}  # By review, the one that all its copies are known to quote.
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        if (latest := reviews.revision) == revision:
            continue
        with suppress(BrokerError, DependencyDown):
            cited = await asyncio.to_thread(_cited_reviews, path)
            await moderation.refresh()  # Or a review that was just made would seem erased.
            now = {name: review.text if (review := reviews.get(name)) else "" for name in cited}
            changed = dict(now.items() - wordings.items())
            for post in await asyncio.to_thread(_misquoting, path, changed):
                verdict = await moderation.overlay(post.verdict)
                corrections = corrections_for(verdict, post.correction, is_final=True)
                results: list[Result] = [verdict, *corrections]
                await feed.in_store(partial(ResultStore.amend, results=results))
            wordings, revision = now, latest


def _cited_reviews(path: Path) -> list[str]:
    with reading(path) as database:
        rows = database.execute("SELECT DISTINCT review FROM claims WHERE review IS NOT NULL")
        return [name for (name,) in rows]


def _misquoting(path: Path, wordings: dict[str, str]) -> list[Post]:
    with reading(path) as database:
        rows = database.execute(
            "SELECT DISTINCT message FROM claims WHERE review IN (SELECT key FROM json_each(?))",
            [json.dumps(dict.fromkeys(wordings))],
        )
        posts = (queries.by_number(database, number).post for (number,) in rows)
        return [
            post
            for post in posts
            if any(wordings.get(m.id, m.claim) != m.claim for m in post.verdict.fact_checks)
        ]
