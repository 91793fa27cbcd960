"""Moderation on a test's cluster, and a stand-in for the models that match claims."""

from contextlib import asynccontextmanager

from factstream.moderation import Decision, Moderation
from factstream.moderation.kafka import KafkaBroker
from factstream.moderation.memory import InMemoryBroker
from factstream_schemas import LatestResults, Verdict, parse_output
from harness import MemoryCluster


class ScriptedMatcher:
    """A sentence is a copy of a claim that it contains, unless the post says "lie"."""

    async def find_copies(self, verdict, claims):
        return {
            place: (claim, 0.9)
            for place, sentence in enumerate(verdict.sentences)
            for claim in claims
            if claim in sentence.text and "lie" not in verdict.text
        }

    async def stance_on(self, claim, verdict, place):
        return "denies" if "lie" in verdict.text else "asserts"


def moderation_on(cluster, matcher=None):
    in_memory = isinstance(cluster, MemoryCluster)
    broker = InMemoryBroker(cluster.broker) if in_memory else KafkaBroker(cluster.settings)
    return Moderation(broker, cluster.topics, matcher or ScriptedMatcher())


@asynccontextmanager
async def reviewed_worker(cluster, checker, matcher=None, **settings):
    async with (
        moderation_on(cluster, matcher) as own,
        cluster.worker(checker, reviews=own, **settings) as worker,
    ):
        yield worker


def decision(label, reviewer="ann", **more):
    return Decision(label=label, reviewer=reviewer, **more)


async def as_first_release_reads(cluster):
    """That reader knows nothing of reviews, so of one input's verdicts it keeps the last."""
    latest = LatestResults()
    for topic in cluster.topics.results:
        for record in await cluster.records(topic):
            result = parse_output(record.value)
            if isinstance(result, Verdict):
                result = result.model_copy(update={"review": None, "reviews_as_of": None})
            latest.apply(result)
    return latest
