import pytest

from factstream.cli.main import build_parser, commands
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


@pytest.fixture
def command(on_kafka):
    """Runs a command on the test's topics, in the test's loop, and returns its exit status."""

    async def run(name, *words):
        module = commands()[name]
        arguments = build_parser().parse_args([name, *map(str, words)])
        given = {k: v for k, v in vars(arguments).items() if k in module.Settings.model_fields}
        where = {"bootstrap_servers": on_kafka.settings.bootstrap_servers}
        settings = module.Settings(**on_kafka.topics.model_dump() | where | given)
        return await module.run(settings, arguments)

    return run
