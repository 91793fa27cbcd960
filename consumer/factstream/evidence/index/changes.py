"""Records which documents each build changed, so that a recheck needs no earlier generation."""

import json
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from factstream.evidence.index.formats import read_versioned

_FORMAT = 1
_FILE = "changes.json"
_MAX_IDS = 100_000


class Build(NamedTuple):
    before: str
    """The index's version before it."""
    ids: list[str]
    """The documents and fact-checks that it added, replaced or removed."""


def read_builds(generation: Path) -> list[Build]:
    """Return the latest builds, newest first. A generation of factstream 0.1.0 has none."""
    return read_versioned(generation / _FILE, _FORMAT, _builds) or []


def _builds(fields: dict[str, Any]) -> list[Build]:
    return [Build(*build) for build in fields["builds"]]


def write_builds(generation: Path, builds: list[Build]) -> None:
    totals = accumulate(len(build.ids) or 1 for build in builds)
    kept = [build for build, total in zip(builds, totals, strict=True) if total <= _MAX_IDS]
    text = json.dumps({"format": _FORMAT, "builds": kept})
    (generation / _FILE).write_text(text, encoding="ascii")


def changed_since(builds: list[Build], version: str) -> frozenset[str] | None:
    """Return None if the builds do not reach back to that version."""
    ids: set[str] = set()
    for build in builds:
        ids.update(build.ids)
        if build.before == version:
            return frozenset(ids)
    return None
