"""The last release, exported from git to run beside the current code."""

import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import cached_assets_path

COMMIT = "b5b8a3b"
_ROOT = Path(__file__).parents[2]


def release_environment() -> dict[str, str]:
    """Return the variables with which this Python runs the release."""
    if not (source := _cache() / "source").exists():
        with TemporaryDirectory(dir=source.parent) as scratch:
            _export(draft := Path(scratch, "source"))
            draft.rename(source)
    folders = (source / name for name in ("consumer", "producers", "schemas", "libraries"))
    return {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, folders))}


def release_index(folder: Path) -> Path:
    """Index the set's corpus once. The release cannot open an index of the current code."""
    index = _cache() / folder.name
    if not (index / "factstream-index.json").exists():
        command = ["factstream", "index", str(folder / "corpus.jsonl"), f"--index={index}"]
        subprocess.run(
            [sys.executable, "-m", *command], env=release_environment(), stdout=2, check=True
        )
    return index


def _cache() -> Path:
    return cached_assets_path("factstream", "bench", COMMIT)


def _export(folder: Path) -> None:
    """It gets the libraries that this environment lacks, and shares the rest."""
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", COMMIT], cwd=_ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    install = [sys.executable, "-m", "uv", "pip", "install", f"--python={sys.executable}"]
    dry_run = [
        *install,
        "--dry-run",
        "--requirement=pyproject.toml",
        "--constraint=constraints.txt",
    ]
    plan = subprocess.check_output(dry_run, cwd=folder, stderr=subprocess.STDOUT, text=True)
    missing = re.findall(r"(?m)^ \+ (\S+==\S+)", plan)
    subprocess.run(
        [*install, "--quiet", "--no-deps", "--target=libraries", *missing], cwd=folder, check=True
    )
