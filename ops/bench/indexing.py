"""The `index` command on passages of 100 words, now and in the release."""

import json
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench.release import COMMIT, release_environment
from bench.report import Row
from bench.sets import cases, scaled

_PASSAGES, _WORDS = scaled(1000), 100


async def measure(data: Path) -> list[Row]:
    rows = cases(data / "wikipedia-leads", "corpus")
    passages = [
        row | {"text": " ".join(words[:_WORDS])}
        for row in rows
        if len(words := row["text"].split()) >= _WORDS
    ][:_PASSAGES]
    ours, before = _rate(passages, None), _rate(passages, release_environment())
    work = f"Indexing {len(passages):,} passages of {_WORDS} words, against {COMMIT}"
    figures = f"{ours:.1f} against {before:.1f} passages/s"
    return [Row(work, figures, ours / before, target=("≥", 2))]


def _rate(passages: list[dict[str, Any]], environment: Mapping[str, str] | None) -> float:
    """A first run imports the libraries. The second's time, for one passage, is the start-up."""
    with TemporaryDirectory() as folder:
        commands = []
        for number, part in enumerate((passages[:1], passages[:1], passages)):
            corpus = Path(folder, f"{number}.jsonl")
            corpus.write_text("\n".join(map(json.dumps, part)))
            commands.append(shlex.join(["index", str(corpus), f"--index={folder}/{number}"]))
        script = Path(__file__).with_name("timed_commands.py")
        done = subprocess.run(
            [sys.executable, "-P", script, *commands],
            env=environment,
            capture_output=True,
            text=True,
        )
    if done.returncode:
        raise RuntimeError(done.stderr)
    _, start_up, whole = map(float, done.stdout.split())
    return (len(passages) - 1) / (whole - start_up)
