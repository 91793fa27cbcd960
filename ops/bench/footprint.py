"""The real worker command on Kafka: how soon it is ready, and the most memory that it takes."""

import asyncio
import re
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx

from bench.report import Row
from bench.sets import cases, index_of, ready_checker
from broker import Broker, free_port
from factstream_producers import KafkaSettings, Publisher, read_outputs
from factstream_schemas import Correction, Label, Message, Topics, Verdict

_ANSWERS = 16


async def measure(data: Path) -> list[Row]:
    folder = data / "factcheck-bench"
    index = await index_of(folder)
    async with ready_checker(index):
        pass  # So that the models are downloaded and converted.
    texts = list(dict.fromkeys(case["text"] for case in cases(folder)))[:_ANSWERS]
    with Broker() as broker:
        kafka, port = KafkaSettings(bootstrap_servers=broker.address), free_port()
        async with Publisher(kafka) as publisher:
            for number, text in enumerate(texts):
                await publisher.publish(Message(id=str(number), text=text))
        started = time.perf_counter()
        worker = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "factstream", "worker", f"--index={index}"),
            *(f"--bootstrap-servers={broker.address}", f"--metrics-port={port}"),
            "--log-level=warning",
        )
        try:
            async with asyncio.timeout(1800):
                await _until_ready(port)
                ready = time.perf_counter() - started
                corrections = await _until_done(kafka, len(texts))
            peak = _peak_bytes(worker.pid)
        finally:
            worker.terminate()
            await worker.wait()
    work = f"{len(texts)} long answers at once, {corrections} corrected"
    return [
        Row("A worker is ready", "from its start, models cached", ready, " s", ("≤", 20)),
        Row("Its peak resident memory", work, peak / 1e9, " GB", ("≤", 3)),
    ]


async def _until_ready(port: int) -> None:
    async with httpx.AsyncClient(trust_env=False) as client:
        while True:
            with suppress(httpx.TransportError):
                if (await client.get(f"http://127.0.0.1:{port}/readyz")).is_success:
                    return
            await asyncio.sleep(0.2)


async def _until_done(kafka: KafkaSettings, messages: int) -> int:
    awaited, corrections = messages, 0
    async for result in read_outputs(kafka, Topics().results, follow=True):
        corrections += isinstance(result, Correction)
        awaited -= not (isinstance(result, Verdict) and result.label is Label.REFUTED)
        if not awaited:
            break
    return corrections


def _peak_bytes(process: int) -> int:
    status = Path(f"/proc/{process}/status").read_text()
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])
