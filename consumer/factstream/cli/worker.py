"""Check the input topics' messages, and publish verdicts and corrections.

Start several to share the work. SIGTERM or Ctrl-C drains, commits and exits with 0.
"""

import argparse
import asyncio
import logging
import signal
from collections.abc import Callable

from factstream.checker_settings import CheckerSettings
from factstream.cli.loading import loaded_checker
from factstream.metrics import Metrics, MetricsSettings
from factstream.stream.kafka import KafkaTransport
from factstream.stream.settings import WorkerSettings
from factstream.stream.worker import Worker
from factstream_producers import KafkaSettings
from factstream_producers.topics import ensure_topics
from factstream_schemas import Topics

logger = logging.getLogger(__name__)

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


class Settings(CheckerSettings, Topics, MetricsSettings, WorkerSettings, KafkaSettings):
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Everything about a worker is a setting."""


async def run(settings: Settings, arguments: argparse.Namespace) -> int:
    working = asyncio.create_task(_work(settings))
    _on_stop_signal(working.cancel)  # Until the worker runs, there is nothing to drain.
    try:
        await working
    except asyncio.CancelledError:
        if not working.cancelling():
            raise
    logger.info("Stopped.")
    return 0


async def _work(settings: Settings) -> None:
    metrics = Metrics(settings.inputs)
    # The port and the broker come before the models, so that a mistake shows at once.
    with metrics.serving(settings):
        await ensure_topics(settings, settings.inputs | settings.outputs, create=settings.outputs)
        async with loaded_checker(settings, metrics.checker) as checker:
            transport = KafkaTransport(settings, settings.group)
            worker = Worker(
                transport, checker, settings, settings, metrics, correct=settings.correct
            )
            _on_stop_signal(worker.stop)
            inputs = " and ".join(sorted(settings.inputs))
            logger.info("Joining the group '%s' on %s.", settings.group, inputs)
            await worker.run()


def _on_stop_signal(stop: Callable[[], object]) -> None:
    def stop_once() -> None:
        logger.info("Stopping. A second signal stops at once.")
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        stop()

    for number in _STOP_SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, stop_once)
