"""The real worker and models, over the in-process transport."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import quantiles

import orjson

from bench.sets import ready_checker
from factstream.stream.memory import MemoryBroker, MemoryTransport
from factstream.stream.metrics import Metrics
from factstream.stream.settings import WorkerSettings
from factstream.stream.transport import Record
from factstream.stream.worker import Worker
from factstream_schemas import Topics

_TOPICS = Topics()


class Stream:
    def __init__(self, broker: MemoryBroker) -> None:
        self._broker = broker
        self._sent: list[Record] = []

    def send(self, text: str, prompt: str | None = None) -> int:
        """Return the message's number."""
        number = len(self._sent)
        topic = _TOPICS.llm_outputs_topic if prompt else _TOPICS.posts_topic
        message = orjson.dumps({"id": str(number), "text": text, "prompt": prompt})
        self._sent.append(self._broker.append(topic, b"%d" % number, message))
        return number

    async def latency_of(self, text: str) -> float:
        number = self.send(text)
        await self._broker.until(lambda: number in self.latencies())
        return self.latencies()[number]

    async def until_idle(self) -> None:
        def is_idle() -> bool:
            verdicts = self._broker.records(_TOPICS.verdicts_topic)
            refuted = sum(orjson.loads(v.value or b"")["label"] == "refuted" for v in verdicts)
            return len(verdicts) == len(self._sent) and self.corrections == refuted

        await self._broker.until(is_idle)

    @property
    def corrections(self) -> int:
        return len(self._broker.records(_TOPICS.corrections_topic))

    def latencies(self) -> dict[int, float]:
        """The seconds until each verdict so far, by its message's number."""
        ends = {
            int(orjson.loads(verdict.value or b"")["message_id"]): verdict.timestamp
            for verdict in self._broker.records(_TOPICS.verdicts_topic)
        }
        return {number: end - self._sent[number].timestamp for number, end in ends.items()}


@asynccontextmanager
async def new_worker(index: Path, *, correct: bool = True) -> AsyncIterator[Stream]:
    broker, settings = MemoryBroker(), WorkerSettings(drain_timeout=0)
    async with ready_checker(index, correct=correct) as checker:
        transport = MemoryTransport(broker)
        worker = Worker(transport, checker, settings, _TOPICS, Metrics(), correct=correct)
        running = asyncio.create_task(worker.run())
        await broker.until(lambda: broker.notes)  # Nothing starts before its first commit.
        yield Stream(broker)
        worker.stop()
        await running


def p95(seconds: Sequence[float]) -> float:
    return quantiles(seconds, n=20, method="inclusive")[-1] if len(seconds) > 1 else seconds[0]
