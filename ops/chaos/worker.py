"""`factstream worker`, with a checker that takes random times and fails as its input says.

Files in CHAOS_FOLDER switch faults on: `outage`, `hold` and `commit-early`.
"""

import asyncio
import os
import random
import signal
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from unittest.mock import patch

from factstream.cli.main import main
from factstream.records import result_for
from factstream.runtime.errors import DependencyDown
from factstream.runtime.watchdog import watched
from factstream.stream.watermark import Watermark
from factstream_schemas import Correction, Label, Message, SentenceVerdict, Source, Verdict

_FOLDER = Path(os.environ["CHAOS_FOLDER"])
_MEDIAN_SECONDS = float(os.environ.get("CHAOS_MEDIAN_SECONDS", "0.01"))


class RandomChecker:
    async def verify(self, message: Message, source: Source) -> Verdict:
        text = message.text
        await _work(held="held" in text)
        if "crash" in text:
            raise RuntimeError("the message told it to")
        if "lethal" in text:
            os.kill(os.getpid(), signal.SIGKILL)
        if "stuck" in text:
            with watched():
                await asyncio.to_thread(threading.Event().wait)
        label = Label.REFUTED if "false" in text else Label.SUPPORTED
        sentence = SentenceVerdict(start=0, end=len(text), text=text, label=label)
        fields = {"text": text, "label": label, "counts": {label: 1}, "sentences": [sentence]}
        return result_for(Verdict, message, source, [label], provenance={}, **fields)

    async def correct(self, message: Message, verdict: Verdict) -> Correction:
        await _work(held=False)
        return result_for(
            Correction,
            message,
            verdict.source,
            [verdict.id],
            verdict_id=verdict.id,
            status="corrected",
            text=message.text,
            corrected_text=message.text.replace("false", "true"),
            sentences=[],
        )


async def _work(*, held: bool) -> None:
    # One in a hundred takes 30 times the median, so jobs finish far out of order.
    await asyncio.sleep(_MEDIAN_SECONDS * min(200, random.lognormvariate(0, 1.5)))
    while held and _is_on("hold"):  # noqa: ASYNC110
        await asyncio.sleep(0.1)
    if _is_on("outage"):
        raise DependencyDown("llm", "the LLM server is switched off.")


def _is_on(fault: str) -> bool:
    return (_FOLDER / fault).exists()


@asynccontextmanager
async def _random_checker(*_: object, **__: object) -> AsyncIterator[RandomChecker]:
    yield RandomChecker()


def _past_everything_fetched(watermark: Watermark) -> int | None:
    """The usual mistake: to commit what was fetched, finished or not."""
    return watermark._after_last


if __name__ == "__main__":
    if _is_on("commit-early"):
        patch.object(Watermark, "committable", property(_past_everything_fetched)).start()
    with patch("factstream.cli.worker.loaded_checker", _random_checker):
        sys.exit(main())
