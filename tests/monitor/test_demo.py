import argparse
from contextlib import asynccontextmanager

import orjson
from playwright.async_api import expect

from factstream.cli import demo
from monitor_rig import in_background, until

# Two wordings of one claim, and a post that is deleted.
_FEW = {"day-1", "day-5", "day-25"}


async def test_the_demo_shows_its_sample_on_the_page(page, checker, monkeypatch):
    @asynccontextmanager
    async def already_loaded(settings):
        yield checker.with_settings(index=settings.index, correct=False)

    def few_lines(file, lines=demo._lines):
        return [x for x in lines(file) if file == "corpus.jsonl" or orjson.loads(x)["id"] in _FEW]

    told = []
    monkeypatch.setattr(demo, "loaded_checker", already_loaded)
    monkeypatch.setattr(demo, "_lines", few_lines)
    monkeypatch.setattr(demo, "report", told.append)
    settings = demo.Settings(monitor_port=0, correct=False)
    async with in_background(demo.run(settings, argparse.Namespace(monitor=True))) as running:
        await until(lambda: running.done() or "The whole sample is on the page." in told)
        await page.goto(told[0].split()[4])
        await expect(page.locator("#health")).to_contain_text("2 messages stored")
        await expect(page.locator("#claims h3")).to_have_text(
            ["Sydney is the capital of Australia."]
        )
        await expect(page.locator("#claims")).to_contain_text("2 wordings")
