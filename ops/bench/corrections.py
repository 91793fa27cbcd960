"""Corrections by the default retrievers' vote, against those by one."""

import asyncio
from pathlib import Path

from bench.report import Row
from bench.sets import cases, index_of, ready_checker, seconds_for
from factstream_schemas import Label

_CLAIMS = 50


async def measure(data: Path) -> list[Row]:
    folder = data / "fever-correction"
    index = await index_of(folder)
    claims = [case["text"] for case in cases(folder) if case["label"] == "refuted"][:_CLAIMS]

    async def seconds_per_correction(**settings: object) -> float:
        async with ready_checker(index, **settings) as checker:
            verdicts = await asyncio.gather(*map(checker.verify, claims))
            refuted = [verdict for verdict in verdicts if verdict.label is Label.REFUTED]
            seconds = await seconds_for(lambda one: checker.correct(one.text, one), refuted)
        return seconds / len(refuted)

    vote, one = await seconds_per_correction(), await seconds_per_correction(retrievers=["bm25"])
    figures = f"{vote:.2f} against {one:.2f} s a correction"
    return [
        Row("M2C+ with three retrievers, against BM25 alone", figures, vote / one, "×", ("≤", 1.6))
    ]
