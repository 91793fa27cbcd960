"""Send opened, updated and withdrawn cases, and spreading claims, to a webhook.

A first start sends only what happens from then on. Events wait in its store until the receiver
accepts them. SIGTERM or Ctrl-C stops it.
"""

import argparse
import json
import logging
from contextlib import aclosing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_state_path

from factstream.cli.flags import time_argument
from factstream.cli.terminal import report
from factstream.monitor.lifetime import until_stopped
from factstream.notify.settings import NotifySettings
from factstream.runtime.errors import FactstreamError
from factstream.stream.endpoints import MetricsSettings, serving
from factstream_producers import KafkaSettings
from factstream_schemas import Topics
from factstream_schemas.events import PingEvent

if TYPE_CHECKING:
    from factstream.notify.webhook import Webhook

logger = logging.getLogger(__name__)


class Settings(Topics, KafkaSettings, MetricsSettings, NotifySettings):
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    one_of = parser.add_mutually_exclusive_group()
    one_of.add_argument(
        "--since",
        type=time_argument,
        metavar="TIME",
        help="also send the cases from this time on (UTC) that are still open, and were not sent",
    )
    one_of.add_argument("--ping", action="store_true", help="send one test event, and exit")
    one_of.add_argument(
        "--refused",
        choices=["list", "discard"],
        help="print the events that the receiver keeps refusing, or print and remove them",
    )


async def run(settings: Settings, arguments: argparse.Namespace) -> int:
    from factstream.notify.webhook import Webhook

    path = (settings.notify_store or user_state_path("factstream") / "notify.sqlite").expanduser()
    if arguments.refused:
        return _show_refused(settings, path, discard=arguments.refused == "discard")
    async with aclosing(Webhook(settings)) as webhook:
        if webhook.format == "json" and not settings.webhook_secret:
            logger.warning("Events are not signed. Set FACTSTREAM_WEBHOOK_SECRET to sign them.")
        if arguments.ping:
            return await _ping(webhook)
        await _notify(settings, path, webhook, arguments.since)
    logger.info("Stopped.")
    return 0


async def _notify(
    settings: Settings, path: Path, webhook: "Webhook", earlier: datetime | None
) -> None:
    from factstream.monitor.kafka import read_kafka
    from factstream.notify.notifier import Notifier
    from factstream.notify.store import NotifyStore

    with NotifyStore.start(path, settings) as store:
        notifier = Notifier(store, webhook)
        since = store.since(earlier.timestamp() if earlier else None)
        with serving(settings, notifier.metrics.registry, notifier.health):
            logger.info(
                "The store is %s. It follows the results from %s on, and events in it wait: %d.",
                path,
                datetime.fromtimestamp(since, UTC).isoformat(timespec="seconds"),
                store.outbox.backlog().waiting,
            )
            await until_stopped(notifier.run(partial(read_kafka, settings, settings, since=since)))


async def _ping(webhook: "Webhook") -> int:
    from factstream.notify.webhook import NotAccepted

    try:
        await webhook.send(PingEvent())
    except NotAccepted as error:
        logger.error("The ping failed: %s.", error)
        return 1
    logger.info("The receiver accepted the ping.")
    return 0


def _show_refused(settings: Settings, path: Path, *, discard: bool) -> int:
    from factstream.notify.store import NotifyStore

    if not (path.is_file() and path.stat().st_size):
        raise FactstreamError(f"there is no store at {path}. Name it with --notify-store.")
    refused = NotifyStore.refused(path)
    for waiting in refused:
        about = {"attempts": waiting.failures, "cause": waiting.cause}
        print(json.dumps(about | {"event": waiting.event.model_dump(mode="json")}), flush=True)
    if discard:
        with NotifyStore.start(path, settings) as store:
            store.in_outbox(lambda outbox: outbox.remove(*refused))
    report(f"Refused events{' discarded' if discard else ''}: {len(refused)}.")
    return 0
