"""The contract that both transports keep."""

import pytest

from factstream.stream.transport import Checkpoint
from factstream_producers import BrokerError, RecordTooLarge
from harness import eventually


class Member:
    def __init__(self, transport):
        self.transport = transport
        self.owned = []
        self.done = {}

    def assigned(self, partitions):
        self.owned = list(partitions)

    async def revoked(self):
        self.owned = []
        if self.done:
            await self.transport.commit(self.done)
            self.done = {}


async def take(transport, count):
    records = []

    async def enough():
        while polled := await transport.poll(0.05):
            records.extend(polled)
        return len(records) >= count

    await eventually(enough)
    return records


async def test_delivers_records_whole_and_in_order_then_resumes_at_the_commit(cluster):
    headers = (("trace", b"\xff"), ("empty", None))
    sent = [await cluster.send(value, headers=headers) for value in (b"a", None, b"c")]
    partition = sent[0].partition

    first = cluster.transport()
    async with first.joined(cluster.topics.inputs, Member(first)):
        records = await take(first, 3)
        assert [(r.partition, r.offset, r.key, r.value, r.headers) for r in records] == [
            (partition, r.offset, b"key", r.value, headers) for r in sent
        ]
        assert await first.extents([partition]) == {partition: (0, 3, 3)}
        assert await first.checkpoints([partition]) == {}
        await first.commit({partition: Checkpoint(2, "a note")})

    second = cluster.transport()
    async with second.joined(cluster.topics.inputs, Member(second)):
        assert [record.value for record in await take(second, 1)] == [b"c"]
        assert await second.checkpoints([partition]) == {partition: (2, "a note")}


async def test_a_paused_partition_is_silent_and_loses_nothing(cluster):
    transport = cluster.transport()
    async with transport.joined(cluster.topics.inputs, Member(transport)):
        partition = (await cluster.send(b"first")).partition
        await take(transport, 1)
        transport.pause_only([partition])
        await cluster.send(b"held")
        await cluster.send(b"other", topic=cluster.topics.llm_outputs_topic)
        assert [record.value for record in await take(transport, 1)] == [b"other"]
        assert await transport.extents([partition]) == {partition: (0, 2, 1)}
        transport.pause_only([])
        assert [record.value for record in await take(transport, 1)] == [b"held"]


async def test_a_commit_made_while_revoking_counts_and_members_then_share_the_partitions(cluster):
    first, second = Member(cluster.transport()), Member(cluster.transport())
    async with first.transport.joined(cluster.topics.inputs, first):
        record = await cluster.send(b"a")
        await take(first.transport, 1)
        first.done = {record.partition: Checkpoint(1)}
        async with second.transport.joined(cluster.topics.inputs, second):
            await eventually(lambda: len(first.owned) == len(second.owned) == 12)
            assert not set(first.owned) & set(second.owned)
            assert await cluster.committed() == {record.partition: 1}
            with pytest.raises(BrokerError):
                await first.transport.commit({second.owned[0]: Checkpoint(5)})


async def test_a_record_too_large_is_refused_and_the_next_one_goes_through(cluster):
    transport, topic = cluster.transport(), cluster.topics.posts_topic
    async with transport.joined([topic], Member(transport)):
        with pytest.raises(RecordTooLarge, match="max-record-bytes"):
            await transport.publish(topic, "k", b"x" * 1_000_001)
        await transport.publish(topic, "k", b"small", (("name", b"value"),))
        (record,) = await take(transport, 1)
        assert (record.key, record.value, record.headers) == (b"k", b"small", (("name", b"value"),))
