"""Loads the models that group claims, and keeps up with the store."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from factstream.monitor.feed import Feed
from factstream.monitor.grouper import Judge
from factstream.monitor.store import ResultStore
from factstream.runtime.errors import FactstreamError

logger = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.5


def load_judge() -> Judge:
    from factstream.engines.local.same_claim import SameClaimJudge

    return SameClaimJudge()


async def keep_grouping(feed: Feed, load: Callable[[], Judge] = load_judge) -> None:
    """Without the models, the store still joins exact copies and posts of one fact-check."""
    feed.grouping = {"state": "loading", "cause": None}
    try:
        judge = await asyncio.to_thread(load)
    except FactstreamError as error:
        logger.error("Rewordings of a claim are not grouped: %s", error)
        feed.grouping = {"state": "failed", "cause": str(error)}
        return
    feed.grouping = {"state": "ready", "cause": None}
    while True:
        if not await feed.in_store(partial(ResultStore.group, judge=judge)):
            await asyncio.sleep(_PAUSE_SECONDS)
