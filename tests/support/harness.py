"""One face for both brokers, and a checker whose timing and failures a test controls."""

import asyncio
from collections import defaultdict
from contextlib import asynccontextmanager

import orjson
from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    GroupCoordinatorNotAvailableError,
    GroupLoadInProgressError,
    NotCoordinatorForGroupError,
)

from factstream.runtime.errors import DependencyDown
from factstream.runtime.limits import PastLimit
from factstream.stream.kafka.transport import KafkaTransport
from factstream.stream.memory import MemoryBroker, MemoryTransport
from factstream.stream.metrics import Metrics
from factstream.stream.settings import WorkerSettings
from factstream.stream.transport import Partition, Record
from factstream.stream.worker import Worker
from factstream_producers.subscriber import read_records
from factstream_producers.topics import configured
from factstream_schemas import (
    Correction,
    Element,
    Label,
    LatestResults,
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


async def until_ready(worker):
    await eventually(lambda: worker.health.why_not_ready() is None)


class ScriptedChecker:
    """Refutes texts with "false" in them, and fails as other words in them say."""

    def __init__(self):
        self.started = []
        self.gates = defaultdict(asyncio.Event)
        self.down = set()
        self.calls_while_down = 0

    def release(self, text):
        self.gates[text].set()

    async def verify(self, message, source):
        self.started.append(message.text)
        self._require("verdicts")
        if "flaky" in message.text and self.started.count(message.text) == 1:
            raise RuntimeError("only the first time")
        if "slow" in message.text:
            await self.gates[message.text].wait()
        if "crash" in message.text:
            raise RuntimeError(f"cannot cope with {message.text}")
        if "refuse" in message.text:
            raise PastLimit("the text is past the limit")
        label = Label.REFUTED if "false" in message.text else Label.SUPPORTED
        label = Label.NOT_CHECKWORTHY if "hello" in message.text else label
        label = Label.UNCHECKED if "bonjour" in message.text else label
        sentence = SentenceVerdict(start=0, end=len(message.text), text=message.text, label=label)
        if "long working" in message.text:
            sentence.elements = [Element(head="a", tail="b", hypothesis="x" * 2_000_000)]
        return Verdict(
            id=result_id(message.id, message.text),
            message_id=message.id,
            metadata=message.metadata,
            source=source,
            text=message.text,
            label=label,
            counts={label: 1},
            sentences=[sentence],
            provenance={"padding": "x" * 2_000_000 if "huge verdict" in message.text else ""},
        )

    def _require(self, dependency):
        if dependency in self.down:
            self.calls_while_down += 1
            raise DependencyDown(dependency, f"the {dependency} server is down.")

    async def correct(self, message, verdict):
        self._require("corrections")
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

    async def outputs(self, topic):
        return [parse_output(record.value) for record in await self.records(topic)]

    async def latest(self):
        latest = LatestResults()
        for topic in self.topics.results:
            for result in await self.outputs(topic):
                latest.apply(result)
        return latest

    async def outputs_once(self, topic, count):
        async def enough():
            outputs = await self.outputs(topic)
            return outputs if len(outputs) >= count else None

        return await eventually(enough)

    async def committed_past(self, *records, unless=lambda: False):
        async def passed():
            offsets = await self.committed()
            return unless() or all(
                offsets.get(record.partition, 0) > record.offset for record in records
            )

        await eventually(passed)

    @asynccontextmanager
    async def worker(
        self,
        checker,
        *,
        transport=None,
        correct=True,
        metrics=None,
        reviews=None,
        erase_account=None,
        **settings,
    ):
        metrics = metrics or Metrics(self.topics.inputs)
        settings = {"drain_timeout": 0.1, **settings}
        worker = Worker(
            transport or self.transport(**settings),
            checker,
            WorkerSettings(**settings),
            self.topics,
            metrics,
            correct=correct,
            reviews=reviews,
            erase_account=erase_account,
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

    def transport(self, **_):
        return MemoryTransport(self.broker)

    async def send(self, value, key=b"key", topic=None, headers=()):
        return self.broker.append(topic or self.topics.posts_topic, key, value, headers)

    async def records(self, topic):
        return self.broker.records(topic)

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

    def transport(self, **settings):
        return KafkaTransport(self.settings, WorkerSettings(group=self.group, **settings))

    async def send(self, value, key=b"key", topic=None, headers=(), producer=None, **options):
        topic = topic or self.topics.posts_topic
        sent = await (producer or self.producer).send_and_wait(
            topic, value, key, headers=list(headers), **options
        )
        return Record(Partition(topic, sent.partition), sent.offset, key, value, 0, headers)

    async def records(self, topic):
        return [record async for record in read_records(self.settings, [topic], follow=False)]

    @asynccontextmanager
    async def admin(self):
        admin = AIOKafkaAdminClient(**self.settings.client_options())
        await admin.start()
        try:
            yield admin
        finally:
            await admin.close()

    async def configure(self, topic, settings):
        """Return once the broker has taken them up, which is after it answers."""
        kind = ConfigResourceType.TOPIC
        async with self.admin() as admin:
            await admin.alter_configs([ConfigResource(kind, topic, settings)])

            async def is_in_force():
                found = {name: await configured(admin, kind, [topic], name) for name in settings}
                return all(found[name] == {topic: value} for name, value in settings.items())

            await eventually(is_in_force)

    async def committed(self):
        try:
            async with self.admin() as admin:
                offsets = await admin.list_consumer_group_offsets(self.group)
        except (
            GroupCoordinatorNotAvailableError,
            NotCoordinatorForGroupError,
            GroupLoadInProgressError,
        ):
            return {}  # A new broker makes its offsets topic on first use.
        return {
            Partition(*part): stored.offset for part, stored in offsets.items() if stored.offset
        }
