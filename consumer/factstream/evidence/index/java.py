"""Starts the Java virtual machine that Pyserini's Lucene runs in."""

import os
import re
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from factstream.runtime.errors import FactstreamError

MINIMUM_JAVA = 21
Result = TypeVar("Result")

# Pyserini promises no thread safety, and each thread that calls Java stays attached to it.
JAVA_THREAD = ThreadPoolExecutor(1, thread_name_prefix="factstream-java")


def in_java(work: Callable[[], Result]) -> Result:
    """Run on the one thread that may call Java. Blocks."""
    return JAVA_THREAD.submit(work).result()


def java_class(name: str) -> Any:
    return _start()(name)


def java_home() -> Path:
    """Return the Java to use, or say what to install. Too old a Java would crash obscurely."""
    advice = (
        f"Lucene needs Java {MINIMUM_JAVA} or newer. Install it, for example Temurin from "
        "adoptium.net, and set JAVA_HOME to its folder."
    )
    if given := os.environ.get("JAVA_HOME"):
        home = Path(given)
    elif program := shutil.which("java"):
        home = Path(program).resolve().parents[1]
    else:
        raise FactstreamError(f"found no Java. {advice}")
    if (version := java_version(home)) is None:
        raise FactstreamError(f"found no Java in {home}. {advice}")
    if version < MINIMUM_JAVA:
        raise FactstreamError(f"{home} is Java {version}. {advice}")
    return home


def java_version(home: Path) -> int | None:
    release = home / "release"
    text = release.read_text(encoding="utf-8") if release.is_file() else ""
    found = re.search(r'^JAVA_VERSION="(?:1\.)?(\d+)', text, re.MULTILINE)
    return int(found[1]) if found else None


@cache
def _start() -> Any:
    if find_spec("pyserini") is None:
        raise FactstreamError("Lucene needs Pyserini: pip install 'factstream[pyserini]'")
    home = java_home()
    os.environ["JAVA_HOME"] = str(home)
    import jnius_config

    if not jnius_config.vm_running:
        # Without -Xrs, Java takes over SIGTERM and SIGINT, and a worker could not stop cleanly.
        jnius_config.add_options("-Xrs", "--enable-native-access=ALL-UNNAMED")
        if (java_version(home) or 0) >= 23:
            jnius_config.add_options("--sun-misc-unsafe-memory-access=allow")  # Or it warns.
    # Pyserini's Python searchers would also load its encoders, and ask for an OpenAI key.
    from pyserini.pyclass import autoclass

    # Both would log between our results, and could quote a message.
    autoclass("org.apache.logging.log4j.core.config.Configurator").setRootLevel(
        autoclass("org.apache.logging.log4j.Level").OFF
    )
    autoclass("java.util.logging.LogManager").getLogManager().reset()
    return autoclass
