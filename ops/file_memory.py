"""Measures the peak memory of `factstream produce` on a small and a large file of each kind.

Starts a broker of its own. Linux only. Run it as `python ops/file_memory.py`.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from broker import Broker

_TEXT = "The Danube flows into the Black Sea. " * 54
_SIZES = (5000, 250_000)


def _json_array_on_one_line(count: int) -> Iterator[str]:
    yield from (f'{"," if n else "["}{{"id": {n}, "text": "{_TEXT}"}}' for n in range(count))
    yield "]"


def _table_without_ids(count: int) -> Iterator[str]:
    yield "number,text\n"
    yield from (f"{n},{_TEXT}\n" for n in range(count))


def _peak_megabytes(file: Path, broker: Broker) -> float:
    command = ["-m", "factstream", "produce", str(file), f"--bootstrap-servers={broker.address}"]
    process = subprocess.Popen([sys.executable, *command])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"factstream produce failed on {file.name}")
    return usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    with Broker() as broker, TemporaryDirectory() as folder:
        for name, pieces in {
            "a.json": _json_array_on_one_line,
            "a.csv": _table_without_ids,
        }.items():
            for count in _SIZES:
                file = Path(folder, name)
                with file.open("w", encoding="utf-8") as output:
                    output.writelines(pieces(count))
                size, peak = file.stat().st_size / 1e6, _peak_megabytes(file, broker)
                print(
                    f"{name}: {count:,} messages, {size:,.0f} MB: peak {peak:,.0f} MB", flush=True
                )


if __name__ == "__main__":
    main()
