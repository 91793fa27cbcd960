"""Ordinary posts against Wikipedia through Kafka: the worker command, now and in the release."""

import asyncio
import random
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from bench.on_kafka import fill, new_topics
from bench.release import COMMIT, release_environment, release_index
from bench.report import Row
from bench.sets import WARM_UP, cases, scaled
from bench.worker_command import results_of, worker_command
from broker import Broker
from factstream_producers import KafkaSettings, Publisher
from factstream_schemas import Label, Verdict

_POSTS = scaled(400)


async def measure(data: Path) -> list[Row]:
    index = release_index(data / "wikipedia-leads")
    texts = [case["text"] for case in cases(data / "chatter-tweets")]
    random.Random(0).shuffle(texts)
    posts = texts[:_POSTS]
    # The two workers start side by side, and are then timed one at a time.
    warm, alone = asyncio.Barrier(2), asyncio.Lock()

    async def run(name: str, environment: Mapping[str, str] | None) -> tuple[float, int]:
        topics = await new_topics(kafka, name)
        async with worker_command(kafka, topics, index, environment):
            async with Publisher(kafka) as publisher:
                await publisher.publish(WARM_UP, topics.llm_outputs_topic)
            await results_of(kafka, topics, 1)
            await warm.wait()
            async with alone:
                started = datetime.now(UTC)
                await fill(kafka, topics, posts)
                results = await results_of(kafka, topics, 1 + len(posts))
        verdicts = [r for r in results if isinstance(r, Verdict) and r.checked_at > started]
        seconds = (max(verdict.checked_at for verdict in verdicts) - started).total_seconds()
        return len(posts) / seconds, sum(verdict.label is Label.REFUTED for verdict in verdicts)

    with Broker() as broker:
        kafka = KafkaSettings(bootstrap_servers=broker.address)
        (ours, refuted), (before, refuted_before) = await asyncio.gather(
            run("current", None), run("release", release_environment())
        )
    work = f"{len(posts):,} ordinary posts through Kafka, against {COMMIT}"
    figures = f"{ours:.1f} against {before:.1f} posts/s; {refuted} against {refuted_before} refuted"
    return [Row(work, figures, ours / before, target=("≥", 5))]
