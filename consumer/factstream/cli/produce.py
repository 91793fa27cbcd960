"""Send the messages in a file, or Bluesky's live posts, to an input topic.

Exits with 0 once Kafka has them all, with 1 if some lines were left out, and with 2 if a file
could not be read or Kafka is down. 'produce jetstream' runs until Ctrl-C or SIGTERM.
"""

import argparse
import asyncio
import math
import signal
from collections.abc import AsyncIterator
from contextlib import aclosing

from aiolimiter import AsyncLimiter

from factstream.cli.inputs import Inputs, add_files_argument, counted
from factstream.cli.settings import flag_name
from factstream.cli.terminal import progress_bar, report
from factstream.runtime.errors import FactstreamError
from factstream_producers import BrokerError, KafkaSettings, Publisher, RecordTooLarge
from factstream_producers.jetstream import JetstreamFeed, JetstreamSettings
from factstream_producers.pipeline import confirm_in_order
from factstream_producers.publisher import Receipt
from factstream_producers.readers import FormatSettings
from factstream_schemas import Topics

_JETSTREAM = "jetstream"
_BURST_SECONDS = 0.05  # Timers are too coarse to space out thousands of messages a second.


class Settings(JetstreamSettings, FormatSettings, Topics, KafkaSettings):
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files_argument(parser, also=f"; the word {_JETSTREAM} is Bluesky's live feed")
    parser.add_argument(
        "--topic", default="posts", help="posts (the default), llm-outputs, or a topic's full name"
    )
    parser.add_argument(
        "--rate", type=_rate, metavar="X", help="send at most X messages a second from the files"
    )


def _rate(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")


async def run(settings: Settings, arguments: argparse.Namespace) -> int:
    short_names = {"posts": settings.posts_topic, "llm-outputs": settings.llm_outputs_topic}
    topic = short_names.get(arguments.topic, arguments.topic)
    if topic in {*settings.outputs, settings.reviews_topic}:
        raise FactstreamError(f"'{topic}' is an output topic. Use --topic posts or llm-outputs.")
    if _JETSTREAM in arguments.files:
        if len(arguments.files) > 1 or arguments.rate or arguments.format or arguments.encoding:
            raise FactstreamError("the live feed takes no file, --rate, --format or --encoding.")
        return await _send_live(settings, topic)
    if misplaced := [name for name in JetstreamSettings.model_fields if name in arguments]:
        raise FactstreamError(f"{flag_name(misplaced[0])} is for 'produce {_JETSTREAM}' only.")
    return await _send_files(settings, topic, Inputs(settings, arguments), arguments.rate)


async def _send_live(settings: Settings, topic: str) -> int:
    async with Publisher(settings) as publisher:
        await publisher.prepare(topic)
        feed = JetstreamFeed(settings, publisher, topic)
        for stop_signal in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop_signal, feed.stop)
        await feed.run()
    report(feed.summary())
    return 0


async def _send_files(settings: Settings, topic: str, inputs: Inputs, rate: float | None) -> int:
    sent, last_confirmed = 0, None

    async def queued() -> AsyncIterator[tuple[Receipt, str]]:
        burst = max(1.0, (rate or 0) * _BURST_SECONDS)
        limiter = AsyncLimiter(burst, burst / rate) if rate else None
        async with aclosing(inputs.messages()) as messages:
            async for place, message in messages:
                if limiter:
                    await limiter.acquire()
                try:
                    yield await publisher.enqueue(message, topic), place
                except RecordTooLarge as error:
                    inputs.reject(place, error)

    def on_confirmed(place: str) -> None:
        nonlocal sent, last_confirmed
        sent, last_confirmed = sent + 1, place
        bar.advance(progress)

    async with Publisher(settings) as publisher:
        await publisher.prepare(topic)
        with progress_bar() as bar:
            progress = bar.add_task("Sending", total=None)
            try:
                await confirm_in_order(publisher, queued(), on_confirmed)
            except BrokerError as error:
                if last_confirmed is None:
                    raise
                raise BrokerError(
                    f"{error} Nothing is confirmed after {last_confirmed}."
                ) from error
    return inputs.finish(f"Sent {counted(sent, 'message')} to {topic}.")
