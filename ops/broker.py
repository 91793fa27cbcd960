"""A throwaway Apache Kafka on loopback, of one node or three. Needs Java 17+ and Maven.

`make broker` runs this file, and the tests import it.
"""

import argparse
import fcntl
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from base64 import urlsafe_b64encode
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import Self

_POM = Path(__file__).parent / "kafka" / "pom.xml"
_START_SECONDS = 180
# Below the range from which the system gives out ports, and apart from another process's.
_ports = count(11_000 + secrets.randbelow(18_000))


class CannotStart(Exception):
    pass


def missing_tools() -> list[str]:
    return [tool for tool in ("java", "mvn") if shutil.which(tool) is None]


def free_port() -> int:
    """Return a port that stays free while its server starts or restarts."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := next(_ports))):
            return port


class Broker:
    """Use it as `with Broker() as broker`. Its data lasts over stop() and start(), no longer."""

    def __init__(
        self,
        port: int | None = None,
        *,
        listeners: Sequence[str] = (),
        settings: Mapping[str, object] | None = None,
        scram_users: Sequence[str] = (),
        cluster_id: str | None = None,
    ) -> None:
        """`listeners` names further ones by their protocol, such as SASL_SSL."""
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.listeners = {name: f"127.0.0.1:{free_port()}" for name in listeners}
        self._settings = settings or {}
        self._scram_users = scram_users
        self._cluster_id = cluster_id or _new_id()
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        try:
            socket.create_server(("127.0.0.1", self.port)).close()
        except OSError as error:
            raise CannotStart(f"{error.strerror}. Choose another PORT") from None
        self._folder = Path(tempfile.mkdtemp(prefix="factstream-kafka-"))
        self.log = self._folder / "broker.log"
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

    def start(self) -> None:
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [*self._java, "kafka.Kafka", self._properties],
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C is for this script, which then cleans up.
            )
        deadline = time.monotonic() + _START_SECONDS
        while b"Kafka Server started" not in self.log.read_bytes():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise CannotStart(f"its log ends with:\n{self.log.read_text()[-3000:]}")
            time.sleep(0.2)

    def stop(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.wait()

    def _prepare(self) -> None:
        self._java = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        self._java += ["-cp", _classpath()]
        self._properties = str(self._folder / "server.properties")
        Path(self._properties).write_text(self._configuration())
        storage = ["format", f"--cluster-id={self._cluster_id}", "--config", self._properties]
        storage += [f"--add-scram={user}" for user in self._scram_users]
        _run(*self._java, "kafka.tools.StorageTool", *storage)

    def _configuration(self) -> str:
        controller = f"127.0.0.1:{free_port()}"
        addresses = {"PLAINTEXT": self.address, **self.listeners}
        listeners = ",".join(f"{name}://{address}" for name, address in addresses.items())
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": ",".join(
                ["CONTROLLER:PLAINTEXT", *(f"{name}:{name}" for name in addresses)]
            ),
            "log.dirs": (self._folder / "data").as_posix(),
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "log.cleaner.dedupe.buffer.size": 8_000_000,
            **self._settings,
        }
        return "".join(f"{name}={value}\n" for name, value in settings.items())


class BrokerCluster:
    """Three brokers, with the ids 1 to 3, and a controller. Every topic has three replicas."""

    def __init__(self, settings: Mapping[str, object] | None = None) -> None:
        ports, cluster_id = [free_port() for _ in range(4)], _new_id()
        shared = {
            "controller.quorum.voters": f"0@127.0.0.1:{ports[0]}",
            "default.replication.factor": 3,
            "offsets.topic.replication.factor": 3,
            "transaction.state.log.replication.factor": 3,
            "min.insync.replicas": 2,
            **(settings or {}),
        }
        self._nodes = []
        for node, port in enumerate(ports):
            role, listener = ("broker", "PLAINTEXT") if node else ("controller", "CONTROLLER")
            address = f"{listener}://127.0.0.1:{port}"
            own = {"process.roles": role, "listeners": address, "advertised.listeners": address}
            own["node.id"] = str(node)
            self._nodes.append(Broker(port, settings=shared | own, cluster_id=cluster_id))
        self.brokers = self._nodes[1:]
        self.address = ",".join(broker.address for broker in self.brokers)

    def __enter__(self) -> Self:
        _classpath()
        with ExitStack() as stack:
            with ThreadPoolExecutor() as pool:
                list(pool.map(stack.enter_context, self._nodes))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()


def _new_id() -> str:
    return urlsafe_b64encode(os.urandom(16)).decode().rstrip("=")


@cache
def _classpath() -> str:
    if missing := missing_tools():
        raise CannotStart(f"it needs Java 17+ and Maven; not found: {', '.join(missing)}")
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"
    with tempfile.TemporaryDirectory() as folder, _POM.open() as pom:
        fcntl.flock(pom, fcntl.LOCK_EX)  # Two downloads at once can spoil Maven's cache.
        classpath = Path(folder, "classpath")
        _run("mvn", "-q", "-B", "-f", str(_POM), goal, f"-Dmdep.outputFile={classpath}")
        return classpath.read_text()


def _run(*command: str) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise CannotStart(f"{command[0]} failed:\n{(done.stdout + done.stderr)[-3000:]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=9092)
    port = parser.parse_args().port
    for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop_signal, lambda *_: sys.exit())
    print("Starting Kafka. The first time, Maven downloads it.", flush=True)
    try:
        with Broker(port) as broker:
            print(f"Kafka is ready at {broker.address}. Its log is {broker.log}.")
            print("Ctrl-C stops it and deletes its data.", flush=True)
            assert broker.process is not None
            broker.process.wait()
            sys.exit(f"Kafka stopped. Its log ends with:\n{broker.log.read_text()[-3000:]}")
    except CannotStart as error:
        sys.exit(f"Cannot start Kafka: {error}.")


if __name__ == "__main__":
    main()
