import time
from types import SimpleNamespace

import pytest

from factstream.notify.settings import NotifySettings
from factstream.notify.store import NotifyStore
from notify_rig import Receiver


@pytest.fixture
def clock():
    return SimpleNamespace(ahead=0)


@pytest.fixture
def store(tmp_path, clock):
    settings = NotifySettings(spreading_authors=3)
    with NotifyStore.start(
        tmp_path / "store", settings, lambda: time.time() + clock.ahead
    ) as store:
        store.is_caught_up = True
        yield store


@pytest.fixture
async def receiver():
    async with Receiver().running() as receiver:
        yield receiver


@pytest.fixture(autouse=True)
def _quickly(monkeypatch):
    for name in ("sender.FIRST_DELAY", "sender._IDLE_SECONDS", "notifier._QUEUE_SECONDS"):
        monkeypatch.setattr(f"factstream.notify.{name}", 0.01)
