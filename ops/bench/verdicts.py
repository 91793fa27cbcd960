"""Verdicts for distinct answers, and for a viral stream of them, against the plain loop."""

import random
import threading
import time
from pathlib import Path

from bench.plain_loop import PlainLoop
from bench.report import Row
from bench.sets import cases, index_of, ready_checker, scaled, seconds_for
from factstream.language.sentences import split_sentences
from factstream_schemas import Message

_ANSWERS, _LOOP_SECONDS = scaled(12), scaled(50)
_COPIES_PER_ANSWER = 4  # So that 80% of the stream are repeats.


async def measure(data: Path) -> list[Row]:
    folder = data / "factcheck-bench"
    index, draw = await index_of(folder), random.Random(0)
    prompts = {case["text"]: case.get("prompt") for case in cases(folder)}
    texts = draw.sample(list(prompts), len(prompts))[:_ANSWERS]
    repeats = draw.choices(texts, k=_COPIES_PER_ANSWER * len(texts))

    async with ready_checker(index, correct=False) as checker:

        async def verify(text: str) -> None:
            await checker.verify(Message(text=text, prompt=prompts[text]))

        total, outside = time.process_time(), _seconds_outside_models()
        distinct = await seconds_for(verify, texts)
        share = 1 - (_seconds_outside_models() - outside) / (time.process_time() - total)
        viral = distinct + await seconds_for(verify, repeats)
    # The loop does the same for every sentence, and remembers nothing, so a sample will do.
    sample = _sentences(texts)
    draw.shuffle(sample)
    plain, sampled = PlainLoop(index).rate(sample, _LOOP_SECONDS)

    def row(work: str, sent: list[str], seconds: float, target: float) -> Row:
        ours = len(_sentences(sent)) / seconds
        figures = f"{ours:.2f} against {plain:.2f} sentences/s, the loop's over {sampled}"
        return Row(work, figures, ours / plain, target=("≥", target))

    stream = texts + repeats
    return [
        row(f"Verdicts for {len(texts)} distinct answers", texts, distinct, 10),
        row(f"A viral stream of {len(stream)}, 80% repeats", stream, viral, 12),
        Row("CPU time that goes to the models", "over the distinct answers", 100 * share, "%"),
    ]


def _sentences(texts: list[str]) -> list[str]:
    return [span.of(text) for text in texts for span in split_sentences(text)]


def _seconds_outside_models() -> float:
    """The CPU time of Python's threads, but for the one that drives the models."""
    return sum(
        time.clock_gettime(time.pthread_getcpuclockid(thread.ident))
        for thread in threading.enumerate()
        if thread.ident and not thread.name.startswith("factstream-models")
    )
