"""What is done to the workers and the broker."""

import asyncio
import random
import signal
import time
from collections.abc import Awaitable, Callable

from broker import Broker
from chaos.fleet import Fleet, WorkerProcess
from chaos.workload import Workload

WORKERS = 3


class Faults:
    """The first worker is frozen like any other but never ended, so that a leak would show."""

    def __init__(
        self, broker: Broker, fleet: Fleet, workload: Workload, session_timeout: float, seed: int
    ) -> None:
        self.workers = [fleet.start() for _ in range(WORKERS)]
        self.unclean_exits = 0
        self.slowest_stop = 0.0
        self._broker = broker
        self._fleet = fleet
        self._workload = workload
        self._session_timeout = session_timeout
        self._random = random.Random(seed)

    def plan(self, count: int) -> list[Callable[[], Awaitable[None]]]:
        """Every kind comes up before any comes up more often than its share."""
        kinds = [
            self.kill,
            self.freeze_past_the_session,
            self.stop_and_restart,
            self.restart_the_broker,
            self.join_and_leave,
            self.abort_a_transaction,
            self.outage,
            self.freeze_the_broker,
            self.kill,
            self.freeze_briefly,
            self.kill,
            self.freeze_past_the_session,
        ]
        chosen = [kinds[number % len(kinds)] for number in range(count)]
        return self._random.sample(chosen, count)

    async def pause(self, longest: float) -> None:
        await asyncio.sleep(self._random.uniform(0, longest))

    def replace_the_dead(self) -> None:
        for number, worker in enumerate(self.workers):
            if worker.status is not None:
                self.unclean_exits += 1
                self.workers[number] = self._fleet.start()

    async def kill(self) -> None:
        number = self._random.randrange(1, WORKERS)
        self.workers[number].kill()
        self.workers[number] = self._fleet.start()

    async def stop_and_restart(self) -> None:
        number = self._random.randrange(1, WORKERS)
        await self._stop(self.workers[number])
        self.workers[number] = self._fleet.start()

    async def join_and_leave(self) -> None:
        extra = self._fleet.start()
        while extra.status is None and not await extra.is_ready():  # noqa: ASYNC110
            await asyncio.sleep(0.2)
        await self.pause(1)
        await self._stop(extra)

    async def freeze_past_the_session(self) -> None:
        await self._freeze(self._random.choice(self.workers).send, self._session_timeout + 4)

    async def freeze_briefly(self) -> None:
        await self._freeze(self._random.choice(self.workers).send, self._session_timeout / 2)

    async def freeze_the_broker(self) -> None:
        assert self._broker.process is not None
        await self._freeze(self._broker.process.send_signal, self._random.uniform(2, 10))

    async def restart_the_broker(self) -> None:
        self._broker.stop()
        await self.pause(3)
        await asyncio.to_thread(self._broker.start)

    async def outage(self) -> None:
        self._fleet.switch("outage", on=True)
        await asyncio.sleep(self._random.uniform(2, 6))
        self._fleet.switch("outage", on=False)

    async def abort_a_transaction(self) -> None:
        await self._workload.abort_a_transaction()

    async def _stop(self, worker: WorkerProcess) -> None:
        # Python itself must have started before it can handle a signal.
        while worker.status is None and await worker.get("/healthz") is None:  # noqa: ASYNC110
            await asyncio.sleep(0.2)
        started = time.monotonic()
        worker.send(signal.SIGTERM)
        self.unclean_exits += await worker.exited() != 0
        self.slowest_stop = max(self.slowest_stop, time.monotonic() - started)

    async def _freeze(self, send: Callable[[signal.Signals], None], seconds: float) -> None:
        send(signal.SIGSTOP)
        try:
            await asyncio.sleep(seconds)
        finally:
            send(signal.SIGCONT)
