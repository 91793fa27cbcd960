"""Sends the outbox's events one at a time, and decides when a failed one is tried again.

No event is given up. A failed one goes to the back of the queue, so it holds up only its own case.
"""

import asyncio
import logging
import math
import random
import time
from collections.abc import Awaitable, Callable
from typing import Any

from factstream.notify.metrics import NotifyMetrics
from factstream.notify.outbox import REFUSED_AFTER, Outbox, Waiting
from factstream.notify.webhook import NotAccepted, Webhook
from factstream_schemas.events import CaseEvent, Event

logger = logging.getLogger(__name__)

FIRST_DELAY = 1.0
_LONGEST_DELAY, _REFUSED_DELAY, _LONGEST_PAUSE, _LONGEST_RETRY_AFTER = 60, 600, 30, 3600
_IDLE_SECONDS = 0.1
_SLACK_SECONDS = 1.0
_ABOUT_THE_PAYLOAD = {400, 413, 422}
_BUSY, _BUSY_SECONDS = {429, 503}, 3600


class Sender:
    def __init__(
        self,
        webhook: Webhook,
        in_outbox: Callable[[Callable[[Outbox], Any]], Awaitable[Any]],
        metrics: NotifyMetrics,
    ) -> None:
        self.problem: str | None = None
        """Why the receiver seems to be down, if it does."""
        self._webhook = webhook
        self._in_outbox = in_outbox
        self._metrics = metrics
        self._accepted_at = -math.inf
        self._failures_in_a_row = 0

    async def run(self, may_send: Callable[[], bool]) -> None:
        await self._in_outbox(Outbox.retry_now)
        while True:
            waiting = await self._in_outbox(self._next) if may_send() else None
            await asyncio.sleep(await self._attempt(waiting) if waiting else _IDLE_SECONDS)

    def _next(self, outbox: Outbox) -> Waiting | None:
        for old in outbox.superseded():
            outbox.remove(old)
            self._metrics.superseded.inc()
            logger.warning("A newer event takes the place of the refused %s.", _named(old.event))
        return outbox.due(time.time())

    async def _attempt(self, waiting: Waiting) -> float:
        """Return how long to pause before the next."""
        least_pause = _SLACK_SECONDS if self._webhook.format == "slack" else 0
        try:
            await self._webhook.send(waiting.event)
        except NotAccepted as error:
            self._metrics.attempts.labels(waiting.event.type, "failed").inc()
            asked_for = min(error.retry_after, _LONGEST_RETRY_AFTER)
            return max(least_pause, asked_for, await self._failed(waiting, error))
        await self._in_outbox(lambda outbox: outbox.remove(waiting))
        self._metrics.attempts.labels(waiting.event.type, "accepted").inc()
        logger.debug("Sent %s.", _named(waiting.event))
        if self.problem:
            logger.info("The receiver accepts events again.")
        self.problem, self._failures_in_a_row, self._accepted_at = None, 0, time.time()
        return least_pause

    async def _failed(self, waiting: Waiting, error: NotAccepted) -> float:
        now = time.time()
        first_failed_at = waiting.first_failed_at or now
        # A receiver can crash on one payload, or a firewall forbid it. Then it takes the others.
        excused = _BUSY_SECONDS if error.status in _BUSY else 0
        is_passed_over = not self.problem and self._accepted_at > first_failed_at + excused
        is_refusal = is_passed_over or error.status in _ABOUT_THE_PAYLOAD
        failed = waiting._replace(
            first_failed_at=first_failed_at,
            failures=waiting.failures + 1,
            refusals=waiting.refusals + is_refusal,
            cause=str(error),
        )
        longest = _REFUSED_DELAY if failed.refusals >= REFUSED_AFTER else _LONGEST_DELAY
        due_at = now + _delay(failed.failures, longest)
        await self._in_outbox(lambda outbox: outbox.postpone(failed, due_at))
        if is_refusal and failed.refusals in (1, REFUSED_AFTER):
            level = logging.WARNING if failed.refusals == 1 else logging.ERROR
            words = "Cannot send %s, at attempt %d: %s. It is kept, and tried again."
            logger.log(level, words, _named(failed.event), failed.failures, error)
        if is_refusal or failed.refusals >= REFUSED_AFTER:
            return 0
        if self.problem != str(error):
            logger.warning("Events wait, and are tried again: %s.", error)
        self.problem, self._failures_in_a_row = str(error), self._failures_in_a_row + 1
        return _delay(self._failures_in_a_row, _LONGEST_PAUSE)


def _delay(failures: int, longest: float) -> float:
    return min(FIRST_DELAY * 2.0 ** min(failures - 1, 20), longest) * random.uniform(0.8, 1)


def _named(event: Event) -> str:
    about = f" of {event.data.key!r}" if isinstance(event, CaseEvent) else ""
    return f"{event.type} {event.id}{about}"
