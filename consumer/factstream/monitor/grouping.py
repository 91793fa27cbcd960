"""Loads the models that group claims, and keeps up with the store."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from factstream.monitor.feed import Feed
from factstream.monitor.grouper import Judge
from factstream.monitor.lifetime import Part, run_together
from factstream.monitor.store import ResultStore
from factstream.runtime.errors import FactstreamError

logger = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.5


def load_judge(cpu_runtime: str = "openvino") -> Judge:
    from factstream.engines.local.same_claim import SameClaimJudge

    return SameClaimJudge("cpu", cpu_runtime)


async def keep_grouping(
    feed: Feed, load: Callable[[], Judge] = load_judge, *, then: Callable[[], Part] | None = None
) -> None:
    """Without the models, the store still joins exact copies and the posts of one fact-check.

    `then` starts after the loading, since transformers cannot load in two threads at once.
    """
    feed.grouping = {"state": "loading", "cause": None}
    try:
        parts = [_group(feed, await asyncio.to_thread(load))]
        feed.grouping = {"state": "ready", "cause": None}
    except (FactstreamError, OSError) as error:
        logger.error("Rewordings of a claim are not grouped: %s", error)
        parts, feed.grouping = [], {"state": "failed", "cause": str(error)}
    await run_together(*parts, *([then()] if then else []))


async def _group(feed: Feed, judge: Judge) -> None:
    while True:
        if not await feed.in_store(partial(ResultStore.group, judge=judge)):
            await asyncio.sleep(_PAUSE_SECONDS)
