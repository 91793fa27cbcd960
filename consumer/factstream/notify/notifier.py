"""Runs the notifier's parts: reading results, queueing events and sending them."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

from factstream.monitor.feed import Feed
from factstream.monitor.grouping import keep_grouping
from factstream.monitor.lifetime import Part, run_together
from factstream.notify.metrics import NotifyMetrics
from factstream.notify.outbox import Outbox
from factstream.notify.sender import Sender
from factstream.notify.store import NotifyStore
from factstream.notify.webhook import Webhook
from factstream.stream.health import Health

_ALERT_SECONDS = 5
_QUEUE_SECONDS = 0.2
_STALL_SECONDS = 180
_Answer = TypeVar("_Answer")


class Notifier(Feed):
    store: NotifyStore

    def __init__(self, store: NotifyStore, webhook: Webhook) -> None:
        super().__init__(store)
        self.metrics = NotifyMetrics()
        self.health = Health(_STALL_SECONDS)
        self.health.obstacle = self._obstacle
        self._sender = Sender(webhook, self._in_outbox, self.metrics)
        self.metrics.ready.set_function(lambda: not self.health.why_not_ready())
        self.metrics.lag.set_function(lambda: self.lag or 0)

    async def run(self, read: Callable[[Feed], Part]) -> None:
        parts = [self._keep_queueing(), self._sender.run(lambda: self.store.is_caught_up)]
        if "claim.spreading" in self.store.outbox.types:
            parts += [keep_grouping(self), self._keep_alerting()]
        await run_together(super().run(read), *parts)

    def reached(self, lag: int) -> None:
        super().reached(lag)
        self.store.is_caught_up |= lag == 0

    async def clear(self, because: str | None) -> None:
        await super().clear(because)
        self.metrics.rebuilds.inc(bool(because))

    async def _keep_queueing(self) -> None:
        store = self.store
        while True:
            self.health.beat()
            is_behind = await self.in_store(lambda _: store.is_caught_up and store.queue_cases())
            backlog = await self._in_outbox(Outbox.backlog)
            self.metrics.waiting.set(backlog.waiting)
            self.metrics.refused.set(backlog.refused)
            self.metrics.oldest.set(time.time() - backlog.oldest if backlog.oldest else 0)
            await asyncio.sleep(0 if is_behind else _QUEUE_SECONDS)

    async def _keep_alerting(self) -> None:
        while True:
            seconds = await self.in_store(lambda _: self._look_for_alerts())
            # Sending waits for the store meanwhile, so a large one is ranked less often.
            await asyncio.sleep(max(_ALERT_SECONDS, 10 * seconds))

    def _look_for_alerts(self) -> float:
        started = time.monotonic()
        if self.store.is_caught_up:
            self.store.queue_alerts()
        return time.monotonic() - started

    async def _in_outbox(self, call: Callable[[Outbox], _Answer]) -> _Answer:
        return await self.in_store(lambda _: self.store.in_outbox(call))

    def _obstacle(self) -> str | None:
        if self._problem:
            return f"no results are arriving: {self._problem[0]}"
        return self._sender.problem if self.store.is_caught_up else "reading the results"
