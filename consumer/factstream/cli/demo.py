"""Check a bundled sample with the real worker and models. Needs no Kafka.

It builds its own small index in a temporary folder, and leaves yours alone.
"""

import argparse
import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import orjson

from factstream.checker.settings import CheckerSettings
from factstream.cli.loading import import_checker, loaded_checker
from factstream.cli.render import show
from factstream.cli.terminal import progress_bar, report
from factstream.moderation import Decision, Moderation, ReviewConflict
from factstream.moderation.memory import InMemoryBroker
from factstream.monitor.lifetime import run_together, until_stopped
from factstream.monitor.reviewers import Reviewers
from factstream.monitor.settings import MonitorPageSettings, MonitorStoreSettings, sign_in_link
from factstream.runtime.errors import FactstreamError
from factstream.stream.memory import MemoryBroker, MemoryTransport
from factstream.stream.metrics import Metrics
from factstream.stream.settings import WorkerSettings
from factstream.stream.transport import Record
from factstream.stream.worker import Worker
from factstream_schemas import Output, Topics, parse_output

if TYPE_CHECKING:
    from factstream.checker.checker import Checker

_SAMPLE = Path(__file__).parent.parent / "sample"
_TOPICS = Topics()
_REVIEWER = "demo"
_STREAMS = {"posts.jsonl": _TOPICS.posts_topic, "llm-outputs.jsonl": _TOPICS.llm_outputs_topic}


# mypy takes the constructors that its pydantic plugin adds to both for a clash.
class Settings(CheckerSettings, MonitorPageSettings):  # type: ignore[misc, unused-ignore]
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shown = parser.add_mutually_exclusive_group()
    shown.add_argument("--json", action="store_true", help="print the records as JSON Lines")
    shown.add_argument(
        "--monitor", action="store_true", help="show a larger sample on the monitor's web page"
    )


async def run(settings: Settings, arguments: argparse.Namespace) -> int:
    if "index" in arguments:
        raise FactstreamError("the demo has its own index. To use yours, run 'factstream check'.")
    with TemporaryDirectory(prefix="factstream-demo-") as folder:
        own = {"index": Path(folder, "index"), "monitor_reviewers": Path(folder, "reviewers.json")}
        offline = {"web_search": None, "web_mode": "snippets"}
        settings = settings.model_copy(update=own | offline)
        if arguments.monitor:
            await _show_on_page(settings, Path(folder))
        else:
            await _show_in_terminal(settings, Path(folder), arguments.json)
    return 0


async def _show_in_terminal(settings: Settings, folder: Path, as_json: bool) -> None:
    broker = MemoryBroker()
    inputs = _send_sample(broker)
    await _index_sample(folder / "index", settings)
    async with loaded_checker(settings) as checker:
        report("False words are marked >>like this<<, and unsupported ones [?like this?].\n")
        worker = _worker(broker, checker, settings)
        showing = asyncio.create_task(_show_results(broker, inputs, as_json))
        showing.add_done_callback(lambda _: worker.stop())
        try:
            await worker.run()
        finally:
            showing.cancel()
        await showing
    report("Next: 'factstream demo --monitor' shows more on a web page. 'factstream index' builds")
    report("an index of your own, and 'factstream check' uses it.")


