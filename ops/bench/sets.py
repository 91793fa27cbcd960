"""The benchmarks' inputs, and what they all do with a checker."""

import asyncio
import json
import math
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

from huggingface_hub import cached_assets_path

from factstream import Checker
from factstream.checker.settings import CheckerSettings
from factstream.evaluate.corpus import index_documents, read_documents
from factstream.runtime.overlap import MAX_IN_FLIGHT
from factstream_schemas import Message, Passage

Item = TypeVar("Item")

WARM_UP = Message(
    text="The Eiffel Tower is in Rome.", evidence=[Passage(text="The Eiffel Tower is in Paris.")]
)


def scaled(size: int) -> int:
    """BENCH_SCALE=4 makes a sample four times as large, for a closer figure."""
    return math.ceil(size * float(os.environ.get("BENCH_SCALE", "1")))


def cases(folder: Path, name: str = "cases") -> list[dict[str, Any]]:
    return [json.loads(line) for line in (folder / f"{name}.jsonl").read_bytes().splitlines()]


async def index_of(folder: Path) -> Path:
    """Index the set's corpus. A later run finds nothing to change."""
    index = cached_assets_path("factstream", "bench", folder.name)
    documents = read_documents(folder / "corpus.jsonl")
    await index_documents(documents, index, CheckerSettings(), lambda _: None)
    return index


@asynccontextmanager
async def ready_checker(index: Path, **settings: Any) -> AsyncIterator[Checker]:
    """Its models are warm, and it has seen none of the benchmark's text."""
    async with Checker(index=index, **settings) as checker:
        await checker.check(WARM_UP)
        yield checker


async def seconds_for(work: Callable[[Item], Awaitable[object]], items: Sequence[Item]) -> float:
    """As many at once as a worker takes."""
    slots = asyncio.Semaphore(MAX_IN_FLIGHT)

    async def one(item: Item) -> None:
        async with slots:
            await work(item)

    started = time.perf_counter()
    await asyncio.gather(*map(one, items))
    return time.perf_counter() - started
