"""Runs one benchmark. A spawned process cannot import this from `__main__`."""

import asyncio
from importlib import import_module
from pathlib import Path

from bench.report import Row


def run(name: str, data: Path) -> list[Row]:
    rows: list[Row] = asyncio.run(import_module(f"bench.{name}").measure(data))
    return rows
