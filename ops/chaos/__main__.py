"""Runs three workers on three throwaway brokers under seeded faults, and audits the topics.

Half of the faults hit the workers and half Kafka, side by side. A tenth of the messages comes
before them and a tenth after. It exits with 1 if the audit fails, as it must with --commit-early.
"""

import argparse
import asyncio
import logging
import math
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from itertools import cycle, islice
from pathlib import Path

from broker import BrokerCluster
from chaos.audit import audit, commits_that_moved_back, until_drained
from chaos.fleet import Fleet
from chaos.kafka_faults import SETTINGS, KafkaFaults
from chaos.worker_faults import WorkerFaults
from chaos.workload import Workload
from factstream.stream.kafka.connections import detect_frozen_brokers
from factstream_producers import KafkaSettings
from factstream_producers.topics import ensure_topics
from factstream_schemas import Topics

_GROUP = "chaos"
_TOPICS = Topics()
_STEP_SECONDS = 600
_ALLOWED_GROWTH = 0.1
_WARM_UP_MESSAGES = 50_000


Fault = Callable[[], Awaitable[None]]


class Run:
    def __init__(self, cluster: BrokerCluster, folder: Path, options: argparse.Namespace) -> None:
        self._options = options
        self._kafka = KafkaSettings(bootstrap_servers=cluster.address)
        self._session_timeout = 15 if options.real_models else 6
        settings = {
            "bootstrap_servers": cluster.address,
            "group": _GROUP,
            "session_timeout": self._session_timeout,
            "drain_timeout": 2 if options.real_models else 0.5,
            "max_in_flight": 16 if options.real_models else 64,
        }
        self.fleet = Fleet(folder, settings, median_seconds=0.02, real_models=options.real_models)
        self._workload = Workload(
            self._kafka, _TOPICS, options.seed, real_models=options.real_models
        )
        self._kafka_faults = KafkaFaults(cluster, _TOPICS, _GROUP, self._workload, options.seed)
        self._random = random.Random(options.seed)
        self._burst = options.messages * 8 // 10 // options.faults
        self._done: Counter[str] = Counter()
        self._megabytes: list[int] = []
        self._started = time.monotonic()

    async def passes(self) -> bool:
        options = self._options
        await ensure_topics(self._kafka, _TOPICS.inputs | _TOPICS.outputs)
        if options.commit_early:
            self.fleet.switch("commit-early", on=True)
        self._workers = WorkerFaults(self.fleet, self._session_timeout, options.seed)
        calm = options.messages - self._burst * options.faults

        await self._calm_phase(calm // 2)
        on_workers = self._plan(self._workers.kinds, options.faults - options.faults // 2)
        on_kafka = self._plan(self._kafka_faults.kinds, options.faults // 2)
        async with asyncio.TaskGroup() as both:
            both.create_task(self._inflict(on_workers, then=self._workers.until_ready))
            both.create_task(self._inflict(on_kafka, then=self._kafka_faults.until_in_sync))
        await self._calm_phase(calm - calm // 2)

        found = await audit(self._kafka, _TOPICS, self._kafka_faults.deleted_inputs)
        sizes = self._megabytes
        quarters = [sizes[(len(sizes) - 1) * quarter // 4] for quarter in range(5)]
        # For buffers to fill and models to load. It is bounded, so a longer run is a harder test.
        warm_up = min(0.5, _WARM_UP_MESSAGES / options.messages)
        warm = max(sizes[: math.ceil(len(sizes) * warm_up)])
        violations = found.violations | {
            "inputs that the audit did not find": abs(options.messages - found.inputs),
            "commits that moved back": await commits_that_moved_back(self._kafka),
            "workers that exited unasked, or not with 0": self._workers.unclean_exits,
            "memory that grew by over a tenth": sizes[-1] > warm * (1 + _ALLOWED_GROWTH),
        }
        kinds = ", ".join(f"{count} {kind}" for kind, count in self._done.most_common())
        print(f"\n{found.inputs} inputs, {time.monotonic() - self._started:.0f} s")
        print(f"{found.keys} keys, of which {found.moved_keys} changed their partition or topic")
        print(f"{self._done.total()} faults: {kinds}")
        print(f"{found.repeats} repeated outputs; slowest stop {self._workers.slowest_stop:.1f} s")
        print(f"First worker's memory at each quarter: {', '.join(map(str, quarters))} MB")
        for name, count in violations.items():
            print(f"{count:8d}  {name}")
        return not any(violations.values())

    def _plan(self, kinds: list[Fault], count: int) -> list[Fault]:
        """Every kind comes up before any comes up more often than its share."""
        return self._random.sample(list(islice(cycle(kinds), count)), count)

    async def _inflict(self, plan: list[Fault], then: Fault) -> None:
        for fault in plan:
            name = fault.__name__.replace("_", " ")
            async with asyncio.timeout(_STEP_SECONDS):
                await self._workload.send(self._burst)
                self._done[name] += 1
                progress = f"{self._done.total()}/{self._options.faults}"
                print(f"{time.monotonic() - self._started:5.0f} s  {progress} {name}", flush=True)
                await asyncio.sleep(self._random.uniform(0, 0.4))
                await fault()
                await then()
            await self._note_memory()

    async def _calm_phase(self, count: int) -> None:
        await self._drain()
        await asyncio.sleep(self._session_timeout)  # Kafka forgets the last dead worker.
        await self._drain()
        await self._workload.send(count, calm=True)
        await self._drain()
        await self._note_memory()

    async def _drain(self) -> None:
        async with asyncio.timeout(_STEP_SECONDS):
            await self._workers.until_ready()
            await until_drained(self._kafka, _TOPICS.inputs, _GROUP)

    async def _note_memory(self) -> None:
        if size := await self._workers.workers[0].metric("process_resident_memory_bytes"):
            self._megabytes.append(round(size / 1e6))


def main() -> int:
    parser = argparse.ArgumentParser(prog="make chaos ARGS=", description=__doc__)
    parser.add_argument("--messages", type=int, default=50_000)
    parser.add_argument("--faults", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1, help="of the messages and the faults")
    parser.add_argument("--commit-early", action="store_true", help="break the workers' commits")
    parser.add_argument("--real-models", action="store_true", help="in place of random delays")
    options = parser.parse_args()
    if options.faults < 1 or (options.commit_early and options.real_models):
        parser.error("it needs a fault, and --commit-early does not go with --real-models")
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # It logs every retry.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that Kafka and the workers end too.
    folder = Path(tempfile.mkdtemp(prefix="factstream-chaos-"))
    print(f"The workers' logs are in {folder}.", flush=True)
    detect_frozen_brokers()
    with BrokerCluster(SETTINGS) as cluster:
        run = Run(cluster, folder, options)
        with run.fleet:
            passed = asyncio.run(run.passes())
    print("The audit passed." if passed else "The audit FAILED.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
