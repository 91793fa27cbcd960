"""A short post's latency beside twelve answers of ten claims, against the same post alone."""

import asyncio
import random
from itertools import chain
from pathlib import Path

from bench.in_memory import new_worker, p95
from bench.report import Row
from bench.sets import cases, index_of, scaled

_ANSWERS, _CLAIMS = 12, 10
_POSTS_OF_EACH_KIND = scaled(20)
_MEAN_PAUSE_SECONDS = 0.3


async def measure(data: Path) -> list[Row]:
    folder = data / "fever-correction"
    index, draw = await index_of(folder), random.Random(0)
    labels = {case["text"]: case["label"] for case in cases(folder)}
    claims = draw.sample(list(labels), len(labels))
    in_answers, others = claims[: _ANSWERS * _CLAIMS], claims[_ANSWERS * _CLAIMS :]
    true = [claim for claim in others if labels[claim] == "supported"][:_POSTS_OF_EACH_KIND]
    chatter = draw.sample([case["text"] for case in cases(data / "chatter-tweets")], len(true))
    posts = list(chain.from_iterable(zip(true, chatter, strict=True)))

    beside: list[float] = []
    async with new_worker(index) as stream:
        answers = {
            stream.send(" ".join(in_answers[n::_ANSWERS]), "Tell me ten facts.")
            for n in range(_ANSWERS)
        }
        for post in posts:
            await asyncio.sleep(draw.uniform(0, 2 * _MEAN_PAUSE_SECONDS))
            if answers <= stream.latencies().keys() and len(beside) >= 2:
                break
            beside.append(await stream.latency_of(post))
    async with new_worker(index, correct=False) as stream:
        alone = [await stream.latency_of(post) for post in posts[: len(beside)]]

    def figures(kind: slice) -> tuple[str, float]:
        crowded, idle = p95(beside[kind]), p95(alone[kind])
        return f"{crowded:.2f} against {idle:.2f} s alone; {len(alone[kind])} posts", crowded / idle

    work = f"p95 for a post of one claim, beside {_ANSWERS} answers of {_CLAIMS}"
    return [
        Row(work, *figures(slice(0, None, 2)), target=("≤", 10)),
        Row("The same for ordinary posts", *figures(slice(1, None, 2))),
    ]
