"""The contract that both transports keep."""

import asyncio

import pytest

from factstream.stream.transport import Partition
from factstream_producers import BrokerError, RecordTooLarge
from harness import eventually


async def nothing():
    pass


async def take(transport, count):
    records = []

    async def enough():
        records.extend(await transport.poll(0.05))
        return len(records) >= count

    await eventually(enough)
    return records


async def test_delivers_records_whole_and_in_order_then_resumes_at_the_commit(cluster):
    headers = (("trace", b"\xff"), ("empty", None))
    sent = [await cluster.send(value, headers=headers) for value in (b"a", None, b"c")]
    partition = sent[0].partition

    first = cluster.transport()
    async with first.joined(cluster.topics.inputs, nothing):
        records = await take(first, 3)
        assert [(r.partition, r.offset, r.key, r.value, r.headers) for r in records] == [
            (partition, r.offset, b"key", r.value, headers) for r in sent
        ]
        assert (await first.lag())[partition] == 3
        await first.commit({partition: 2})
        assert (await first.lag())[partition] == 1

    second = cluster.transport()
    async with second.joined(cluster.topics.inputs, nothing):
        assert [record.value for record in await take(second, 1)] == [b"c"]


async def test_a_paused_partition_is_silent_and_loses_nothing(cluster):
    transport = cluster.transport()
    async with transport.joined(cluster.topics.inputs, nothing):
        partition = (await cluster.send(b"first")).partition
        await take(transport, 1)
        transport.pause_only([partition])
        await cluster.send(b"held")
        await cluster.send(b"other", topic=cluster.topics.llm_outputs_topic)
        assert [record.value for record in await take(transport, 1)] == [b"other"]
        assert (await transport.lag())[partition] == 2
        transport.pause_only([])
        assert [record.value for record in await take(transport, 1)] == [b"held"]


async def test_a_commit_made_while_revoking_counts_and_members_then_share_the_partitions(cluster):
    first, second = cluster.transport(), cluster.transport()
    done = {}

    async def commit_what_is_done():
        if done:
            await first.commit({(partition := next(iter(done))): done.pop(partition)})

    async with first.joined(cluster.topics.inputs, commit_what_is_done):
        record = await cluster.send(b"a")
        await take(first, 1)
        done[record.partition] = 1
        async with second.joined(cluster.topics.inputs, nothing):

            async def both_assigned():
                shares = await asyncio.gather(first.lag(), second.lag())
                return shares if [len(share) for share in shares] == [12, 12] else None

            mine, theirs = await eventually(both_assigned)
            assert not mine.keys() & theirs.keys()
            assert await cluster.committed() == {record.partition: 1}
            with pytest.raises(BrokerError):
                await first.commit({Partition(*next(iter(theirs))): 5})


async def test_a_record_too_large_is_refused_and_the_next_one_goes_through(cluster):
    transport, topic = cluster.transport(), cluster.topics.posts_topic
    async with transport.joined([topic], nothing):
        with pytest.raises(RecordTooLarge, match="max-record-bytes"):
            await transport.publish(topic, "k", b"x" * 1_000_001)
        await transport.publish(topic, "k", b"small")
        assert [(r.key, r.value) for r in await take(transport, 1)] == [(b"k", b"small")]
