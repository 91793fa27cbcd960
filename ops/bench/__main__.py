"""Runs the benchmarks, each in a process of its own, and prints a Markdown table.

A benchmark is a module here with `async def measure(data: Path) -> list[Row]`.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from bench.report import Row
from bench.runner import run

BENCHMARKS = (
    "firehose",
    "verdicts",
    "crowding",
    "indexing",
    "corrections",
    "latency",
    "footprint",
    "cached",
    "workers",
    "index",
    "updates",
    "opensearch",
    "matching",
    "grouping",
    "reviews",
    "recheck",
)


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the labelled sets")
    parser.add_argument("names", nargs="*", help=f"some of: {', '.join(BENCHMARKS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {min(unknown)!r}")
    print("| Work | Measured | Result | Target |\n|---|---|---|---|", flush=True)
    rows: list[Row] = []
    for name in arguments.names or BENCHMARKS:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            new = process.submit(run, name, arguments.data).result()
        print(*new, sep="\n", flush=True)
        rows += new
    return 0 if all(row.is_met for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
