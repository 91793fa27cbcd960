"""The check box in Chromium, while a check takes its time."""

import asyncio
from types import SimpleNamespace

import pytest
from playwright.async_api import expect

from monitor_rig import until, verdict


class SlowChecker:
    """Answers once `go` is set. It refutes what says "flat"."""

    settings = SimpleNamespace(correct=False, remove_unsupported=False)

    def __init__(self):
        self.started, self.running, self.go = [], [], asyncio.Event()

    def describe_sources(self):
        return "none"

    async def verify(self, message, source):
        self.started.append(message.text)
        self.running.append(message.text)
        try:
            await self.go.wait()
        finally:
            self.running.remove(message.text)
        return verdict("a", message.text, "refuted" if "flat" in message.text else "supported")


@pytest.fixture
async def slow(page, monitor):
    monitor.checking.use(checker := SlowChecker())
    await page.goto(monitor.url)
    await expect(page.locator("#check-button")).to_be_enabled()
    return checker


async def submit(page, checker, text):
    await page.locator("#check-text").fill(text)
    await page.keyboard.press("Enter")
    await until(lambda: checker.running == [text])


async def test_a_second_text_takes_the_place_of_the_first(page, slow):
    earlier = page.locator("#check-earlier")
    await submit(page, slow, "The Earth is flat.")
    await submit(page, slow, "The Earth is round.")
    await page.keyboard.press("Enter")  # The same text goes on, and does not start again.
    await expect(page.locator("#check-result")).to_contain_text("The Earth is round.")
    slow.go.set()
    await expect(page.locator("#check-outcome")).to_contain_text("Supported")
    await expect(page.locator("#check-result .post")).to_have_text("The Earth is round.")
    assert slow.started == ["The Earth is flat.", "The Earth is round."]
    await expect(earlier).to_be_hidden()
    await page.locator("#check-text").fill("The Moon is flat.")
    await expect(earlier).to_be_visible()
    await page.get_by_role("button", name="Dismiss").click()
    await expect(earlier).to_be_hidden()


async def test_a_long_check_shows_its_time_and_can_be_cancelled(page, slow):
    cancel = page.get_by_role("button", name="Cancel")
    await submit(page, slow, "The Earth is flat.")
    await expect(page.get_by_role("progressbar")).to_be_visible()
    await expect(page.get_by_role("timer")).not_to_have_text("0 s")
    await cancel.click()
    await until(lambda: not slow.running)
    await expect(page.locator("#check-outcome")).to_have_text("Cancelled.")
    await expect(page.locator("#check-text")).to_be_focused()
    await expect(page.locator("#check-text")).to_have_value("The Earth is flat.")

    await submit(page, slow, "The Earth is flat.")
    await page.keyboard.press("Escape")
    await until(lambda: not slow.running)
    await expect(page.locator("#check-result")).to_be_empty()

    await submit(page, slow, "The Earth is flat.")
    await cancel.focus()
    slow.go.set()
    await expect(page.get_by_role("button", name="Dismiss")).to_be_focused()
    await expect(page.get_by_role("progressbar")).to_have_count(0)
