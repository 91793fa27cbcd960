import pytest

from factstream_producers import KafkaSettings
from factstream_producers.topics import ensure_topics
from harness import KafkaCluster, MemoryCluster, ScriptedChecker


@pytest.fixture(params=["memory", "kafka"])
def broker_settings(request):
    return request.getfixturevalue("kafka") if request.param == "kafka" else None


@pytest.fixture
async def cluster(broker_settings, topics):
    """Each test that uses this runs on both transports."""
    if broker_settings is None:
        yield MemoryCluster(topics)
        return
    names = topics.inputs | topics.outputs
    await ensure_topics(broker_settings, names, create=names)
    async with KafkaCluster(topics, broker_settings) as cluster:
        yield cluster


@pytest.fixture
def scripted():
    return ScriptedChecker()


@pytest.fixture
def memory(topics):
    """For what does not depend on the transport."""
    return MemoryCluster(topics)


@pytest.fixture
async def on_kafka(kafka, kafka_topics):
    async with KafkaCluster(kafka_topics, kafka) as cluster:
        yield cluster


@pytest.fixture
async def disposable(own_broker, topics):
    """On a broker that the test may freeze or restart."""
    settings = KafkaSettings(bootstrap_servers=own_broker.address)
    names = topics.inputs | topics.outputs
    await ensure_topics(settings, names, create=names)
    async with KafkaCluster(topics, settings) as cluster:
        yield cluster
