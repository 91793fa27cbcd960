"""Reissue the verdicts that added, changed or removed evidence affects.

Give it the workers' settings. It skips deleted and reviewed messages, and publishes only real
changes. Exits with 1 if it had to leave a verdict that may be out of date.
"""

import argparse
import asyncio
import logging
import re
import signal
import time
from collections import Counter
from collections.abc import Callable
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING

from factstream.checker.settings import CheckerSettings
from factstream.cli.flags import time_argument
from factstream.cli.inputs import counted
from factstream.cli.loading import loaded_checker
from factstream.cli.terminal import printable, progress_bar, stdout
from factstream.moderation import Moderation
from factstream.moderation.kafka import KafkaBroker
from factstream.moderation.recheck.current import CurrentResults
from factstream.runtime.errors import FactstreamError
from factstream.stream.metrics import Metrics
from factstream.stream.outages import Outages
from factstream.stream.reader import RecordReader
from factstream.stream.settings import ConcurrencySettings
from factstream_producers import KafkaSettings
from factstream_producers.readers import RecordSettings
from factstream_producers.topics import ensure_topics
from factstream_schemas import Topics, Verdict, result_key

if TYPE_CHECKING:
    from factstream.moderation.recheck.rechecker import Rechecker, Result

logger = logging.getLogger(__name__)

_FOLLOW_SECONDS = 2
_UNIT_SECONDS = {"m": 60, "h": 3600, "d": 24 * 3600}


class Settings(CheckerSettings, Topics, ConcurrencySettings, RecordSettings, KafkaSettings):
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--since",
        type=_since,
        required=True,
        metavar="TIME",
        help="the messages checked from this time on (UTC), or in the last 30m, 24h or 7d",
    )
    parser.add_argument(
        "--follow", action="store_true", help="go on as the index changes, until Ctrl-C or SIGTERM"
    )
    parser.add_argument(
        "--all", action="store_true", help="check every message again, whatever has changed"
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="list the changes, and publish nothing"
    )


def _since(text: str) -> Callable[[], float]:
    if period := re.fullmatch(r"(\d{1,6}) ?([mhd])", text):
        return lambda: time.time() - int(period[1]) * _UNIT_SECONDS[period[2]]
    try:
        return time_argument(text).timestamp
    except argparse.ArgumentTypeError as error:
        raise argparse.ArgumentTypeError(f"{error}, or a period such as 24h") from None


async def run(settings: Settings, arguments: argparse.Namespace) -> int:
    if settings.index is None:
        raise FactstreamError("a recheck needs the index: name it with --index.")
    # A mistake shows before the models load.
    await ensure_topics(settings, settings.results | settings.inputs)
    if not arguments.follow:
        return await _work(settings, arguments)
    working = asyncio.create_task(_work(settings, arguments))
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop_signal, working.cancel)
    with suppress(asyncio.CancelledError):
        await working
    return 0


async def _work(settings: Settings, arguments: argparse.Namespace) -> int:
    from factstream.moderation.recheck.originals import Originals
    from factstream.moderation.recheck.rechecker import LEFT, Rechecker

    outages = Outages(Metrics(settings.inputs))
    async with (
        loaded_checker(settings, patient=arguments.follow) as checker,
        aclosing(RecordReader(settings, outages)) as records,
        Moderation(KafkaBroker(settings), settings, checker) as moderation,
        CurrentResults(settings, settings, arguments.since) as current,
    ):
        if arguments.all:
            current.forget_versions()
        rechecker = Rechecker(
            checker,
            current,
            Originals(settings, settings, records),
            None if arguments.dry_run else moderation,
            outages,
            settings.max_in_flight,
            _show,
        )
        counts = await _with_progress(rechecker)
        logger.info("%s", _summary(counts, arguments.dry_run))
        while arguments.follow:
            await asyncio.sleep(_FOLLOW_SECONDS)
            if counts := await rechecker.catch_up():
                logger.info("%s", _summary(counts, arguments.dry_run))
    return int(any(result in LEFT for result in counts))


async def _with_progress(rechecker: "Rechecker") -> Counter["Result"]:
    with progress_bar() as bar:
        task = bar.add_task("Rechecking", total=None)
        return await rechecker.catch_up(
            lambda done, total: bar.update(task, completed=done, total=total)
        )


def _show(old: Verdict, new: Verdict) -> None:
    change = f"still {new.label}" if old.label is new.label else f"{old.label} -> {new.label}"
    stdout.print(printable(f"{result_key(new)}  {change}"), soft_wrap=True)


def _summary(counts: Counter["Result"], is_dry_run: bool) -> str:
    if not counts:
        return "No verdict of that period is from an earlier version of the index."
    parts = ", ".join(f"{count:,} {result}" for result, count in counts.most_common())
    note = " That was a dry run: nothing was published." if is_dry_run else ""
    return f"Compared {counted(counts.total(), 'verdict')} with the index: {parts}.{note}"
