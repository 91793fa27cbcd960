"""What the throwaway Kafka and OpenSearch share: a free port, a folder, a start and a stop."""

import argparse
import fcntl
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, Self

_START_SECONDS = 180
# Below the range from which the system gives out ports, and apart from another process's.
_ports = count(11_000 + secrets.randbelow(18_000))


class CannotStart(Exception):
    pass


def free_port() -> int:
    """Return a port that stays free while its server starts or restarts."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := next(_ports))):
            return port


def require_tools(tools: Iterable[str]) -> None:
    if missing := [tool for tool in tools if shutil.which(tool) is None]:
        raise CannotStart(f"these programs were not found: {', '.join(missing)}")


def run(*command: str, **options: Any) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise CannotStart(f"{command[0]} failed:\n{(done.stdout + done.stderr)[-3000:]}")


def maven_dependency(goal: str, *arguments: str) -> None:
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Two downloads at once can spoil Maven's cache.
        plugin = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"
        run("mvn", "-q", "-B", f"{plugin}:{goal}", *arguments)


class Server(ABC):
    """Use it in a `with` statement. Its data lasts over stop() and start(), no longer."""

    name: str
    address: str
    _temporary: str | None = None

    def __init__(self, port: int | None = None) -> None:
        self.port = port or free_port()
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        try:
            socket.create_server(("127.0.0.1", self.port)).close()
        except OSError as error:
            raise CannotStart(f"{error.strerror}. Choose another PORT") from None
        self._folder = Path(
            tempfile.mkdtemp("", f"factstream-{self.name.lower()}-", self._temporary)
        )
        self.log = self._folder / "server.log"
        try:
            self._prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self._folder)

    @abstractmethod
    def _prepare(self) -> None: ...

    @abstractmethod
    def start(self) -> None: ...

    def stop(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.wait()

    def _launch(self, command: Sequence[str], ready: bytes, **options: Any) -> None:
        """Return once the log has the words in `ready`."""
        with self.log.open("wb") as log:
            # In a session of its own, since Ctrl-C is for this script, which then cleans up.
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, start_new_session=True, **options
            )
        deadline = time.monotonic() + _START_SECONDS
        while ready not in self.log.read_bytes():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise CannotStart(f"its log ends with:\n{self.log.read_text()[-3000:]}")
            time.sleep(0.2)


def serve(kind: type[Server], default_port: int) -> None:
    """Run one from the command line, until it is interrupted."""
    parser = argparse.ArgumentParser(description=f"Run a throwaway {kind.name} on loopback.")
    parser.add_argument("--port", type=int, default=default_port)
    port = parser.parse_args().port
    for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop_signal, lambda *_: sys.exit())
    print(f"Starting {kind.name}. The first time, it is downloaded.", flush=True)
    try:
        with kind(port) as server:
            print(f"{kind.name} is ready at {server.address}. Its log is {server.log}.")
            print("Ctrl-C stops it and deletes its data.", flush=True)
            assert server.process is not None
            server.process.wait()
            sys.exit(f"{kind.name} stopped. Its log ends with:\n{server.log.read_text()[-3000:]}")
    except CannotStart as error:
        sys.exit(f"Cannot start {kind.name}: {error}.")
