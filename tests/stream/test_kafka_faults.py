"""What only a real broker can do to a worker."""

import signal
from contextlib import contextmanager, suppress

import pytest
from aiokafka import AIOKafkaProducer

from factstream_producers import BrokerError, KafkaSettings
from factstream_producers.topics import ensure_topics
from harness import KafkaCluster, eventually


@pytest.fixture
async def disposable(own_broker, topics):
    settings = KafkaSettings(bootstrap_servers=own_broker.address)
    names = topics.inputs | topics.outputs
    await ensure_topics(settings, names, create=names)
    async with KafkaCluster(topics, settings) as cluster:
        yield cluster


@contextmanager
def frozen(broker):
    broker.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        broker.process.send_signal(signal.SIGCONT)


async def test_aborted_records_are_not_checked_and_their_gap_does_not_stall_commits(
    kafka, kafka_topics, scripted
):
    topic = kafka_topics.posts_topic
    async with AIOKafkaProducer(**kafka.client_options(), transactional_id=topic) as producer:
        async with producer.transaction():
            await producer.send_and_wait(topic, b"committed", b"key")
        with suppress(LookupError):
            async with producer.transaction():
                await producer.send_and_wait(topic, b"aborted", b"key")
                raise LookupError
    async with KafkaCluster(kafka_topics, kafka) as cluster, cluster.worker(scripted):
        await cluster.committed_past(await cluster.send(b"after"))
    assert scripted.started == ["committed", "after"]


async def test_a_silent_broker_ends_the_worker_with_an_error_and_nothing_is_lost(
    own_broker, disposable, scripted
):
    record = await disposable.post("slow", "a")
    impatient = disposable.settings.model_copy(update={"broker_timeout": 3})
    transport = KafkaCluster(disposable.topics, impatient).transport()
    with pytest.raises(BrokerError, match="did not"):
        async with disposable.worker(scripted, transport=transport) as worker:
            await eventually(lambda: scripted.started)
            with frozen(own_broker):
                scripted.release("slow")
                await eventually(worker.task.done)
    assert (await disposable.committed()).get(record.partition, 0) <= record.offset
