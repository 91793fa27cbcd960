"""What is done to Kafka: to one broker at a time, or to the input topics."""

import asyncio
import random
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from aiokafka.admin import AIOKafkaAdminClient, NewPartitions
from aiokafka.protocol.admin import AlterPartitionReassignmentsRequest

from broker import BrokerCluster
from chaos.audit import Inputs, read_inputs, until_drained
from chaos.fleet import frozen
from chaos.workload import Workload
from factstream_producers import KafkaSettings
from factstream_producers.topics import ensure_topics
from factstream_schemas import Topics

BROKER_SESSION_SECONDS = 4
SETTINGS = {
    # Under half of Kafka's defaults, so that more faults fit in a run.
    "broker.session.timeout.ms": BROKER_SESSION_SECONDS * 1000,
    "broker.heartbeat.interval.ms": 500,
    "leader.imbalance.check.interval.seconds": 1,
    "offsets.topic.num.partitions": 1,
}


class KafkaFaults:
    """Each returns once every replica is in sync again."""

    def __init__(
        self, cluster: BrokerCluster, topics: Topics, group: str, workload: Workload, seed: int
    ) -> None:
        self.deleted_inputs: Inputs = {}
        self._cluster = cluster
        self._kafka = KafkaSettings(bootstrap_servers=cluster.address)
        self._topics = topics
        self._group = group
        self._workload = workload
        self._random = random.Random(seed)

    @property
    def kinds(self) -> list[Callable[[], Awaitable[None]]]:
        return [
            self.freeze_the_coordinator,
            self.add_partitions,
            self.kill_a_broker,
            self.recreate_a_topic,
            self.change_the_leaders,
            self.freeze_a_broker,
            self.abort_a_transaction,
            self.change_the_leaders,
            self.freeze_a_broker_briefly,
            self.add_partitions,
        ]

    async def kill_a_broker(self) -> None:
        broker = self._random.choice(self._cluster.brokers)
        broker.stop()
        await asyncio.to_thread(broker.start)
        await self.until_in_sync()

    async def freeze_the_coordinator(self) -> None:
        async with self._admin() as admin:
            node = await admin.find_coordinator(self._group)
        await self._freeze(node - 1, BROKER_SESSION_SECONDS + 8)

    async def freeze_a_broker(self) -> None:
        await self._freeze(self._random.randrange(3), BROKER_SESSION_SECONDS + 8)

    async def freeze_a_broker_briefly(self) -> None:
        await self._freeze(self._random.randrange(3), BROKER_SESSION_SECONDS / 2)

    async def change_the_leaders(self) -> None:
        """Kafka elects the first of a partition's replicas. The coordinator moves too."""
        async with self._admin() as admin:
            orders = {
                (topic["topic"], partition["partition"]): self._random.sample([1, 2, 3], 3)
                for topic in await admin.describe_topics()
                for partition in topic["partitions"]
            }
            moves = [(topic, [(number, order)]) for (topic, number), order in orders.items()]
            await admin._send_request(AlterPartitionReassignmentsRequest(30_000, moves))
            while not all(  # noqa: ASYNC110
                partition["leader"] == orders[topic["topic"], partition["partition"]][0]
                for topic in await admin.describe_topics()
                for partition in topic["partitions"]
                if (topic["topic"], partition["partition"]) in orders
            ):
                await asyncio.sleep(0.3)
        await self.until_in_sync()

    async def add_partitions(self) -> None:
        name = self._random.choice(sorted(self._topics.inputs))
        async with self._admin() as admin:
            (topic,) = await admin.describe_topics([name])
            await admin.create_partitions({name: NewPartitions(len(topic["partitions"]) + 1)})
        await self.until_in_sync()

    async def recreate_a_topic(self) -> None:
        """It is drained first, since nobody could check what is deleted unread."""
        name = self._topics.llm_outputs_topic
        async with self._workload.sending:
            await until_drained(self._kafka, {name}, self._group)
            self.deleted_inputs |= await read_inputs(self._kafka, {name})
            async with self._admin() as admin:
                await admin.delete_topics([name])
                while name in await admin.list_topics():  # noqa: ASYNC110
                    await asyncio.sleep(0.1)
            await asyncio.sleep(self._random.uniform(1, 3))
            await ensure_topics(self._kafka, [name])
            await self.until_in_sync()

    async def abort_a_transaction(self) -> None:
        await self._workload.abort_a_transaction()

    async def until_in_sync(self) -> None:
        async with self._admin() as admin:
            in_a_row = 0
            while in_a_row < 5:  # A broker that was away may answer with old metadata.
                topics = await admin.describe_topics()
                is_whole = all(len(p["isr"]) == 3 for topic in topics for p in topic["partitions"])
                in_a_row = in_a_row + 1 if is_whole else 0
                await asyncio.sleep(0.15)

    async def _freeze(self, number: int, seconds: float) -> None:
        process = self._cluster.brokers[number].process
        assert process is not None
        with frozen(process.send_signal):
            await asyncio.sleep(seconds)
        await self.until_in_sync()

    @asynccontextmanager
    async def _admin(self) -> AsyncIterator[AIOKafkaAdminClient]:
        admin = AIOKafkaAdminClient(**self._kafka.client_options())
        try:
            await admin.start()
            yield admin
        finally:
            await admin.close()
