"""100,000 stored verdicts. timings.py measures such a store."""

import csv
import time

import pytest
from playwright.async_api import expect

from factstream.monitor.settings import MonitorStoreSettings
from factstream.monitor.store import ResultStore
from monitor_rig import deletion, fill, running_monitor

COUNT = 100_000


@pytest.fixture(scope="module")
async def full(tmp_path_factory):
    path = tmp_path_factory.mktemp("full") / "store"
    with ResultStore.open(path, MonitorStoreSettings()) as store:
        fill(store, COUNT, time.time())
    async with running_monitor(path) as monitor:
        yield monitor


async def test_the_page_ranks_searches_and_pages_through_them(page, full):
    await page.goto(full.url)
    await expect(page.locator("#health")).to_contain_text("100,000 messages stored")
    await expect(page.locator(".totals dd")).to_have_text(["10,000", "0", "0", "90,000", "0"])
    await expect(page.locator("#claims .about a").first).to_have_text("5,000 posts")
    await expect(page.locator("#claims .about").first).to_contain_text("2 wordings")
    await page.get_by_role("button", name="Show more claims").click()
    await expect(page.locator("#claims li")).to_have_count(20)

    await page.get_by_role("button", name="Show older messages").click()
    await expect(page.locator("#messages li")).to_have_count(60)
    await expect(page.locator(".excerpt").last).to_contain_text(f"Note {COUNT - 60}.")
    await page.get_by_role("searchbox").fill('"note 0"')
    await expect(page.locator(".excerpt")).to_contain_text(["Note 0."])
    await expect(page.locator(".excerpt")).to_have_count(1)
    await full.add(deletion("p0", COUNT))
    await expect(page.locator(".excerpt")).to_have_count(0)
    await expect(page.locator("#claims .about a").first).to_have_text("4,999 posts")


async def test_the_export_has_each_match_once(full):
    reply = await full.client.get("/api/export.csv", params={"label": "refuted", "q": "bridge"})
    keys = [row[0] for row in csv.reader(reply.text.splitlines(keepends=True))][1:]
    assert keys == [f"factstream.posts/p{n}" for n in reversed(range(10, COUNT, 20))]
