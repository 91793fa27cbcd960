"""The real worker command on Kafka: how soon it is ready, and the most memory that it takes."""

import re
import time
from pathlib import Path

from bench.on_kafka import fill, new_topics
from bench.report import Row
from bench.sets import cases, index_of, ready_checker, scaled
from bench.worker_command import results_of, worker_command
from broker import Broker
from factstream_producers import KafkaSettings

_ANSWERS = scaled(16)


async def measure(data: Path) -> list[Row]:
    folder = data / "factcheck-bench"
    index = await index_of(folder)
    async with ready_checker(index):
        pass  # So that the models are downloaded and converted.
    texts = list(dict.fromkeys(case["text"] for case in cases(folder)))[:_ANSWERS]
    with Broker() as broker:
        kafka = KafkaSettings(bootstrap_servers=broker.address)
        topics = await new_topics(kafka, "footprint")
        await fill(kafka, topics, texts)
        started = time.perf_counter()
        async with worker_command(kafka, topics, index) as process:
            ready = time.perf_counter() - started
            corrections = len(await results_of(kafka, topics, len(texts))) - len(texts)
            peak = _peak_bytes(process)
    work = f"{len(texts)} long answers at once, {corrections} corrected"
    return [
        Row("A worker is ready", "from its start, models cached", ready, " s", ("≤", 20)),
        Row("Its peak resident memory", work, peak / 1e9, " GB", ("≤", 3)),
    ]


def _peak_bytes(process: int) -> int:
    status = Path(f"/proc/{process}/status").read_text()
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])
