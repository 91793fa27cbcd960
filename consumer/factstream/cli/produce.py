"""Send the messages in a file to an input topic.

Exits with 0 once Kafka has them all, and with 1 if some lines were left out.
"""

import argparse

from factstream.cli.inputs import Inputs, add_files_argument, counted
from factstream.cli.terminal import progress_bar
from factstream.errors import FactstreamError
from factstream_producers import BrokerError, KafkaSettings, Publisher, RecordTooLarge
from factstream_schemas import Topics

_UNCONFIRMED_AT_MOST = 1000


class Settings(Topics, KafkaSettings):
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files_argument(parser)
    parser.add_argument(
        "--topic", default="posts", help="posts (the default), llm-outputs, or a topic's full name"
    )


async def run(settings: Settings, arguments: argparse.Namespace) -> int:
    short_names = {"posts": settings.posts_topic, "llm-outputs": settings.llm_outputs_topic}
    topic = short_names.get(arguments.topic, arguments.topic)
    if topic in settings.outputs:
        raise FactstreamError(f"'{topic}' is an output topic. Use --topic posts or llm-outputs.")
    inputs = Inputs(arguments.files)
    sent = 0
    async with Publisher(settings) as publisher:
        with progress_bar() as bar:
            progress = bar.add_task("Sending", total=len(inputs.messages))
            for start in range(0, len(inputs.messages), _UNCONFIRMED_AT_MOST):
                chunk = inputs.messages[start : start + _UNCONFIRMED_AT_MOST]
                try:
                    receipts = []
                    for place, message in chunk:
                        try:
                            receipts.append(await publisher.enqueue(message, topic))
                        except RecordTooLarge as error:
                            inputs.reject(place, error)
                    await publisher.confirm(receipts)
                except BrokerError as error:
                    if not sent:
                        raise
                    raise BrokerError(
                        f"{error} Nothing is confirmed from {chunk[0][0]} on."
                    ) from error
                sent += len(receipts)
                bar.advance(progress, len(chunk))
    return inputs.finish(f"Sent {counted(sent, 'message')} to {topic}.")
