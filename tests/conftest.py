import json
import logging
import os
from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import settings

from broker import Broker, missing_tools
from factstream_producers import KafkaSettings
from factstream_producers.topics import ensure_topics
from factstream_schemas import Topics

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
    if missing := missing_tools():
        refuse = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        refuse(f"Kafka needs Java 17+ and Maven; not found: {', '.join(missing)}")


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
