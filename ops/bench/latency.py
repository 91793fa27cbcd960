"""A verdict's latency at half of a worker's capacity, against an idle worker's."""

import asyncio
import random
import time
from pathlib import Path

from bench.in_memory import new_worker, p95
from bench.report import Row
from bench.sets import cases, index_of, scaled

_POSTS, _FALSE_POSTS = scaled(160), scaled(17)  # Nearly all of those are refuted, and corrected.


async def measure(data: Path) -> list[Row]:
    folder = data / "fever-correction"
    index, draw = await index_of(folder), random.Random(0)
    false, true = (
        list(dict.fromkeys(case["text"] for case in cases(folder) if case["label"] == label))
        for label in ("refuted", "supported")
    )
    posts = draw.sample(false, _FALSE_POSTS) + draw.sample(true, _POSTS - _FALSE_POSTS)
    draw.shuffle(posts)

    async with new_worker(index) as backlog:
        started = time.perf_counter()
        for post in posts:
            backlog.send(post)
        await backlog.until_idle()
        capacity = len(posts) / (time.perf_counter() - started)
    async with new_worker(index) as idle:
        for post in posts:
            idle.send(post)
            await idle.until_idle()
    async with new_worker(index) as busy:
        # Random gaps, scaled so that their mean is exactly that of half the capacity.
        gaps = [draw.expovariate(1) for _ in posts]
        due = time.perf_counter()
        for post, gap in zip(posts, gaps, strict=True):
            due += gap * len(posts) / sum(gaps) / (capacity / 2)
            await asyncio.sleep(due - time.perf_counter())
            busy.send(post)
        await busy.until_idle()

    work = (
        f"p95 verdict latency at half of {capacity:.1f} posts/s, "
        f"{busy.corrections / len(posts):.0%} corrected"
    )
    loaded, unloaded = (p95(list(stream.latencies().values())) for stream in (busy, idle))
    figures = f"{loaded:.2f} against {unloaded:.2f} s when idle"
    return [Row(work, figures, loaded / unloaded, target=("≤", 3))]
