"""List the records that could not be checked, or send them to be checked again.

A replay goes to the record's own topic and partition. Its result keeps the original position, so
it never outranks a later edit or delete, and replaying twice does no harm. A truncated letter can
be replayed for as long as its input topic has the record.
"""

import argparse
from collections import Counter
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from aiokafka import AIOKafkaProducer
from aiokafka.errors import MessageSizeTooLargeError

from factstream.cli.flags import time_argument
from factstream.cli.render import show
from factstream.cli.terminal import printable, report, stdout
from factstream.moderation.inputs import records_at
from factstream.runtime.errors import FactstreamError
from factstream.stream.dead_letters import replay_of
from factstream.stream.transport import Record
from factstream_producers import KafkaSettings, read_outputs
from factstream_producers.connection import broker_call, close_client
from factstream_producers.topics import cleanup_policies
from factstream_schemas import DeadLetter, DeadLetterReason, Topics


class Settings(Topics, KafkaSettings):
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action", nargs="?", choices=["list", "replay"], default="list", help="(default: list)"
    )
    parser.add_argument(
        "--at",
        action="append",
        default=[],
        metavar="POSITION",
        help="only the record at TOPIC:PARTITION:OFFSET; may be repeated",
    )
    reasons = [str(reason) for reason in DeadLetterReason]
    parser.add_argument(
        "--reason", choices=reasons, metavar="REASON", help=f"only one of: {', '.join(reasons)}"
    )
    parser.add_argument(
        "--since",
        type=time_argument,
        metavar="TIME",
        help="only what failed from this time on (UTC)",
    )
    parser.add_argument("--all", action="store_true", help="replay every dead letter")
    parser.add_argument("--json", action="store_true", help="list them as JSON Lines")


async def run(settings: Settings, arguments: argparse.Namespace) -> int:
    replays = arguments.action == "replay"
    if replays and not (arguments.all or arguments.at or arguments.reason or arguments.since):
        raise FactstreamError("choose what to replay with --at, --reason or --since, or --all.")
    letters = await _chosen(settings, arguments)
    if missing := set(arguments.at) - {letter.source.position for letter in letters}:
        raise FactstreamError(f"found no such dead letter for {min(missing)}.")
    if replays:
        return await _replay(settings, letters)
    for letter in letters:
        if arguments.json:
            show([letter], as_json=True)
        else:
            stdout.print(printable(_describe(letter)), soft_wrap=True)
    counts = Counter(letter.reason for letter in letters).most_common()
    report(f"Dead letters: {', '.join(f'{n} {reason}' for reason, n in counts) or 'none'}.")
    return 0


async def _chosen(settings: Settings, arguments: argparse.Namespace) -> list[DeadLetter]:
    """Return the last letter of each chosen record, oldest first."""
    chosen: dict[str, DeadLetter] = {}
    outputs = read_outputs(settings, [settings.dead_letters_topic], follow=False)
    async with aclosing(outputs):
        async for letter in outputs:
            if not isinstance(letter, DeadLetter):
                continue
            position = letter.source.position
            chosen.pop(position, None)
            if (
                (not arguments.at or position in arguments.at)
                and arguments.reason in (None, letter.reason)
                and (arguments.since is None or letter.failed_at >= arguments.since)
            ):
                chosen[position] = letter
    return sorted(chosen.values(), key=lambda letter: letter.failed_at)


def _describe(letter: DeadLetter) -> str:
    parts = [f"{letter.failed_at:%Y-%m-%dT%H:%M:%SZ}", letter.source.position, letter.reason]
    parts += ["(truncated)"] if letter.truncated else []
    return "  ".join([*parts, " ".join(letter.cause.split())])


async def _replay(settings: Settings, letters: Sequence[DeadLetter]) -> int:
    topics = {letter.source.topic for letter in letters} & settings.inputs
    for topic, policy in (await cleanup_policies(settings, sorted(topics))).items():
        if "compact" in policy:
            raise FactstreamError(
                f"the topic '{topic}' is compacted, so a replayed record could displace a later "
                "version of it. Check those records again with a worker in a new --group, with "
                "--start-from."
            )
    producer, refused = AIOKafkaProducer(**settings.producer_options()), 0
    try:
        async with broker_call(settings, "connect"):
            await producer.start()
        async with aclosing(_with_originals(settings, letters)) as pairs:
            async for letter, original in pairs:
                if objection := await _send(settings, producer, letter, original):
                    report(f"Cannot replay {letter.source.position}: {objection}.")
                    refused += 1
    finally:
        await close_client(producer.stop())
    report(f"Replayed {len(letters) - refused} of {len(letters)} dead letters.")
    return 1 if refused else 0


async def _with_originals(
    settings: Settings, letters: Sequence[DeadLetter]
) -> AsyncGenerator[tuple[DeadLetter, Record | None], None]:
    """Yield each letter. A truncated one comes with its record, if its topic still has that."""
    rest = {letter.source.position: letter for letter in letters}
    cut = [d.source for d in letters if d.truncated and d.source.topic in settings.inputs]
    async with aclosing(records_at(settings, cut)) as records:
        async for record in records:
            # A topic that was created again has other records at the same offsets.
            is_same = record.source_timestamp == rest[record.position].source_timestamp
            if is_same and not record.cut_from:
                yield rest.pop(record.position), record
    for letter in rest.values():
        yield letter, None


async def _send(
    settings: Settings, producer: AIOKafkaProducer, letter: DeadLetter, original: Record | None
) -> str | None:
    """Return why it was not sent, if it was not."""
    topic, number = letter.source.topic, letter.source.partition
    if topic not in settings.inputs:
        return "its topic is not an input. Name it with --posts-topic or --llm-outputs-topic"
    if letter.truncated and not original:
        return "it is truncated, and its record cannot be read from its topic. Send it again"
    try:
        record = replay_of(letter, original)
    except ValueError:
        return "its Base64 is damaged"
    async with broker_call(settings, f"replay {record.position}"):
        if number not in await producer.partitions_for(topic):
            return "its partition no longer exists"
        try:
            receipt = await producer.send(
                topic, record.value, record.key, number, headers=list(record.headers)
            )
        except MessageSizeTooLargeError:
            return f"it does not fit in --max-record-bytes ({settings.max_record_bytes:,})"
        await receipt
    return None
