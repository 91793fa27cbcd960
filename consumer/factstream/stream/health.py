"""What /healthz and /readyz answer. Any thread may ask, so that a stuck loop cannot hide."""

import time
from collections.abc import Callable

from factstream.runtime.watchdog import longest_running


class Health:
    def __init__(self, stall_timeout: float) -> None:
        self.obstacle: Callable[[], str | None] = lambda: "starting"
        self._stall_timeout = stall_timeout
        self._last_beat: float | None = None

    def beat(self) -> None:
        """Note that the worker's loop runs. Before the first beat, loading may take any time."""
        self._last_beat = time.monotonic()

    def stall(self, patience: float = 1) -> str | None:
        """Say what is stuck, if anything. A restart is the cure."""
        if self._last_beat is None:
            return None
        for what, seconds in (
            ("the worker's loop", time.monotonic() - self._last_beat),
            ("a model call", longest_running()),
        ):
            if seconds > patience * self._stall_timeout:
                return f"{what} has been stuck for {seconds:.0f} s"
        return None

    def why_not_ready(self) -> str | None:
        return self.stall() or self.obstacle()
