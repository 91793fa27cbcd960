"""Erase messages from the monitor and the reviews, and say what remains in Kafka.

It publishes a deletion of each, which every reader of the results follows. Give it the workers'
settings, since it reads the input topics too. Exits with 1 if a key or author was not found.
"""

import argparse
import time
from contextlib import aclosing

from factstream.cli.inputs import counted
from factstream.cli.terminal import printable, progress_bar, report, stdout
from factstream.moderation import Erased, Moderation
from factstream.moderation.erase.deletions import publish_deletions
from factstream.moderation.erase.retention import retention_of
from factstream.moderation.erase.search import Remains, Search
from factstream.moderation.kafka import KafkaBroker
from factstream.runtime.errors import FactstreamError
from factstream.stream.metrics import Metrics
from factstream.stream.outages import Outages
from factstream.stream.reader import RecordReader
from factstream_producers import KafkaSettings
from factstream_producers.readers import RecordSettings
from factstream_schemas import Topics


class Settings(Topics, RecordSettings, KafkaSettings):
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "keys", nargs="*", metavar="KEY", help="a result's key: <input topic>/<message id>"
    )
    parser.add_argument(
        "--author",
        action="append",
        default=[],
        metavar="A",
        help="every message with exactly this metadata.author; may be repeated",
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="list the messages, and erase nothing"
    )


async def run(settings: Settings, arguments: argparse.Namespace) -> int:
    keys, authors = arguments.keys, arguments.author
    _require_targets(settings, keys, authors)
    broker, search = KafkaBroker(settings), Search(settings, keys, authors)
    async with (
        Moderation(broker, settings) as moderation,
        aclosing(RecordReader(settings, Outages(Metrics(settings.inputs)))) as reader,
    ):
        await moderation.refresh()
        with progress_bar() as bar:
            task = bar.add_task("Searching the topics", total=None)
            await search.run(
                broker, reader, moderation.reviews.all(), lambda read: bar.advance(task, read)
            )
        erased = Erased([], [])
        if not arguments.dry_run:
            await publish_deletions(broker, settings, search.to_erase, authors)
            # Second, so that a reviewer who comes meanwhile finds no message to review.
            erased = await moderation.erase(search.to_erase)
    for key in sorted(search.found):
        _say(key)
    messages = counted(len(search.found), "message")
    if arguments.dry_run:
        _say(f"Found {messages}. That was a dry run: nothing was erased.")
    else:
        _say(f"Erased {messages} and {counted(len(erased.reviews), 'review record')}.")
        await _say_what_remains(settings, search, erased)
    also = "" if arguments.dry_run else " A deletion was published, in case a reader has it."
    unknown = [
        f"Kafka has nothing with the key '{k}'.{also}" for k in keys if k not in search.found
    ]
    unseen = [author for author in authors if author not in search.found_authors]
    unknown += [f"Kafka has nothing by '{author}'.{also}" for author in unseen]
    for line in unknown:
        report(line)
    return int(bool(unknown))


def _require_targets(topics: Topics, keys: list[str], authors: list[str]) -> None:
    if not (keys or authors):
        raise FactstreamError("say what to erase: a KEY, or --author.")
    for key in keys:
        topic, _, message_id = key.partition("/")
        if topic not in topics.inputs or not message_id or key != printable(key):
            raise FactstreamError(
                f"'{key}' is not a key such as {topics.posts_topic}/ID. It starts with an input "
                "topic, which --posts-topic and --llm-outputs-topic name."
            )


async def _say_what_remains(settings: Settings, search: Search, erased: Erased) -> None:
    now, remains = time.time(), dict(search.remains)
    if erased.reworded:
        kept = counted(len(erased.reworded), "claim review")
        _say(f"Kept {kept}, in the words of other posts that make the claim.")
    if reviews := erased.reviews + erased.reworded:
        remains[settings.reviews_topic] = Remains(len(reviews), now)
    if not remains:
        return
    _say("Their text remains in Kafka:")
    retention = await retention_of(settings, remains)
    for topic, left in sorted(remains.items()):
        replaced = now if topic in {*settings.results, settings.reviews_topic} else None
        until = retention[topic].describe(left.newest, replaced)
        _say(f"  {topic}: {counted(left.count, 'record')}, {until}.")


def _say(line: str) -> None:
    stdout.print(printable(line), soft_wrap=True)
