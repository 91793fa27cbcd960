"""Three brokers, of which one stops answering."""

import asyncio

import pytest

from broker import BrokerCluster
from chaos.fleet import frozen
from chaos.kafka_faults import SETTINGS
from factstream.stream.kafka.connections import detect_frozen_brokers
from factstream_producers import KafkaSettings
from factstream_producers.topics import ensure_topics
from harness import KafkaCluster, eventually, until_ready


@pytest.fixture
def brokers(java_tools):
    with BrokerCluster(SETTINGS) as cluster:
        yield cluster


async def test_a_worker_goes_on_while_its_coordinator_is_frozen(brokers, topics, scripted, caplog):
    detect_frozen_brokers()  # For the test's own producer too.
    kafka, names = KafkaSettings(bootstrap_servers=brokers.address), topics.inputs | topics.outputs
    await ensure_topics(kafka, names, create=names)
    async with KafkaCluster(topics, kafka) as cluster, cluster.worker(scripted) as worker:

        async def post_everywhere(text):
            posts = (cluster.post(text, f"{text}{n}", partition=n) for n in range(12))
            return await asyncio.gather(*posts)

        def is_committed(records):
            lanes = worker._ledger.lanes
            commits = [(r, r.partition in lanes and lanes[r.partition].committed) for r in records]
            return worker.task.done() or all(at and at.offset > r.offset for r, at in commits)

        await until_ready(worker)
        await cluster.committed_past(*await post_everywhere("before"))
        async with cluster.admin() as admin:
            coordinator = brokers.brokers[await admin.find_coordinator(cluster.group) - 1]
        # It would give up after --broker-timeout, sooner than aiokafka's own requests do.
        with frozen(coordinator.process.send_signal):
            sent = await post_everywhere("during")
            await eventually(lambda: is_committed(sent))
            assert not worker.task.done()
            await until_ready(worker)
        assert len(list(await cluster.latest())) == 24
    assert f"The broker {coordinator.address} does not answer." in caplog.messages
