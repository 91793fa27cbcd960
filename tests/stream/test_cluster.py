"""On three brokers, which also enforce access rules."""

import asyncio
from contextlib import AsyncExitStack

import pytest
from aiokafka.protocol.admin import CreateAclsRequest, DescribeAclsRequest
from aiokafka.protocol.metadata import MetadataRequest

from broker import BrokerCluster
from chaos.fleet import frozen
from chaos.kafka_faults import SETTINGS
from factstream.cli import worker as worker_command
from factstream.stream.kafka.connections import detect_frozen_brokers
from factstream_producers import BrokerError, KafkaSettings
from factstream_producers.topics import ensure_topics
from harness import KafkaCluster, eventually, until_ready
from review_rig import decision, moderation_on

ACCESS_RULES = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found": "true",
}
TOPIC, CLUSTER, LITERAL, DENY, ALLOW = 2, 4, 3, 2, 3
ALL, READ, WRITE, CREATE = 2, 3, 4, 5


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


async def on_every_broker(cluster, request, is_done):
    async with cluster.admin() as admin:

        async def all_done():
            replies = [await admin._send_request(request, node) for node in (1, 2, 3)]
            return all(map(is_done, replies))

        await eventually(all_done)


async def add_rule(cluster, kind, name, operation, effect, user="ANONYMOUS"):
    rule = (kind, name, LITERAL, f"User:{user}", "*", operation, effect)
    async with cluster.admin() as admin:
        await admin._send_request(CreateAclsRequest(*rule))
    await on_every_broker(cluster, DescribeAclsRequest(*rule), lambda reply: reply.resources)


async def allow(cluster, topic, operation, user="ANONYMOUS"):
    """A topic's first rule forbids all else, once the cluster gives no right to create it."""
    await add_rule(cluster, CLUSTER, "kafka-cluster", ALL, ALLOW)
    await add_rule(cluster, CLUSTER, "kafka-cluster", CREATE, DENY)
    await add_rule(cluster, TOPIC, topic, operation, ALLOW, user)


async def test_a_worker_that_may_only_write_the_results_works_and_says_what_it_lacks(
    cluster, scripted, caplog
):
    topic = cluster.topics.verdicts_topic
    await cluster.send(b"not a result", topic=topic)
    await allow(cluster, topic, WRITE)
    record = await cluster.post("true", "a")
    async with cluster.worker(scripted) as worker:
        await cluster.committed_past(record, unless=worker.task.done)
    assert "This worker may not read" in caplog.text
    await allow(cluster, topic, READ)
    assert len(await cluster.records(topic)) == 2


def reviews_of_a_worker(cluster, stack, **changes):
    settings = worker_command.Settings(**dict(cluster.settings), **dict(cluster.topics), **changes)
    return worker_command._read_reviews(settings, stack)


@pytest.mark.parametrize(("exists", "right"), [(False, None), (True, None), (True, WRITE)])
async def test_a_worker_that_cannot_know_the_reviews_does_not_start(cluster, exists, right):
    topic = cluster.topics.reviews_topic
    if exists:
        await ensure_topics(cluster.settings, [topic], create=[topic], reviews_topic=topic)
    await allow(cluster, topic, right or READ, "ANONYMOUS" if right else "another")
    async with AsyncExitStack() as stack:
        with pytest.raises(BrokerError, match=rf"'{topic}'.* Read and Write .*--no-apply-reviews"):
            await reviews_of_a_worker(cluster, stack)
        assert await reviews_of_a_worker(cluster, stack, apply_reviews=False) is None


async def test_a_worker_that_may_not_create_the_reviews_topic_reads_it_once_it_exists(
    cluster, scripted, caplog
):
    topic, key = cluster.topics.reviews_topic, f"{cluster.topics.posts_topic}/a"
    await allow(cluster, topic, READ)
    async with AsyncExitStack() as stack:
        reviews = await reviews_of_a_worker(cluster, stack)
        assert f"There are no reviews until '{topic}' is created" in caplog.text
        await stack.enter_async_context(cluster.worker(scripted, reviews=reviews))
        await cluster.committed_past(await cluster.post("false", "a"))

        await allow(cluster, topic, ALL)
        await ensure_topics(cluster.settings, [topic], create=[topic], reviews_topic=topic)
        await on_every_broker(
            cluster, MetadataRequest([topic], False), lambda r: not r.topics[0][0]
        )
        async with moderation_on(cluster) as moderation:
            await moderation.review_message(key, decision("supported"), seen=None)
        await cluster.committed_past(await cluster.post("false", "a"))
    last = (await cluster.outputs(cluster.topics.verdicts_topic))[-1]
    assert (last.source.offset, last.label) == (1, "supported")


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
