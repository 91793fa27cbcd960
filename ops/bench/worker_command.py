"""The real `factstream worker`, in a process of its own."""

import asyncio
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path

import httpx

from broker import free_port
from factstream.cli.settings import flag_name
from factstream_producers import KafkaSettings, read_outputs
from factstream_schemas import Correction, Label, Topics, Verdict

_HANG_SECONDS = 1800


@asynccontextmanager
async def worker_command(
    kafka: KafkaSettings, topics: Topics, index: Path, environment: Mapping[str, str] | None = None
) -> AsyncIterator[int]:
    """Yield its process id once it is ready. If it exits, the block fails."""
    port = free_port()
    # The last release has no reviews.
    settings = topics.model_dump(exclude={"reviews_topic"}) | {
        "bootstrap_servers": kafka.bootstrap_servers,
        "group": topics.posts_topic,
        "index": index,
        "metrics_port": port,
        "log_level": "warning",
    }
    flags = (f"{flag_name(name)}={value}" for name, value in settings.items())
    worker = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "factstream", "worker", *flags, env=environment
    )

    async def watch() -> None:
        raise RuntimeError(f"the worker exited with {await worker.wait()}")

    try:
        async with asyncio.timeout(_HANG_SECONDS), asyncio.TaskGroup() as tasks:
            watching = tasks.create_task(watch())
            await _until_ready(port)
            yield worker.pid
            watching.cancel()
    finally:
        with suppress(ProcessLookupError):
            worker.kill()
        await worker.wait()


async def results_of(
    kafka: KafkaSettings, topics: Topics, messages: int
) -> list[Verdict | Correction]:
    """Wait until this many messages have their verdicts and corrections."""
    results: list[Verdict | Correction] = []
    async with aclosing(read_outputs(kafka, topics.results, follow=True)) as outputs:
        async for result in outputs:
            assert isinstance(result, Verdict | Correction)
            results.append(result)
            messages -= not (isinstance(result, Verdict) and result.label is Label.REFUTED)
            if not messages:
                break
    return results


async def _until_ready(port: int) -> None:
    async with httpx.AsyncClient(trust_env=False) as client:
        while True:
            with suppress(httpx.TransportError):
                if (await client.get(f"http://127.0.0.1:{port}/readyz")).is_success:
                    return
            await asyncio.sleep(0.2)
