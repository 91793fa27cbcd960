import argparse
import re
from contextlib import asynccontextmanager

import orjson
from playwright.async_api import expect

from factstream.cli import demo
from harness import MemoryCluster, ScriptedChecker
from monitor_rig import TOPICS, in_background, until
from review_rig import decision, moderation_on, reviewed_worker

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
            ["RefutedReviewed by demo2 posts", "Unverified2 posts"]
        )


async def test_the_sample_goes_on_if_the_visitor_has_reviewed_its_claim_first(monkeypatch):
    post, review = (x for x in demo._lines("day.jsonl") if orjson.loads(x)["id"] == "day-20")
    cluster = MemoryCluster(TOPICS)
    async with reviewed_worker(cluster, ScriptedChecker()), moderation_on(cluster) as moderation:
        monkeypatch.setattr(demo, "_lines", lambda file: [post] * (file == "day.jsonl"))
        await demo._replay_a_day(cluster.broker, moderation)
        key = f"{TOPICS.posts_topic}/day-20"
        await moderation.review_claim(key, decision("supported"), seen=None)
        monkeypatch.setattr(demo, "_lines", lambda file: [review] * (file == "day.jsonl"))
        await demo._replay_a_day(cluster.broker, moderation)
        assert [own.reviewer for own in moderation.reviews.in_force()] == ["ann"]
