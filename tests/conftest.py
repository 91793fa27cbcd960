import json
import logging
import os
from pathlib import Path
from uuid import uuid4

import httpx
import pytest
from hypothesis import settings
from xdist.scheduler import LoadFileScheduling

import broker as kafka_server
import opensearch_server
from broker import Broker
from factstream_producers import KafkaSettings
from factstream_producers.topics import ensure_topics
from factstream_schemas import Topics
from throwaway import CannotStart, require_tools

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
async def checker():
    """The real models, with no index. `checker.with_settings(index=...)` shares them."""
    from factstream import Checker

    async with Checker() as loaded:
        yield loaded


@pytest.fixture(scope="session", autouse=True)
def _without_the_developers_settings(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        for name in [name for name in os.environ if name.startswith("FACTSTREAM_")]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def java_tools():
    _require(kafka_server.TOOLS)


@pytest.fixture(scope="session")
def opensearch():
    """The address in TEST_OPENSEARCH, or else that of a real one that this run starts."""
    if named := os.environ.get("TEST_OPENSEARCH"):
        yield named
        return
    _require(opensearch_server.TOOLS)
    with opensearch_server.OpenSearch(short_lived=True) as server:
        yield server.address


@pytest.fixture
def address(opensearch, monkeypatch):
    """A name in OpenSearch that no other test uses. Its versions are picked up at once."""
    monkeypatch.setattr("factstream.evidence.opensearch.snapshot._POLL_SECONDS", 0)
    monkeypatch.setattr("factstream.evidence.opensearch.snapshot._POLL_PATIENCE_SECONDS", 240)
    yield (address := f"{opensearch}/test-{uuid4().hex}")
    httpx.delete(f"{address}*", timeout=None).raise_for_status()


@pytest.fixture
def place(request, tmp_path):
    """Where an index can be built: a folder, unless the test is marked with `both_stores`."""
    in_opensearch = getattr(request, "param", None) == "opensearch"
    return request.getfixturevalue("address") if in_opensearch else tmp_path / "index"


def _require(tools):
    try:
        require_tools(tools)
    except CannotStart as error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(error))


class _ByFileOrServer(LoadFileScheduling):
    """One process takes all the tests with "opensearch" in their ids, so that it starts once."""

    def _split_scope(self, nodeid):
        return "opensearch" if "opensearch" in nodeid else super()._split_scope(nodeid)


def pytest_xdist_make_scheduler(config, log):
    return _ByFileOrServer(config, log) if config.getoption("dist") == "loadfile" else None


@pytest.fixture(autouse=True)
def _logging_as_it_was():
    """A command that runs in this process sets logging up, for every test after it."""
    handlers = set(logging.root.handlers)
    names = ("aiokafka", "factstream", "factstream_producers")
    levels = {name: logging.getLogger(name).level for name in names}
    yield
    for handler in set(logging.root.handlers) - handlers:
        if type(handler).__module__.startswith("factstream"):
            logging.root.removeHandler(handler)
    for name, level in levels.items():
        logging.getLogger(name).setLevel(level)


@pytest.fixture(scope="session")
def own_broker(java_tools):
    """A real Apache Kafka that this run started, and so may disturb."""
    with Broker() as broker:
        yield broker


@pytest.fixture(scope="session")
def kafka(request):
    """Settings for the broker in TEST_BOOTSTRAP_SERVERS, or else for our own."""
    named = os.environ.get("TEST_BOOTSTRAP_SERVERS")
    return KafkaSettings(bootstrap_servers=named or request.getfixturevalue("own_broker").address)


@pytest.fixture
def topics():
    """Names that no other test uses."""
    prefix = f"test-{uuid4().hex[:8]}"
    return Topics(**{name: f"{prefix}.{name}" for name in Topics.model_fields})


@pytest.fixture
async def kafka_topics(kafka, topics):
    names = topics.inputs | topics.outputs
    await ensure_topics(kafka, names, create=names)
    return topics


@pytest.fixture(scope="session")
def real_embedder(checker):
    return checker._resources.engine.retrieval.embedder


@pytest.fixture(scope="session")
async def indexed_checker(checker, real_embedder, tmp_path_factory):
    """The real models over the pitfalls' corpus."""
    from factstream.evidence.build import build_index
    from factstream_schemas import Passage

    lines = (Path(__file__).with_name("pitfalls") / "corpus.jsonl").read_bytes().splitlines()
    folder = tmp_path_factory.mktemp("index")
    await build_index(folder, [Passage(**json.loads(line)) for line in lines], real_embedder)
    return checker.with_settings(index=folder)
