"""How many messages are checked at once."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from factstream_schemas import Message

# Fewer would leave the models' batches half empty. More is work to redo on a rebalance.
MAX_IN_FLIGHT = 64

_LEAST_LONG_IN_FLIGHT = 16
_LONG_FROM_SENTENCES = 6
_SENTENCE_END = re.compile(r"[.!?…]\s|[。！？]|\S\r?\n")
_CHARACTERS_PER_SENTENCE = 200
_CONTEXT_CHARACTERS_PER_SENTENCE = 2000


class Overlap:
    """Short messages fill batches together. Long ones only delay each other, so fewer may run."""

    def __init__(self, max_in_flight: int) -> None:
        self._any = asyncio.Semaphore(max_in_flight)
        self._long = asyncio.Semaphore(max(_LEAST_LONG_IN_FLIGHT, max_in_flight // 4))

    @asynccontextmanager
    async def turn(self, *, is_long: bool) -> AsyncIterator[None]:
        async with self._long if is_long else nullcontext(), self._any:
            yield


def is_long(message: Message) -> bool:
    return sentences_of_work(message) >= _LONG_FROM_SENTENCES


def sentences_of_work(message: Message) -> int:
    """Estimate generously, without splitting. One huge sentence and a context are work too."""
    sentences = max(
        len(_SENTENCE_END.findall(message.text)), len(message.text) // _CHARACTERS_PER_SENTENCE
    )
    context = sum(len(passage.text) for passage in message.evidence or ())
    return 1 + sentences + context // _CONTEXT_CHARACTERS_PER_SENTENCE
