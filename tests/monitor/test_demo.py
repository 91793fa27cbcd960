import argparse
import re
from contextlib import asynccontextmanager

import orjson
from playwright.async_api import expect

from factstream.cli import demo
from monitor_rig import in_background, until

# A claim that is reviewed and posted again, and a rumour from two authors.
_FEW = {"day-20", "day-24", "day-26", "day-43"}


async def test_the_demo_signs_in_and_shows_a_rumour_and_a_review(page, checker, monkeypatch):
    @asynccontextmanager
    async def already_loaded(settings):
        yield checker.with_settings(index=settings.index, correct=False)

    def few_lines(file, lines=demo._lines):
        return [x for x in lines(file) if orjson.loads(x)["id"] in _FEW]

    told = []
    monkeypatch.setattr(demo, "loaded_checker", already_loaded)
    monkeypatch.setattr(demo, "_lines", few_lines)
    monkeypatch.setattr(demo, "report", told.append)
    settings = demo.Settings(monitor_port=0, correct=False)
    async with in_background(demo.run(settings, argparse.Namespace(monitor=True))) as running:
        await until(lambda: running.done() or any("The whole sample" in line for line in told))
        await page.goto(re.search(r"\S+#key=\S+", told[0])[0])
        await expect(page.locator("#session")).to_contain_text("demo")
        await expect(page.locator("#claims .about")).to_contain_text(
            ["Unverified2 posts", "RefutedReviewed by demo2 posts"]
        )
