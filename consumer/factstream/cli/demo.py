"""Check a bundled sample with the real worker and models. Needs no Kafka.

It builds its own small index in a temporary folder, and leaves yours alone.
"""

import argparse
import asyncio
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from factstream.checker_settings import CheckerSettings
from factstream.cli.loading import loaded_checker
from factstream.cli.render import show
from factstream.cli.terminal import progress_bar, report
from factstream.errors import FactstreamError
from factstream.metrics import Metrics
from factstream.stream.memory import MemoryBroker, MemoryTransport
from factstream.stream.settings import WorkerSettings
from factstream.stream.transport import Record
from factstream.stream.worker import Worker
from factstream_schemas import Output, Passage, Topics, parse_output

_SAMPLE = Path(__file__).parent.parent / "sample"
_TOPICS = Topics()
_STREAMS = {"posts.jsonl": _TOPICS.posts_topic, "llm-outputs.jsonl": _TOPICS.llm_outputs_topic}


class Settings(CheckerSettings):
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the records as JSON Lines")


async def run(settings: Settings, arguments: argparse.Namespace) -> int:
    if "index" in arguments:
        raise FactstreamError("the demo has its own index. To use yours, run 'factstream check'.")
    broker = MemoryBroker()
    inputs = [
        broker.append(topic, None, line)
        for file, topic in _STREAMS.items()
        for line in _lines(file)
    ]
    with TemporaryDirectory(prefix="factstream-demo-") as folder:
        offline = {"web_search": None, "web_mode": "snippets"}
        settings = settings.model_copy(update={"index": Path(folder), **offline})
        await _index_sample(Path(folder), settings)
        async with loaded_checker(settings) as checker:
            report("False sentences are marked >>like this<<.\n")
            worker = Worker(
                MemoryTransport(broker),
                checker,
                WorkerSettings(drain_timeout=0),
                _TOPICS,
                Metrics(),
                correct=settings.correct,
            )
            showing = asyncio.create_task(_show_results(broker, inputs, arguments.json))
            showing.add_done_callback(lambda _: worker.stop())
            try:
                await worker.run()
            finally:
                showing.cancel()
            await showing
    report("Next: 'factstream index' builds an index of your own, and 'factstream check' uses it.")
    return 0


def _lines(file: str) -> list[bytes]:
    return (_SAMPLE / file).read_bytes().splitlines()


async def _index_sample(folder: Path, settings: Settings) -> None:
    passages = [Passage.model_validate_json(line) for line in _lines("corpus.jsonl")]
    report(f"Indexing {len(passages)} sample passages.")
    from factstream.engines.local.loading import choose_device
    from factstream.engines.local.retrieval import SentenceEmbedder
    from factstream.engines.local.scheduler import Scheduler
    from factstream.evidence.build import build_index

    scheduler = Scheduler()
    try:
        device = choose_device(settings.device)
        await build_index(
            folder, passages, SentenceEmbedder(settings.embedding_model, scheduler, device)
        )
    finally:
        await scheduler.close()


async def _show_results(broker: MemoryBroker, inputs: Sequence[Record], as_json: bool) -> None:
    with progress_bar() as bar:
        for record in bar.track(inputs, description="Checking"):
            show(await _outputs_of(record, broker), as_json=as_json)


async def _outputs_of(record: Record, broker: MemoryBroker) -> list[Output]:
    # The worker commits a record only when all of its outputs are on their topics.
    await broker.until(lambda: broker.committed[record.partition] > record.offset)
    topics = (_TOPICS.verdicts_topic, _TOPICS.corrections_topic, _TOPICS.dead_letters_topic)
    outputs = (parse_output(out.value or b"") for topic in topics for out in broker.records(topic))
    return [output for output in outputs if output.source == record.source]
