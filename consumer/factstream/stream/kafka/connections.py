"""Gives up on a broker that accepts connections and answers nothing, such as a frozen one.

aiokafka has one timeout for all requests, which must be long enough for a rebalance, and while it
connects to one broker it connects to no other. So when a connection falls silent, the broker is
asked something trivial on a new one. A slow broker answers that, and keeps the long timeout.
aiokafka has no hook for this, so its class for connections is replaced.
"""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from aiokafka import conn
from aiokafka.conn import AIOKafkaConnection, CloseReason
from aiokafka.errors import KafkaError

logger = logging.getLogger(__name__)

_SILENCE_SECONDS = 1.5
_ANSWER_SECONDS = 4
_PROBE_SECONDS = 30
_RETRY_SECONDS = 0.3

# By host and port: the probe that a broker has left unanswered, for as long as it does.
_frozen: dict[tuple[str, int], asyncio.Task[None]] = {}


def detect_frozen_brokers() -> None:
    """From now on, this process's clients treat a frozen broker as one that is down."""
    conn.AIOKafkaConnection = _WatchedConnection


class _WatchedConnection(AIOKafkaConnection):  # type: ignore[misc]
    _watching: asyncio.Task[None] | None = None

    async def connect(self) -> Any:
        if probe := _frozen.get((self.host, self.port)):
            done, _ = await asyncio.wait([probe], timeout=_RETRY_SECONDS)
            if not done:
                raise TimeoutError(f"{self.host}:{self.port} does not answer")
        try:
            async with asyncio.timeout(None) as limit:
                self._give_up: Callable[[], object] = partial(limit.reschedule, 0)
                self._watching = asyncio.create_task(self._watch())
                streams = await super().connect()
        except BaseException:
            self.close()
            raise
        self._give_up = partial(self.close, CloseReason.CONNECTION_BROKEN)
        return streams

    def close(self, reason: CloseReason | None = None, exc: Exception | None = None) -> Any:
        if self._watching:
            self._watching.cancel()
        return super().close(reason, exc)

    async def _watch(self) -> None:
        while True:
            last_reply, was_waiting = self._last_action, self._requests or not self.connected()
            await asyncio.sleep(_SILENCE_SECONDS)
            is_silent = was_waiting and self._last_action == last_reply
            if is_silent and await self._is_frozen():
                self._give_up()
                return

    async def _is_frozen(self) -> bool:
        address = (self.host, self.port)
        if address in _frozen:
            return True
        probe = asyncio.create_task(self._probe())
        # In slices, so that a frozen process does not take its own absence for the broker's.
        for _ in range(_ANSWER_SECONDS):
            await asyncio.wait([probe], timeout=1)
        if not probe.done() and _frozen.setdefault(address, probe) is probe:
            logger.warning("The broker %s:%d does not answer.", *address)
            probe.add_done_callback(lambda _: _frozen.pop(address))
        return not probe.done()

    async def _probe(self) -> None:
        """Return at any sign of life, even a refusal. It does not log in."""
        probe = AIOKafkaConnection(
            self.host,
            self.port,
            client_id=self._client_id,
            request_timeout_ms=_PROBE_SECONDS * 1000,
            ssl_context=self._ssl_context,
            security_protocol=self._security_protocol.removeprefix("SASL_"),
        )
        with suppress(OSError, KafkaError):
            await probe.connect()
            probe.close()
