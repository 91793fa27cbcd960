"""Check the messages in a file, without Kafka.

Exits with 0 if every line was checked, whatever its label, with 1 if some could not be, and with
2 if a file could not be read or an outside service is down.
"""

import argparse
import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing
from typing import TYPE_CHECKING

from factstream.checker.settings import CheckerSettings
from factstream.cli.inputs import Inputs, add_files_argument, counted
from factstream.cli.loading import loaded_checker
from factstream.cli.render import label_name, show
from factstream.cli.terminal import progress_bar
from factstream.runtime.errors import DependencyDown, FactstreamError
from factstream.runtime.overlap import Overlap, is_long
from factstream.stream.settings import ConcurrencySettings
from factstream_producers.readers import FormatSettings
from factstream_schemas import Deletion, Label, Message, Output, Verdict

if TYPE_CHECKING:
    from factstream.checker.checker import Checker

logger = logging.getLogger(__name__)

_Placed = tuple[str, Message]
_Outcome = Sequence[Output] | FactstreamError


class Settings(FormatSettings, ConcurrencySettings, CheckerSettings):
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files_argument(parser)
    parser.add_argument("--json", action="store_true", help="print the records as JSON Lines")


async def run(settings: Settings, arguments: argparse.Namespace) -> int:
    inputs = Inputs(settings, arguments)
    labels: Counter[Label] = Counter()
    deletes = matched = 0

    def on_outcome(place: str, outcome: _Outcome) -> None:
        nonlocal deletes, matched
        if isinstance(outcome, FactstreamError):
            inputs.reject(place, outcome)
        else:
            show(outcome, as_json=arguments.json)
            verdicts = [record for record in outcome if isinstance(record, Verdict)]
            labels.update(verdict.label for verdict in verdicts)
            matched += any(verdict.fact_checks for verdict in verdicts)
            deletes += any(isinstance(record, Deletion) for record in outcome)
        bar.advance(progress)

    async with aclosing(inputs.messages()) as messages:
        if (first := await anext(messages, None)) is None:
            return inputs.finish("There is no message to check.")
        async with loaded_checker(settings) as checker:
            with progress_bar() as bar:
                progress = bar.add_task("Checking", total=None)
                await _check_all(checker, first, messages, settings.max_in_flight, on_outcome)
    by_label = ", ".join(
        f"{labels[label]:,} {label_name(label)}" for label in Label if labels[label]
    )
    summary = f"Checked {counted(labels.total(), 'message')}{by_label and f': {by_label}'}."
    if matched:
        summary += f" {matched:,} matched a fact-check."
    return inputs.finish(summary + (f" Passed on {counted(deletes, 'delete')}." if deletes else ""))


async def _check_all(
    checker: "Checker",
    first: _Placed,
    rest: AsyncIterator[_Placed],
    at_once: int,
    on_outcome: Callable[[str, _Outcome], None],
) -> None:
    """Check many at once, and report them in order. The first error raised cancels all."""
    running = asyncio.Queue[tuple[str, asyncio.Task[_Outcome]] | None]()
    # Results wait for their turn to be printed, so that one slow message does not stop the rest.
    room, overlap = asyncio.Semaphore(4 * at_once), Overlap(at_once)

    async def check(place: str, message: Message) -> _Outcome:
        async with overlap.turn(is_long=is_long(message)):
            return await _outcome(checker, place, message)

    async def start_all() -> None:
        placed: _Placed | None = first
        while placed:
            await room.acquire()
            place, message = placed
            running.put_nowait((place, group.create_task(check(place, message))))
            placed = await anext(rest, None)
        running.put_nowait(None)

    try:
        async with asyncio.TaskGroup() as group:
            group.create_task(start_all())
            while started := await running.get():
                place, task = started
                on_outcome(place, await task)
                room.release()
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


async def _outcome(checker: "Checker", place: str, message: Message) -> _Outcome:
    try:
        return await checker.check(message)
    except DependencyDown as error:
        cause = f"{str(error).rstrip('.')}. Stopped at {place}; only what is printed was checked."
        raise DependencyDown(error.dependency, cause) from error
    except FactstreamError as error:
        return error
    except Exception as error:
        logger.debug("The checker failed.", exc_info=True)
        return FactstreamError(f"the checker failed with {error!r}")
