"""One face for both brokers, and a checker whose timing and failures a test controls."""

import asyncio
from collections import defaultdict
from contextlib import asynccontextmanager

import orjson
from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import (
    GroupCoordinatorNotAvailableError,
    GroupLoadInProgressError,
    NotCoordinatorForGroupError,
)

from factstream.errors import FactstreamError
from factstream.metrics import Metrics
from factstream.stream.kafka import KafkaTransport
from factstream.stream.memory import MemoryBroker, MemoryTransport
from factstream.stream.settings import WorkerSettings
from factstream.stream.transport import Partition, Record
from factstream.stream.worker import Worker
from factstream_producers import read_outputs
from factstream_schemas import (
    Correction,
    Deletion,
    Label,
    SentenceVerdict,
    Verdict,
    parse_output,
    result_id,
)

HANG_SECONDS = 240  # Ends a test that would hang. No test measures time.


async def eventually(condition):
    async with asyncio.timeout(HANG_SECONDS):
        while True:
            value = condition()
            if value := (await value if asyncio.iscoroutine(value) else value):
                return value
            await asyncio.sleep(0.05)


class ScriptedChecker:
    """Refutes texts with "false" in them, and fails as other words in them say."""

    def __init__(self):
        self.started = []
        self.gates = defaultdict(asyncio.Event)

    def release(self, text):
        self.gates[text].set()

    async def verify(self, message, source):
        self.started.append(message.text)
        if "slow" in message.text:
            await self.gates[message.text].wait()
        if "crash" in message.text:
            raise RuntimeError(f"cannot cope with {message.text}")
        if "refuse" in message.text:
            raise FactstreamError("the text is past the limit")
        label = Label.REFUTED if "false" in message.text else Label.SUPPORTED
        sentence = SentenceVerdict(start=0, end=len(message.text), text=message.text, label=label)
        return Verdict(
            id=result_id(message.id, message.text),
            message_id=message.id,
            source=source,
            text=message.text,
            label=label,
            counts={label: 1},
            sentences=[sentence],
            provenance={"padding": "x" * 2_000_000 if "huge verdict" in message.text else ""},
        )

    async def check(self, message, source):
        return [Deletion(id=result_id(message.id), message_id=message.id, source=source)]

    async def correct(self, message, verdict):
        if "late fix" in message.text:
            await self.gates[message.text].wait()
        if "broken fix" in message.text:
            raise RuntimeError("no fix")
        return Correction(
            id=result_id(verdict.id),
            message_id=message.id,
            source=verdict.source,
            verdict_id=verdict.id,
            status="corrected",
            text=message.text,
            corrected_text="x" * 2_000_000 if "huge fix" in message.text else "true",
            sentences=[],
        )


class Cluster:
    def __init__(self, topics):
        self.topics = topics

    async def post(self, text, id=None, **where):
        return await self.send(orjson.dumps({"id": id, "text": text}), **where)

    async def outputs_once(self, topic, count):
        async def enough():
            outputs = await self.outputs(topic)
            return outputs if len(outputs) >= count else None

        return await eventually(enough)

    async def committed_past(self, *records):
        async def passed():
            offsets = await self.committed()
            return all(offsets.get(record.partition, 0) > record.offset for record in records)

        await eventually(passed)

    @asynccontextmanager
    async def worker(self, checker, *, transport=None, correct=True, **settings):
        metrics = Metrics(self.topics.inputs)
        worker = Worker(
            transport or self.transport(),
            checker,
            WorkerSettings(**{"drain_timeout": 0.1, **settings}),
            self.topics,
            metrics,
            correct=correct,
        )
        worker.metric = lambda name, **labels: metrics.registry.get_sample_value(
            f"factstream_{name}", labels
        )
        worker.task = asyncio.create_task(worker.run())
        try:
            yield worker
        finally:
            worker.stop()
            await asyncio.wait_for(worker.task, HANG_SECONDS)


class MemoryCluster(Cluster):
    def __init__(self, topics):
        super().__init__(topics)
        self.broker = MemoryBroker(partitions=12)

    def transport(self):
        return MemoryTransport(self.broker)

    async def send(self, value, key=b"key", topic=None, headers=()):
        return self.broker.append(topic or self.topics.posts_topic, key, value, headers)

    async def outputs(self, topic):
        return [parse_output(record.value) for record in self.broker.records(topic)]

    async def committed(self):
        return {part: offset for part, offset in self.broker.committed.items() if offset}


class KafkaCluster(Cluster):
    def __init__(self, topics, settings):
        super().__init__(topics)
        self.settings = settings
        self.group = topics.posts_topic

    async def __aenter__(self):
        self.producer = AIOKafkaProducer(**self.settings.client_options(), enable_idempotence=True)
        await self.producer.start()
        return self

    async def __aexit__(self, *_):
        await self.producer.stop()

    def transport(self):
        return KafkaTransport(self.settings, self.group)

    async def send(self, value, key=b"key", topic=None, headers=()):
        topic = topic or self.topics.posts_topic
        sent = await self.producer.send_and_wait(topic, value, key, headers=list(headers))
        return Record(Partition(topic, sent.partition), sent.offset, key, value, 0, headers)

    async def outputs(self, topic):
        return [output async for output in read_outputs(self.settings, [topic], follow=False)]

    async def committed(self):
        admin = AIOKafkaAdminClient(**self.settings.client_options())
        await admin.start()
        try:
            offsets = await admin.list_consumer_group_offsets(self.group)
        except (
            GroupCoordinatorNotAvailableError,
            NotCoordinatorForGroupError,
            GroupLoadInProgressError,
        ):
            return {}  # A new broker makes its offsets topic on first use.
        finally:
            await admin.close()
        return {
            Partition(*part): stored.offset for part, stored in offsets.items() if stored.offset
        }
