"""A throwaway Apache Kafka on loopback, of one node or three. Needs Java 17+ and Maven.

`make broker` runs this file, and the tests import it.
"""

import os
import tempfile
from base64 import urlsafe_b64encode
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Self

from throwaway import Server, maven_dependency, require_tools, run, serve
from throwaway import free_port as free_port

TOOLS = ("java", "mvn")

_POM = Path(__file__).parent / "kafka" / "pom.xml"


class Broker(Server):
    name = "Kafka"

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
        super().__init__(port)
        self.address = f"127.0.0.1:{self.port}"
        self.listeners = {name: f"127.0.0.1:{free_port()}" for name in listeners}
        self._settings = settings or {}
        self._scram_users = scram_users
        self._cluster_id = cluster_id or _new_id()

    def start(self) -> None:
        self._launch([*self._java, "kafka.Kafka", self._properties], ready=b"Kafka Server started")

    def _prepare(self) -> None:
        self._java = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        self._java += ["-cp", _classpath()]
        self._properties = str(self._folder / "server.properties")
        Path(self._properties).write_text(self._configuration())
        storage = ["format", f"--cluster-id={self._cluster_id}", "--config", self._properties]
        storage += [f"--add-scram={user}" for user in self._scram_users]
        run(*self._java, "kafka.tools.StorageTool", *storage)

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
    require_tools(TOOLS)
    with tempfile.TemporaryDirectory() as folder:
        classpath = Path(folder, "classpath")
        maven_dependency("build-classpath", "-f", str(_POM), f"-Dmdep.outputFile={classpath}")
        return classpath.read_text()


if __name__ == "__main__":
    serve(Broker, 9092)
