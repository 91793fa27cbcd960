"""Check the messages in a file, without Kafka.

Exits with 0 if every line was checked, whatever its label, and with 1 if some could not be.
"""

import argparse
import asyncio
import logging
from collections import Counter, deque
from collections.abc import Awaitable, Sequence
from itertools import islice

from factstream.checker_settings import CheckerSettings
from factstream.cli.inputs import Inputs, add_files_argument, counted
from factstream.cli.loading import loaded_checker
from factstream.cli.render import label_name, show
from factstream.cli.terminal import progress_bar
from factstream.errors import DependencyDown, FactstreamError
from factstream.stream.settings import ConcurrencySettings
from factstream_schemas import Label, Output, Verdict

logger = logging.getLogger(__name__)


class Settings(ConcurrencySettings, CheckerSettings):
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files_argument(parser)
    parser.add_argument("--json", action="store_true", help="print the records as JSON Lines")


async def run(settings: Settings, arguments: argparse.Namespace) -> int:
    inputs = Inputs(arguments.files)
    if not inputs.messages:
        return inputs.finish("There is no message to check.")
    labels: Counter[Label] = Counter()
    async with loaded_checker(settings) as checker:
        starting = ((place, asyncio.create_task(checker.check(m))) for place, m in inputs.messages)
        # Many are checked at once, and shown in the file's order.
        running = deque(islice(starting, settings.max_in_flight))
        try:
            with progress_bar() as bar:
                for _ in bar.track(range(len(inputs.messages)), description="Checking"):
                    place, task = running.popleft()
                    if records := await _outcome(task, place, inputs):
                        show(records, as_json=arguments.json)
                        labels.update(r.label for r in records if isinstance(r, Verdict))
                    running.extend(islice(starting, 1))
        finally:
            for _, task in running:
                task.cancel()
    by_label = ", ".join(
        f"{labels[label]:,} {label_name(label)}" for label in Label if labels[label]
    )
    checked = f"Checked {counted(labels.total(), 'message')}"
    return inputs.finish(f"{checked}: {by_label}." if by_label else f"{checked}.")


async def _outcome(
    check: Awaitable[Sequence[Output]], place: str, inputs: Inputs
) -> Sequence[Output]:
    try:
        return await check
    except DependencyDown:
        raise
    except FactstreamError as error:
        inputs.reject(place, error)
    except Exception as error:
        logger.debug("The checker failed.", exc_info=True)
        inputs.reject(place, FactstreamError(f"the checker failed with {error!r}"))
    return []
