"""A throwaway OpenSearch with vector search, on loopback. Needs micromamba, Java 17+ and Maven.

`make opensearch` runs this file, and the tests import it.
"""

import fcntl
import os
import pwd
import shutil
import tempfile
from pathlib import Path

from throwaway import Server, maven_dependency, require_tools, run, serve

TOOLS = ("micromamba", "java", "mvn")

_VERSION = "3.5.0"
# OpenSearch refuses to run as root, and no other user can read root's own folders.
_IS_ROOT = os.geteuid() == 0
_CACHE = "/var/cache" if _IS_ROOT else os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
_INSTALL = Path(_CACHE, f"factstream-opensearch-{_VERSION}")
_HOME = _INSTALL / "env/libexec/opensearch"
_JAVA = {"OPENSEARCH_JAVA_HOME": str(_INSTALL / "env/lib/jvm")}


class OpenSearch(Server):
    name = "OpenSearch"
    _temporary = "/var/tmp" if _IS_ROOT else None

    def __init__(self, port: int | None = None, *, short_lived: bool = False) -> None:
        """A short-lived one does without the optimising compiler, which would not pay back."""
        super().__init__(port)
        self._options = ["-Xms512m", "-Xmx512m", *["-XX:TieredStopAtLevel=1"] * short_lived]
        self.address = f"http://127.0.0.1:{self.port}"

    def _prepare(self) -> None:
        _install()
        config = self._folder / "config"
        shutil.copytree(_HOME / "config", config)
        (self._folder / "logs").mkdir()
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "transport.port": 0,
            "path.data": self._folder / "data",
            "path.logs": self._folder / "logs",
            # On a disk that is 90% full, it would refuse to write.
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        lines = (f"{name}: {value}\n" for name, value in settings.items())
        (config / "opensearch.yml").write_text("".join(lines))
        # As shipped, it logs its garbage collections in its own folder, which it may not write.
        options = (config / "jvm.options").read_text().splitlines()
        options = [option for option in options if "logs/" not in option]
        (config / "jvm.options").write_text("\n".join([*options, *self._options]))
        for path in [self._folder, *self._folder.rglob("*")] if _IS_ROOT else ():
            shutil.chown(path, "nobody")

    def start(self) -> None:
        folders = {
            "OPENSEARCH_PATH_CONF": self._folder / "config",
            "OPENSEARCH_TMPDIR": self._folder,
        }
        nobody = pwd.getpwnam("nobody")
        user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        self._launch(
            [str(_HOME / "bin/opensearch")],
            ready=b"indices into cluster_state",
            env={"PATH": os.defpath, **_JAVA, **folders},
            cwd=self._folder,
            **(user if _IS_ROOT else {}),
        )


def _install() -> None:
    _INSTALL.mkdir(parents=True, exist_ok=True)
    with (_INSTALL / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (_HOME / "plugins/opensearch-knn").exists():
            return
        require_tools(TOOLS)
        shutil.rmtree(environment := _INSTALL / "env", ignore_errors=True)
        packages = ["--override-channels", "-c", "conda-forge", f"opensearch={_VERSION}"]
        run("micromamba", "create", "-qy", "-p", str(environment), *packages)
        (_HOME / "plugins").mkdir()
        with tempfile.TemporaryDirectory() as folder:
            plugin = f"-Dartifact=org.opensearch.plugin:opensearch-knn:{_VERSION}.0:zip"
            maven_dependency("copy", plugin, f"-DoutputDirectory={folder}")
            [file] = Path(folder).iterdir()
            installer = str(_HOME / "bin/opensearch-plugin")
            run(installer, "install", "--batch", file.as_uri(), env=os.environ | _JAVA)


if __name__ == "__main__":
    serve(OpenSearch, 9200)
