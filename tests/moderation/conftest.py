import pytest

from factstream_producers.topics import ensure_topics
from harness import KafkaCluster, MemoryCluster, ScriptedChecker
from review_rig import moderation_on


@pytest.fixture
async def on_kafka(kafka, kafka_topics):
    name = kafka_topics.reviews_topic
    await ensure_topics(kafka, [name], create=[name], reviews_topic=name)
    async with KafkaCluster(kafka_topics, kafka) as cluster:
        yield cluster


@pytest.fixture
def cluster(topics):
    return MemoryCluster(topics)


@pytest.fixture
def scripted():
    return ScriptedChecker()


@pytest.fixture
async def moderation(cluster):
    async with moderation_on(cluster) as moderation:
        yield moderation
