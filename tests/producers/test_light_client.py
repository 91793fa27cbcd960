"""The producers and the schemas, installed on their own."""

import asyncio
import os
import subprocess
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile

import pytest

from harness import KafkaCluster, ScriptedChecker

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")
# With it, the new environment would import from this one's source.
WITHOUT_PATH = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

IMPORT_ALL = """
import importlib, importlib.util, pkgutil
import factstream_producers, factstream_schemas
for package in (factstream_producers, factstream_schemas):
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        if not module.name.endswith(".registry"):  # It needs an extra.
            importlib.import_module(module.name)
print([name for name in ("factstream", "numpy", "torch") if importlib.util.find_spec(name)])
"""
APPLICATION = """
import asyncio, sys
from factstream_producers import Client, KafkaSettings
from factstream_schemas import Message, Topics

async def main():
    settings = KafkaSettings(bootstrap_servers=sys.argv[1], compression="zstd")
    async with Client(settings, Topics.model_validate_json(sys.argv[2]), wait_seconds=60) as client:
        verdict, correction = await client.check(Message(text="false"))
    print(verdict.label, correction.corrected_text)

asyncio.run(main())
"""


def run(*command, folder):
    done = subprocess.run(command, cwd=folder, env=WITHOUT_PATH, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds the client's wheel, built from its sdist, and a new environment that has it."""
    folder = tmp_path_factory.mktemp("client")
    run(UV, "build", ROOT / "producers", "--out-dir", ".", folder=folder)
    run(UV, "venv", "--python", sys.executable, "venv", folder=folder)
    options = ["--python", "venv", "--compile-bytecode", "--constraint", ROOT / "constraints.txt"]
    run(UV, "pip", "install", *options, *folder.glob("*.whl"), folder=folder)
    return folder


def test_it_is_small_and_needs_nothing_else(folder):
    files = (path for path in (folder / "venv").rglob("*") if not path.is_symlink())
    assert sum(path.stat().st_size for path in files if path.is_file()) < 100_000_000
    assert run("venv/bin/python", "-c", IMPORT_ALL, folder=folder) == "[]"
    (wheel,) = folder.glob("*.whl")
    with ZipFile(wheel) as archive:
        assert not [name for name in archive.namelist() if "__pycache__" in name]


async def test_an_application_gets_its_results_through_kafka(folder, kafka, kafka_topics):
    arguments = [APPLICATION, kafka.bootstrap_servers, kafka_topics.model_dump_json()]
    async with KafkaCluster(kafka_topics, kafka).worker(ScriptedChecker()):
        printed = await asyncio.to_thread(run, "venv/bin/python", "-c", *arguments, folder=folder)
    assert printed == "refuted true"


def test_a_clone_builds_the_same_wheel_as_the_sdist(folder, tmp_path):
    run(UV, "build", "--wheel", ROOT / "producers", "--out-dir", ".", folder=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    with ZipFile(wheel) as direct, ZipFile(folder / wheel.name) as from_sdist:
        assert set(direct.namelist()) == set(from_sdist.namelist())
        assert "factstream_schemas/LICENSE" in direct.namelist()


def test_the_main_project_has_the_same_version_and_all_of_its_requirements(folder):
    main, client = (
        tomllib.loads((path / "pyproject.toml").read_text())["project"]
        for path in (ROOT, ROOT / "producers")
    )
    assert list(folder.glob(f"factstream_client-{main['version']}-*.whl"))
    assert (ROOT / "CHANGELOG.md").read_text().startswith(f"# Changelog\n\n## {main['version']}\n")
    assert set(client["dependencies"]) <= set(main["dependencies"])
    assert client["optional-dependencies"].items() <= main["optional-dependencies"].items()
    assert not [name for name in main["dependencies"] if name.startswith("factstream")]
