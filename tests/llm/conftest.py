import pytest
from prometheus_client import CollectorRegistry

from factstream import Checker
from factstream.runtime.metrics import CheckerMetrics
from factstream_schemas import Message, Passage
from llm_server import ScriptedLLM

EVIDENCE = [
    Passage(id="tower", title="Eiffel Tower", text="The Eiffel Tower is in Paris. It is of iron."),
    Passage(id="mars", title="Mars", text="Mars has two moons."),
    Passage(id="nile", title="Nile", text="The Nile flows through Egypt."),
]


@pytest.fixture(scope="package")
async def _server():
    async with ScriptedLLM().running() as server:
        yield server


@pytest.fixture
def llm(_server):
    _server.reset()
    return _server


@pytest.fixture(scope="package")
def registry():
    return CollectorRegistry()


@pytest.fixture(scope="package")
async def llm_checker(_server, registry):
    """The LLM engine over the real retrieval models. It loads the others if asked to correct."""
    _server.reset()
    settings = _server.settings(correct=False, llm_attempts=2)
    async with Checker(metrics=CheckerMetrics(registry), **settings) as checker:
        yield checker


@pytest.fixture
def message():
    def build(text, evidence=EVIDENCE, **fields):
        return Message(text=text, evidence=evidence, **fields)

    return build


@pytest.fixture
def verify(llm_checker, llm, message):
    """Returns the sentences of a text's verdict."""

    async def run(text, **fields):
        return (await llm_checker.verify(message(text, **fields))).sentences

    return run
