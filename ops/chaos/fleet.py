"""Worker processes that can be killed, frozen and asked how they are."""

import asyncio
import os
import signal
import ssl
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import httpx
from prometheus_client.parser import text_string_to_metric_families

from broker import free_port
from factstream.cli.settings import variable_name

_OPS = Path(__file__).parent.parent
_UNUSED_TLS = ssl.create_default_context()  # httpx would load one for every request.


@contextmanager
def frozen(send: Callable[[signal.Signals], None]) -> Iterator[None]:
    send(signal.SIGSTOP)
    try:
        yield
    finally:
        send(signal.SIGCONT)


class WorkerProcess:
    def __init__(self, command: list[str], variables: Mapping[str, str], log: Path) -> None:
        self.log = log
        self._url = f"http://127.0.0.1:{(port := free_port())}"
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                [*command, "worker", f"--metrics-port={port}"],
                env={**os.environ, **variables},
                stdout=output,
                stderr=output,
            )

    @property
    def status(self) -> int | None:
        return self._process.poll()

    def send(self, number: signal.Signals) -> None:
        self._process.send_signal(number)

    async def exited(self) -> int:
        while (status := self.status) is None:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        return status

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    async def get(self, path: str) -> httpx.Response | None:
        """Return None while it does not answer."""
        try:
            async with httpx.AsyncClient(trust_env=False, verify=_UNUSED_TLS) as client:
                return await client.get(self._url + path)
        except httpx.TransportError:
            return None

    async def is_ready(self) -> bool:
        reply = await self.get("/readyz")
        return reply is not None and reply.is_success

    async def metric(self, name: str) -> float | None:
        """Return the sum over all labels."""
        if (reply := await self.get("/metrics")) is None:
            return None
        families = text_string_to_metric_families(reply.text)
        return sum(s.value for family in families for s in family.samples if s.name == name)


class Fleet:
    """Use it as `with Fleet(...) as fleet`, which kills what is left of its workers."""

    def __init__(
        self,
        folder: Path,
        settings: Mapping[str, object],
        *,
        median_seconds: float = 0.01,
        real_models: bool = False,
    ) -> None:
        self.folder = folder
        self.started: list[WorkerProcess] = []
        self._command = [sys.executable, "-m", "factstream" if real_models else "chaos.worker"]
        self._settings = settings
        self._variables = {
            "PYTHONPATH": os.pathsep.join([str(_OPS), *sys.path]),
            "CHAOS_FOLDER": str(folder),
            "CHAOS_MEDIAN_SECONDS": str(median_seconds),
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self.started:
            worker.kill()

    def start(self, **settings: object) -> WorkerProcess:
        given = {**self._settings, **settings}
        variables = self._variables | {variable_name(n): str(value) for n, value in given.items()}
        log = self.folder / f"worker-{len(self.started)}.log"
        self.started.append(WorkerProcess(self._command, variables, log))
        return self.started[-1]

    def switch(self, fault: str, *, on: bool) -> None:
        if on:
            (self.folder / fault).touch()
        else:
            (self.folder / fault).unlink()
