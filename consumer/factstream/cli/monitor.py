"""Serve a live page of the results, and POST /v1/check.

Give it a worker's settings, so that it checks a text as the workers do. SIGTERM or Ctrl-C stops it.
"""

import argparse
import asyncio
import logging
from functools import partial
from typing import TYPE_CHECKING

from platformdirs import user_state_path
from pydantic import Field

from factstream.checker.settings import CheckerSettings
from factstream.cli.loading import import_checker, loaded_checker
from factstream.monitor.lifetime import until_stopped
from factstream.monitor.reviewers import Reviewers
from factstream.monitor.settings import MonitorPageSettings, MonitorStoreSettings
from factstream.runtime.errors import FactstreamError
from factstream_producers import KafkaSettings
from factstream_schemas import Topics

if TYPE_CHECKING:
    from factstream.monitor.checking import Checking

logger = logging.getLogger(__name__)


class Settings(CheckerSettings, Topics, KafkaSettings, MonitorStoreSettings, MonitorPageSettings):
    monitor_check: bool = Field(
        True, description="Load the models for /v1/check. The rest of the page needs none of them."
    )
    monitor_group: bool = Field(
        True, description="Load two small models that join the rewordings of a claim."
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rebuild", action="store_true", help="empty the store, and read the topics again"
    )


async def run(settings: Settings, arguments: argparse.Namespace) -> int:
    from factstream.monitor.server import address_of, listening, serve

    with listening(settings) as listener:  # First, so that a mistake shows at once.
        from factstream.moderation import Moderation
        from factstream.moderation.kafka import KafkaBroker
        from factstream.monitor.app import create_app
        from factstream.monitor.checking import Checking
        from factstream.monitor.erasures import follow_erasures
        from factstream.monitor.feed import Feed
        from factstream.monitor.grouping import keep_grouping, load_judge
        from factstream.monitor.kafka import read_kafka
        from factstream.monitor.store import ResultStore

        reviewers = Reviewers(settings.reviewers_file).names()
        path = settings.monitor_store or user_state_path("factstream") / "monitor.sqlite"
        with ResultStore.open(path.expanduser(), settings) as store:
            moderation = Moderation(KafkaBroker(settings), settings)
            feed, checking = Feed(store), Checking(settings, settings, reviews=moderation)
            if arguments.rebuild:
                await feed.clear(None)
            logger.info("The store is %s.", store.path)
            logger.info("The monitor is at %s", address_of(listener))
            if not (reviewers or settings.monitor_proxy_header):
                logger.info("Nobody can review yet. Run 'factstream reviewers add NAME'.")
            check = partial(_provide_checker, settings, checking)
            judge = partial(load_judge, settings.cpu_runtime)
            async with moderation:
                await until_stopped(
                    serve(create_app(settings, feed, checking, moderation), listener),
                    feed.run(partial(read_kafka, settings, settings)),
                    moderation.run(),
                    follow_erasures(feed, moderation),
                    keep_grouping(feed, judge, then=check) if settings.monitor_group else check(),
                )
    logger.info("Stopped.")
    return 0


async def _provide_checker(settings: Settings, checking: "Checking") -> None:
    if not settings.monitor_check:
        checking.do_without("off", "Checking is off: the monitor runs with --no-monitor-check.")
        return
    await import_checker()
    try:
        async with loaded_checker(settings, patient=True) as checker:
            checking.use(checker)
            await asyncio.Event().wait()
    except FactstreamError as error:
        logger.error("The page works, but cannot check texts: %s", error)
        checking.do_without("failed", f"The checker did not start: {error}")
