import socket

import pytest
from prometheus_client import CollectorRegistry

from factstream.evidence.web.client import WebClient
from factstream.evidence.web.lookup import Lookup
from factstream.evidence.web.settings import WebSettings
from factstream.runtime.metrics import CheckerMetrics
from factstream_schemas import Message
from web_servers import scripted_web


@pytest.fixture
async def web(tmp_path, monkeypatch):
    # Loading the root certificates would take most of each test's time.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    async with scripted_web(tmp_path) as servers:
        yield servers


@pytest.fixture
def registry():
    return CollectorRegistry()


@pytest.fixture
async def client(web, registry):
    """Make a client of the scripted servers."""
    made, metrics = [], CheckerMetrics(registry)

    def make(provider="serper", **changes):
        made.append(WebClient(WebSettings(**web.settings(provider, **changes)), metrics))
        return made[-1]

    yield make
    for one in made:
        await one.close()


@pytest.fixture
def look_up(client):
    """Return the passages for a message of one claim, and why some may be missing."""

    async def passages(message, on=None, **changes):
        message = Message(text=message) if isinstance(message, str) else message
        lookup = Lookup(on or client(**changes), message)
        return await lookup.passages(message.text), lookup.gap([message.text])

    return passages


@pytest.fixture
def dead_url():
    """A port of our own on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
