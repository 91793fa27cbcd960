"""Ends the worker's process on time, whatever its loop, its threads or its clients do."""

import asyncio
import logging
import os
import signal
import threading
from collections.abc import Callable

from factstream.runtime.errors import FactstreamError
from factstream.stream.health import Health
from factstream.stream.worker import Worker
from factstream_producers import BrokerError

logger = logging.getLogger(__name__)

# For cancelling, the last commit and closing. With the default drain it is within Kubernetes' 30 s.
_GRACE_SECONDS = 13
_WHILE_LOADING_SECONDS = 3
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_TICK_SECONDS = 0.2
_STALL_TICKS = 10
_FAILED = 2


class Shutdown:
    """Exiting at any moment loses nothing, since only acknowledged work is ever committed."""

    def __init__(self, health: Health, drain_timeout: float) -> None:
        self.worker: Worker | None = None
        self._health = health
        self._seconds = drain_timeout + _GRACE_SECONDS
        self._signalled = False
        self._dismissed = threading.Event()

    def enforce(self, stop: Callable[[], object]) -> None:
        """Handle the signals from now on. `stop` is for one that comes before there is a worker."""
        loop = asyncio.get_running_loop()

        def stop_in_loop() -> None:
            logger.info("Stopping. A second signal stops at once.")
            (self.worker.stop if self.worker else stop)()

        # Unlike the loop's own signal handlers, this one also runs while the loop is stuck.
        def on_signal(*_: object) -> None:
            self._signalled = True
            for number in _STOP_SIGNALS:
                signal.signal(number, signal.SIG_DFL)
            if not loop.is_closed():
                loop.call_soon_threadsafe(stop_in_loop)

        for number in _STOP_SIGNALS:
            loop.add_signal_handler(
                number, lambda: None
            )  # Wakes the loop, whichever thread is hit.
            signal.signal(number, on_signal)
        threading.Thread(target=self._watch, name="factstream-shutdown", daemon=True).start()

    def dismiss(self) -> None:
        """The work has ended. After a signal or a failure, the limit holds for the exit too."""
        if not self._is_stopping():
            self._dismissed.set()

    def _is_stopping(self) -> bool:
        return self._signalled or bool(self.worker and self.worker.stopping.is_set())

    def _watch(self) -> None:
        stalled_ticks = 0
        while not self._is_stopping():
            if self._dismissed.wait(_TICK_SECONDS):
                return
            # Right after a freeze of the whole process, the loop only looks stuck.
            stall = self._health.stall(patience=2)
            stalled_ticks = stalled_ticks + 1 if stall else 0
            if stalled_ticks >= _STALL_TICKS:
                logger.error("Exiting, because %s.", stall)
                os._exit(_FAILED)
        if self._dismissed.wait(self._seconds if self.worker else _WHILE_LOADING_SECONDS):
            return
        failure = self.worker.failure if self.worker else None
        cause = f", after a {type(failure).__name__}" if failure else ""
        if isinstance(failure, FactstreamError | BrokerError):  # Others may quote a message.
            logger.error("%s", failure)
        logger.warning("Exiting without waiting for a model or for Kafka any longer%s.", cause)
        os._exit(_FAILED if failure else 0)
