"""Keeps many records on their way to Kafka, and tells in order which of them have arrived."""

import asyncio
from collections.abc import AsyncIterable, Callable
from typing import TypeVar

from factstream_producers.publisher import Publisher, Receipt

_UNCONFIRMED_AT_MOST = 1000
_Mark = TypeVar("_Mark")


async def confirm_in_order(
    publisher: Publisher,
    queued: AsyncIterable[tuple[Receipt | None, _Mark]],
    on_confirmed: Callable[[_Mark], None],
) -> None:
    """Call `on_confirmed` with each mark, once Kafka has its record and all before it.

    A failure is raised at once, even while `queued` has nothing new.
    """
    waiting = asyncio.Queue[tuple[Receipt | None, _Mark]](_UNCONFIRMED_AT_MOST)

    async def confirm() -> None:
        while True:
            batch = [await waiting.get(), *(waiting.get_nowait() for _ in range(waiting.qsize()))]
            await publisher.confirm([receipt for receipt, _ in batch if receipt is not None])
            for _, mark in batch:
                on_confirmed(mark)
                waiting.task_done()

    async def send() -> None:
        try:
            async for item in queued:
                await waiting.put(item)
        except Exception:
            await waiting.join()  # What was sent before the source failed still counts.
            raise
        await waiting.join()

    tasks = [asyncio.create_task(confirm()), asyncio.create_task(send())]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
