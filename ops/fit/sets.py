"""The labelled sets, and which of their cases may be fitted to."""

import hashlib
from pathlib import Path
from typing import Any

import orjson

EXAMPLES = Path(__file__).with_name("examples")

Case = dict[str, Any]


def read_cases(file: Path) -> list[Case]:
    return [orjson.loads(line) for line in file.read_bytes().splitlines()]


def read_lines(name: str) -> list[str]:
    return (EXAMPLES / f"{name}.txt").read_text(encoding="utf-8").splitlines()


def digest(text: str) -> int:
    return int(hashlib.sha256(text.encode()).hexdigest(), 16)


def group_of(case: Case) -> str:
    return str(case.get("group") or case.get("id") or case.get("claim") or case["text"])


def is_held_out(case: Case) -> bool:
    """A third of each set, by whole groups, is never fitted to."""
    return digest(group_of(case)) % 3 == 0


def to_fit(file: Path, most: int | None = None) -> list[Case]:
    cases = [case for case in read_cases(file) if not is_held_out(case)]
    return sorted(cases, key=lambda case: digest(case["text"]))[:most]
