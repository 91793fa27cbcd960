"""Verdicts for distinct answers, and for a viral stream of them, against the plain loop."""

import random
import threading
import time
from pathlib import Path

from bench.plain_loop import PlainLoop
from bench.report import Row
from bench.sets import cases, index_of, ready_checker, seconds_for
from factstream.language.sentences import split_sentences
from factstream_schemas import Message

_COPIES_PER_ANSWER = 4  # So that 80% of the stream are repeats.


async def measure(data: Path) -> list[Row]:
    folder = data / "factcheck-bench"
    index = await index_of(folder)
    prompts = {case["text"]: case.get("prompt") for case in cases(folder)}
    texts, draw = list(prompts), random.Random(0)
    stream = texts + draw.choices(texts, k=_COPIES_PER_ANSWER * len(texts))
    draw.shuffle(stream)

    async def ours(sent: list[str]) -> tuple[float, float]:
        posts = [Message(id=str(n), text=text, prompt=prompts[text]) for n, text in enumerate(sent)]
        async with ready_checker(index, correct=False) as checker:
            total, outside = time.process_time(), _seconds_outside_models()
            seconds = await seconds_for(checker.verify, posts)
            share = 1 - (_seconds_outside_models() - outside) / (time.process_time() - total)
        return seconds, share

    (distinct, share), (viral, _) = await ours(texts), await ours(stream)
    # The loop remembers nothing, so a repeat costs it what the first copy did.
    loop = dict(zip(texts, PlainLoop(index).seconds_for_each(texts), strict=True))

    def row(work: str, sent: list[str], seconds: float, target: float) -> Row:
        sentences = sum(len(split_sentences(text)) for text in sent)
        plain = sum(loop[text] for text in sent)
        figures = f"{sentences / seconds:.2f} against {sentences / plain:.2f} sentences/s"
        return Row(work, figures, plain / seconds, target=("≥", target))

    return [
        row(f"Verdicts for {len(texts)} distinct answers", texts, distinct, 3),
        row(f"A viral stream of {len(stream)}, 80% repeats", stream, viral, 12),
        Row("CPU time that goes to the models", "over the distinct answers", 100 * share, "%"),
    ]


def _seconds_outside_models() -> float:
    """The CPU time of Python's threads, but for the one that drives the models."""
    return sum(
        time.clock_gettime(time.pthread_getcpuclockid(thread.ident))
        for thread in threading.enumerate()
        if thread.ident and not thread.name.startswith("factstream-models")
    )