async def _show_on_page(settings: Settings, folder: Path) -> None:
    from factstream.monitor.app import create_app
    from factstream.monitor.checking import Checking
    from factstream.monitor.feed import Feed, read_memory
    from factstream.monitor.grouping import keep_grouping, load_judge
    from factstream.monitor.server import address_of, listening, serve
    from factstream.monitor.store import ResultStore

    broker = MemoryBroker()
    moderation = Moderation(InMemoryBroker(broker), _TOPICS)
    checking = Checking(settings, _TOPICS, reviews=moderation)

    async def work() -> None:
        await import_checker()
        await _index_sample(folder / "index", settings)
        async with loaded_checker(settings) as checker:
            checking.use(checker)
            report("The models are loaded, and the sample is arriving on the page.")
            worker = _worker(broker, checker, settings, moderation)
            await run_together(worker.run(), _replay_a_day(broker, moderation))

    with (
        listening(settings) as listener,
        ResultStore.open(folder / "monitor.sqlite", MonitorStoreSettings()) as store,
    ):
        feed = Feed(store)
        url = address_of(listener)
        link = sign_in_link(url, Reviewers(settings.reviewers_file).add(_REVIEWER))
        report(f"The monitor is at {url}\nTo review as well, open {link}\nCtrl-C stops it.")
        await until_stopped(
            serve(create_app(settings, feed, checking, moderation, is_demo=True), listener),
            feed.run(partial(read_memory, broker, _TOPICS)),
            keep_grouping(feed, partial(load_judge, settings.cpu_runtime), then=work),
        )


def _worker(
    broker: MemoryBroker, checker: "Checker", settings: Settings, reviews: Moderation | None = None
) -> Worker:
    transport, own = MemoryTransport(broker), WorkerSettings(drain_timeout=0)
    return Worker(
        transport,
        checker,
        own,
        _TOPICS,
        Metrics(),
        correct=settings.correct,
        remove_unsupported=settings.remove_unsupported,
        reviews=reviews,
    )


def _send_sample(broker: MemoryBroker) -> list[Record]:
    return [
        broker.append(topic, None, line)
        for file, topic in _STREAMS.items()
        for line in _lines(file)
    ]


async def _replay_a_day(broker: MemoryBroker, moderation: Moderation) -> None:
    """Send the posts one after another, dated within the last 24 hours, and review on the way."""
    now = datetime.now(UTC)
    for event in map(orjson.loads, _lines("day.jsonl")):
        if "review" in event:
            decision = Decision(reviewer=_REVIEWER, **event["review"])
            key = f"{_TOPICS.posts_topic}/{event['id']}"
            with suppress(ReviewConflict):  # The visitor has reviewed it first.
                await moderation.review_claim(key, decision, seen=None)
        else:
            posted = now - timedelta(hours=event.pop("hours_ago"))
            post = orjson.dumps(event | {"created_at": posted.isoformat("T", "seconds")})
            await _done(broker.append(_TOPICS.posts_topic, None, post), broker)
    for line in _lines("llm-outputs.jsonl"):
        await _done(broker.append(_TOPICS.llm_outputs_topic, None, line), broker)
    report("The whole sample is on the page. Its review queue opens with an unverified rumour.")


async def _done(record: Record, broker: MemoryBroker) -> None:
    # The worker commits a record only when all of its outputs are on their topics.
    await broker.until(lambda: broker.committed[record.partition] > record.offset)


def _lines(file: str) -> list[bytes]:
    return (_SAMPLE / file).read_bytes().splitlines()


async def _index_sample(folder: Path, settings: Settings) -> None:
    report("Indexing the sample's evidence.")
    from factstream.evaluate.corpus import index_documents
    from factstream.evidence.ingest.corpus import read_corpus

    corpus = read_corpus([_SAMPLE / "corpus.jsonl", _SAMPLE / "fact-checks.jsonl"])
    await index_documents(list(corpus.documents), folder, settings)


async def _show_results(broker: MemoryBroker, inputs: Sequence[Record], as_json: bool) -> None:
    with progress_bar() as bar:
        for record in bar.track(inputs, description="Checking"):
            show(await _outputs_of(record, broker), as_json=as_json)


async def _outputs_of(record: Record, broker: MemoryBroker) -> list[Output]:
    await _done(record, broker)
    topics = (_TOPICS.verdicts_topic, _TOPICS.corrections_topic, _TOPICS.dead_letters_topic)
    outputs = (parse_output(out.value or b"") for topic in topics for out in broker.records(topic))
    return [output for output in outputs if output.source == record.source]
