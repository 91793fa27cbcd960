"""The threads that models run on.

One batch keeps two cores busy only by half, since its steps are small. So a backlog runs as two
batches side by side, each on half of the cores, and a batch that is alone gets them all.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Output = TypeVar("Output")

_NAME = "factstream-models"


class Lanes:
    def __init__(self, *, may_split: bool) -> None:
        cores = torch.get_num_threads()
        self._whole = ThreadPoolExecutor(1, _NAME)
        self._halves = [_thread_with(cores // 2) for _ in range(2 * (may_split and cores > 1))]
        self.count = len(self._halves) or 1

    async def run(self, work: Callable[[], Output], half: int | None) -> Output:
        """Run it on that half of the cores, or else on all."""
        thread = self._whole if half is None else self._halves[half]
        return await asyncio.get_running_loop().run_in_executor(thread, work)

    def close(self) -> None:
        for thread in (self._whole, *self._halves):
            thread.shutdown()


def _thread_with(cores: int) -> ThreadPoolExecutor:
    """torch keeps a count for each thread, and starts a new thread from the last that was set."""
    thread, default = ThreadPoolExecutor(1, _NAME), torch.get_num_threads()
    thread.submit(torch.get_num_threads).result()  # Or its first product would reset the count.
    thread.submit(torch.set_num_threads, cores).result()
    torch.set_num_threads(default)
    return thread
