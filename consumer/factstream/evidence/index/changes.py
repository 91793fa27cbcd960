"""Records which documents each build changed, so that a recheck needs no earlier generation.

The record is in pages. Generations share the full ones, so a build writes only the newest.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from factstream.evidence.index.files import read_versioned, share
from factstream.runtime.errors import FactstreamError

MAX_IDS = 100_000
_FORMAT = 1
_PAGE_IDS = 200


class Build(NamedTuple):
    before: str
    """The index's version before it."""
    ids: list[str]
    """The documents and fact-checks that it added, replaced or removed."""


def read_builds(generation: Path) -> list[Build]:
    """Return the latest builds, newest first. A generation of factstream 0.1.0 has none."""
    return [build for page in _pages(generation) for build in _read(page)]


def record_build(old: Path, new: Path, number: int, build: Build) -> None:
    """Give the generation `new` the record of `old`, and then this build."""
    builds, pages = [build], _pages(old)
    if pages and _size(newest := _read(pages[0])) < _PAGE_IDS:
        builds, pages = builds + newest, pages[1:]
    while _size(builds) > MAX_IDS:
        builds, pages = builds[:-1], []
    total = _size(builds)
    text = json.dumps({"format": _FORMAT, "builds": builds})
    (new / f"changes-{number:012}-{total}.json").write_text(text, encoding="ascii")
    for page in pages:
        if (total := total + int(page.stem.rpartition("-")[2])) <= MAX_IDS:
            share(page, new / page.name)


def changed_since(builds: Iterable[Build], version: str) -> frozenset[str] | None:
    """Return None if the builds do not reach back to that version."""
    ids: set[str] = set()
    for build in builds:
        ids.update(build.ids)
        if build.before == version:
            return frozenset(ids)
    return None


def _pages(generation: Path) -> list[Path]:
    """Each is named for the generation that wrote it, and for its size."""
    return sorted(generation.glob("changes-*.json"), reverse=True)


def _read(page: Path) -> list[Build]:
    def builds(fields: dict[str, Any]) -> list[Build]:
        return [Build(*build) for build in fields["builds"]]

    if (found := read_versioned(page, _FORMAT, builds)) is None:
        raise FactstreamError(f"{page} was removed by a later build")
    return found


def _size(builds: list[Build]) -> int:
    return sum(len(build.ids) or 1 for build in builds)
