"""On three brokers, which also enforce access rules."""

import asyncio
from contextlib import AsyncExitStack, suppress

import pytest
from aiokafka.protocol.admin import CreateAclsRequest

from broker import BrokerCluster
from chaos.fleet import frozen
from chaos.kafka_faults import SETTINGS
from factstream.cli import worker as worker_command
from factstream.stream.kafka.connections import detect_frozen_brokers
from factstream_producers import BrokerError, KafkaSettings
from factstream_producers.topics import ensure_topics
from harness import KafkaCluster, eventually, until_ready

ACCESS_RULES = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found": "true",
}
TOPIC, LITERAL, READ, WRITE, DELETE, ALLOW = 2, 3, 3, 4, 6, 3


@pytest.fixture(scope="module")
def brokers(java_tools):
    detect_frozen_brokers()  # For the test's own producer too.
    with BrokerCluster(SETTINGS | ACCESS_RULES) as cluster:
        yield cluster


@pytest.fixture
async def cluster(brokers, topics):
    kafka, names = KafkaSettings(bootstrap_servers=brokers.address), topics.inputs | topics.outputs
    await ensure_topics(kafka, names, create=names)
    async with KafkaCluster(topics, kafka) as cluster:
        yield cluster


async def allow(cluster, topic, operation):
    """A topic's first rule forbids all else."""
    rule = CreateAclsRequest(TOPIC, topic, LITERAL, "User:ANONYMOUS", "*", operation, ALLOW)
    async with cluster.admin() as admin:
        await admin._send_request(rule)


async def test_a_worker_that_may_only_write_the_results_works_and_says_what_it_lacks(
    cluster, scripted, caplog
):
    topic = cluster.topics.verdicts_topic

    async def is_readable():
        with suppress(BrokerError):
            return await cluster.records(topic)

    async def is_unreadable():
        return not await is_readable()

    await cluster.send(b"not a result", topic=topic)
    await allow(cluster, topic, WRITE)
    await eventually(is_unreadable)
    record = await cluster.post("true", "a")
    async with cluster.worker(scripted) as worker:
        await cluster.committed_past(record, unless=worker.task.done)
    assert "This worker may not read" in caplog.text
    await allow(cluster, topic, READ)
    assert len(await eventually(is_readable)) == 2


@pytest.mark.parametrize("exists", [False, True])
async def test_a_worker_starts_with_no_right_to_create_or_read_the_reviews(cluster, exists, caplog):
    """An empty topic that it may describe would otherwise stall it at the first review."""
    topic = cluster.topics.reviews_topic
    if exists:
        await ensure_topics(cluster.settings, [topic], create=[topic], reviews_topic=topic)
    await allow(cluster, topic, WRITE if exists else DELETE)
    settings = worker_command.Settings(**dict(cluster.settings), **dict(cluster.topics))

    async def has_no_reviews():
        async with AsyncExitStack() as stack:
            return await worker_command._read_reviews(settings, stack) is None

    await eventually(has_no_reviews)  # A rule takes a moment to reach every broker.
    assert "APPLIES NO REVIEWS" in caplog.text


async def test_a_worker_goes_on_while_its_coordinator_is_frozen(brokers, cluster, scripted, caplog):
    async with cluster.worker(scripted) as worker:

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


async def test_a_worker_starts_while_its_first_bootstrap_server_is_down(brokers, cluster, scripted):
    brokers.brokers[0].stop()  # For good, so this test comes last.
    for _ in range(5):  # Each asks a broker at random.
        await ensure_topics(cluster.settings, cluster.topics.inputs)
    await cluster.post("true", "a")
    async with cluster.worker(scripted):
        (verdict,) = await cluster.outputs_once(cluster.topics.verdicts_topic, 1)
    assert verdict.label == "supported"
