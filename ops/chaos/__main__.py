"""Runs three workers on a throwaway Kafka under seeded faults, and audits the topics.

A tenth of the messages comes before the faults and a tenth after them. It exits with 1 if the
audit fails, as it must with --commit-early.
"""

import argparse
import asyncio
import logging
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from aiokafka import TopicPartition

from broker import Broker
from chaos.audit import audit, committed_offsets, until_drained
from chaos.faults import Faults
from chaos.fleet import Fleet
from chaos.workload import Workload
from factstream_producers import KafkaSettings
from factstream_producers.topics import ensure_topics
from factstream_schemas import Topics

_GROUP = "chaos"
_TOPICS = Topics()
_DRAIN_SECONDS = 1800
_ALLOWED_GROWTH = 0.1


class Run:
    def __init__(self, broker: Broker, folder: Path, options: argparse.Namespace) -> None:
        self._broker = broker
        self._options = options
        self._kafka = KafkaSettings(bootstrap_servers=broker.address)
        self._session_timeout = 15 if options.real_models else 6
        settings = {
            "bootstrap_servers": broker.address,
            "group": _GROUP,
            "session_timeout": self._session_timeout,
            "drain_timeout": 2,
            "broker_timeout": 180,  # A busy machine may take long to restart Kafka.
        }
        self.fleet = Fleet(folder, settings, median_seconds=0.04, real_models=options.real_models)
        self._workload = Workload(
            self._kafka, _TOPICS, options.seed, real_models=options.real_models
        )
        self._rewinds = 0

    async def passes(self) -> bool:
        options, started = self._options, time.monotonic()
        await ensure_topics(self._kafka, _TOPICS.inputs | _TOPICS.outputs)
        if options.commit_early:
            self.fleet.switch("commit-early", on=True)
        faults = Faults(
            self._broker, self.fleet, self._workload, self._session_timeout, options.seed
        )
        veteran = faults.workers[0]
        watching = asyncio.create_task(self._count_rewinds())
        burst = options.messages * 8 // 10 // options.faults
        calm = options.messages - burst * options.faults

        await self._calm_phase(faults, calm // 2)
        memory = [await veteran.metric("process_resident_memory_bytes")]
        plan = faults.plan(options.faults)
        for number, fault in enumerate(plan, start=1):
            print(f"{number}/{len(plan)} {fault.__name__.replace('_', ' ')}", flush=True)
            await self._workload.send(burst)
            await faults.pause(1)
            await fault()
            await self._until_ready(faults)
            memory.append(await veteran.metric("process_resident_memory_bytes"))
        await self._calm_phase(faults, calm - calm // 2)
        memory.append(await veteran.metric("process_resident_memory_bytes"))
        if not watching.cancel():
            watching.result()  # It failed, so its count of 0 would prove nothing.

        found = await audit(self._kafka, _TOPICS)
        megabytes = [round(size / 1e6) for size in memory if size]
        quarters = [megabytes[(len(megabytes) - 1) * quarter // 4] for quarter in range(5)]
        violations = found.violations | {
            "inputs that the audit did not find": abs(options.messages - found.inputs),
            "commits that moved back": self._rewinds,
            "workers that exited unasked, or not with 0": faults.unclean_exits,
            # The first quarter is for buffers to fill and for models to load.
            "memory that grew by over a tenth": quarters[4] > quarters[1] * (1 + _ALLOWED_GROWTH),
        }
        kinds = Counter(fault.__name__.replace("_", " ") for fault in plan)
        print(f"\n{found.inputs} inputs, {found.keys} keys, {time.monotonic() - started:.0f} s")
        print(f"{len(plan)} faults: {', '.join(f'{n} {kind}' for kind, n in kinds.most_common())}")
        print(f"{found.repeats} repeated outputs; slowest stop {faults.slowest_stop:.1f} s")
        print(f"First worker's memory at each quarter: {', '.join(map(str, quarters))} MB")
        for name, count in violations.items():
            print(f"{count:8d}  {name}")
        return not any(violations.values())

    async def _calm_phase(self, faults: Faults, count: int) -> None:
        await self._drain(faults)
        await asyncio.sleep(self._session_timeout)  # Kafka forgets the last dead worker.
        await self._until_ready(faults)
        await self._workload.send(count, calm=True)
        await self._drain(faults)

    async def _drain(self, faults: Faults) -> None:
        await self._until_ready(faults)
        await asyncio.wait_for(until_drained(self._kafka, _TOPICS, _GROUP), _DRAIN_SECONDS)

    async def _until_ready(self, faults: Faults) -> None:
        async with asyncio.timeout(_DRAIN_SECONDS):
            while not all([await worker.is_ready() for worker in faults.workers]):
                faults.replace_the_dead()
                await asyncio.sleep(0.3)

    async def _count_rewinds(self) -> None:
        seen: dict[TopicPartition, int] = {}
        while True:
            offsets = await committed_offsets(self._kafka, _GROUP)
            self._rewinds += sum(offset < seen.get(part, 0) for part, offset in offsets.items())
            seen |= offsets
            await asyncio.sleep(0.5)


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
    with Broker() as broker:
        run = Run(broker, folder, options)
        with run.fleet:
            passed = asyncio.run(run.passes())
    print("The audit passed." if passed else "The audit FAILED.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
