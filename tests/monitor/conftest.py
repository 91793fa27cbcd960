import os
import shutil
import time

import pytest
from playwright.async_api import async_playwright, expect

from factstream.monitor.settings import MonitorStoreSettings
from factstream.monitor.store import ResultStore
from monitor_rig import running_monitor

_QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


class Clock:
    def __init__(self):
        self.now = float(int(time.time()))

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def store(tmp_path, clock):
    with ResultStore.open(tmp_path / "store.sqlite", MonitorStoreSettings(), clock) as opened:
        yield opened


@pytest.fixture
async def monitor(tmp_path):
    async with running_monitor(tmp_path / "store.sqlite") as running:
        yield running


@pytest.fixture(scope="package")
async def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        refuse = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        refuse("The page's tests need chromium on the PATH.")
    expect.set_options(timeout=60_000)
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=chromium, args=_QUIET)


@pytest.fixture
async def page(browser):
    """A page that must raise no error, break no policy and open no alert. It polls quickly."""
    context = await browser.new_context(viewport={"width": 1280, "height": 900})
    context.set_default_timeout(60_000)
    await context.add_init_script(
        "const wait = setTimeout; setTimeout = (run, ms) => wait(run, ms >= 1000 ? ms / 10 : ms);"
    )
    page = await context.new_page()
    troubles = []
    page.on("pageerror", troubles.append)
    page.on("dialog", troubles.append)
    page.on("console", lambda line: "Policy" in line.text and troubles.append(line.text))
    yield page
    await context.close()
    assert not troubles
