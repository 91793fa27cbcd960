"""The page in Chromium, as an analyst uses it."""

import asyncio
import time

import pytest
from playwright.async_api import expect

from factstream_schemas import Element, LabelledSpan, Note, SentenceCorrection
from monitor_rig import (
    HOUR,
    TOPICS,
    citation,
    correction,
    deletion,
    page_id,
    running_monitor,
    verdict,
)

CLAIM = "The Eiffel Tower was completed in 1925."
ROWS = "#messages .excerpt"


async def test_claims_are_ranked_and_lead_to_their_posts(page, monitor):
    reworded, other = "In 1925, the Eiffel Tower was completed.", CLAIM.replace("25", "52")
    texts = [CLAIM, CLAIM, reworded, other]
    await monitor.add(
        *(verdict(f"p{n}", text, posted=time.time() - 2 * HOUR) for n, text in enumerate(texts))
    )
    await page.goto(monitor.url)
    await expect(page.locator("#claims h3")).to_have_text([CLAIM, other])
    await expect(page.locator("#spreading")).to_contain_text("read its quote")
    top = page.locator("#claims li").first
    await expect(top).to_contain_text("↑ rising")
    await expect(top.get_by_role("img", name="0, 3, 0, 0")).to_be_visible()
    await top.get_by_role("link", name="3 posts").click()
    await expect(page.locator(ROWS)).to_have_text([reworded, CLAIM, CLAIM])

    await page.get_by_role("button", name="1 hour").click()
    await expect(page.locator("#claims-empty")).to_contain_text("No stored message was posted")
    await page.get_by_role("link", name="Show all that is stored").click()
    await expect(page.locator("#claims li")).to_have_count(2)


async def test_filters_narrow_the_feed_and_the_export_and_are_linkable(page, monitor):
    await monitor.add(verdict("a", CLAIM), verdict("b", "Rome fell."))
    answer = verdict("c", "The tower is tall.", "supported", topic=TOPICS.llm_outputs_topic)
    await monitor.add(answer)
    await page.goto(monitor.url)
    await page.get_by_role("searchbox").fill("tower")
    await expect(page.locator(ROWS)).to_have_text([answer.text, CLAIM])
    await page.get_by_label("Verdict").select_option("Refuted")
    await page.reload()
    await expect(page.locator(ROWS)).to_have_text([CLAIM])
    await expect(page.get_by_role("searchbox")).to_have_value("tower")
    async with page.expect_download() as download:
        await page.get_by_role("link", name="Export CSV").click()
    _, row = (await (await download.value).path()).read_text(encoding="utf-8").splitlines()
    assert CLAIM in row

    await page.go_back()
    await expect(page.locator(ROWS)).to_have_count(2)
    await page.get_by_label("Topic").select_option(TOPICS.llm_outputs_topic)
    await expect(page.locator(ROWS)).to_have_text([answer.text])
    await page.get_by_role("button", name="Clear filters").click()
    await expect(page.locator(ROWS)).to_have_count(3)


async def test_a_message_shows_its_marks_diff_sources_and_graph_by_keyboard(page, monitor):
    false = "𝒜 🗼 Tower in Paris was completed in 1925."
    elements = [
        Element(head="Tower", tail="Paris", hypothesis="It is in Paris.", label="supported"),
        Element(head="tower", tail="1925", hypothesis="It is from 1925.", label="refuted"),
    ]
    parts = [
        {"text": "👩‍👩‍👧 Hi!", "label": "not_checkworthy"},
        {"text": false, "elements": elements, "evidence": [citation(url="https://a.test/x")]}
        | {"spans": [LabelledSpan(start=46, end=50, label="refuted")]},
    ]
    made = verdict("a", f"👩‍👩‍👧 Hi! {false} Bye.", parts=parts)
    await monitor.add(made)
    await page.goto(monitor.url)
    await expect(page.locator("#messages mark")).to_have_text(false)
    await expect(page.locator("#messages .fault")).to_have_text("1925")
    await page.keyboard.press("Tab")
    await page.keyboard.press("Enter")  # Skips to the feed.
    for key in ["Tab"] * 10 + ["Enter"]:
        await page.keyboard.press(key)
    view = page.get_by_role("dialog")
    assert await view.locator("mark").text_content() == false
    assert await view.locator(".fault").text_content() == "1925"
    await monitor.add(correction(made, "1925", "1889"))
    await expect(view.locator("del, ins")).to_have_text(["1925", "1889"])
    await expect(view.locator(".diff dd")).to_have_text([false, false.replace("1925", "1889")])
    await expect(view.locator("blockquote")).to_have_text("It was completed in 1889.")
    await expect(view.locator("figure a")).to_have_attribute("href", "https://a.test/x")
    await expect(view.locator(".entity text")).to_have_text(["Tower", "Paris", "1925"])
    await expect(view.locator(".link text")).to_have_text(["1 ✓", "2 ✕"])
    await expect(view).to_contain_text("A machine made this verdict")
    assert page.url == f"{monitor.url}#message={page_id(made)}"
    await page.keyboard.press("Escape")
    await expect(page.locator(".message-row")).to_be_focused()
    await expect(page).to_have_url(f"{monitor.url}#")

    await page.goto(f"{monitor.url}#message={page_id(made)}")
    await page.reload()
    await expect(view.locator("mark")).to_be_visible()
    await monitor.add(deletion("a", 1))
    await expect(view).to_contain_text("was deleted")
    await expect(page.locator("body")).not_to_contain_text("1925")


async def test_a_refresh_just_after_escape_does_not_open_the_message_again(page, monitor):
    await monitor.add(made := verdict("a", CLAIM))
    await page.goto(f"{monitor.url}#message={page_id(made)}")
    await expect(page.locator("dialog mark")).to_be_visible()
    await page.evaluate(
        "document.querySelector('dialog').close(); dispatchEvent(new Event('popstate'))"
    )
    await expect(page).to_have_url(f"{monitor.url}#")
    await expect(page.get_by_role("dialog")).to_be_hidden()


async def test_a_partial_correction_shows_its_fix_and_its_note(page, monitor):
    made = verdict("a", f"{CLAIM} It flies.", parts=[{"text": CLAIM}, {"text": "It flies."}])
    fix = correction(made, "1925", "1889")
    note = Note(text="It <b>stands</b>.", title="Tower", url="https://a.test/x", date=None)
    place = made.sentences[1].model_dump(include={"start", "end", "text"})
    fix.sentences.append(SentenceCorrection(**place, corrected_text=None, note=note))
    fix.status, fix.partial_text, fix.corrected_text = "withheld", fix.corrected_text, None
    await monitor.add(made, fix)
    await page.goto(f"{monitor.url}#message={page_id(made)}")
    await expect(page.locator("#messages .detail")).to_have_text("partly corrected")
    await expect(page.locator(".matches .grounds")).to_have_text(fix.partial_text)
    await expect(page.locator(".sentence").last).to_contain_text(f"Suggested note{note.text}")
    await expect(page.locator("figure a")).to_have_attribute("href", note.url)


@pytest.mark.parametrize("how", ["pointer", "scroll", "pause"])
async def test_the_feed_holds_still_for_a_reader_but_deleted_text_goes(page, monitor, how):
    await monitor.add(*(verdict(f"p{n}", f"Post {n}.", "supported") for n in range(20)))
    await page.goto(monitor.url)
    await expect(page.locator(ROWS)).to_have_count(20)
    await monitor.add(verdict("live", "Arrives by itself.", "supported"))
    await expect(page.locator(ROWS).first).to_have_text("Arrives by itself.")
    read = page.get_by_text("Post 15.")
    if how == "pointer":
        await read.hover()
    elif how == "scroll":
        await page.evaluate("scrollTo(0, 200)")
    else:
        await page.get_by_role("button", name="Pause").click()
    before = await read.bounding_box()
    await monitor.add(verdict("new", "Waits.", "supported"), deletion("p17", 1))
    await expect(page.locator("#messages")).not_to_contain_text("Post 17.")
    await expect(page.locator("#news")).to_have_text("↑ Show 1 new")
    assert await read.bounding_box() == before
    await page.locator("#news").click()
    await expect(page.locator(ROWS).first).to_have_text("Waits.")
    await expect(page.locator("#messages li")).to_have_count(21)


async def test_the_ranking_holds_still_for_a_reader_and_says_that_it_changed(page, monitor):
    await monitor.add(verdict("a", CLAIM))
    await page.goto(monitor.url)
    await page.locator("#claims h3").hover()
    await monitor.add(verdict("b", "Rome fell."), verdict("c", "Rome fell."))
    await expect(page.locator("#rerank")).to_be_visible()
    await expect(page.locator("#claims h3")).to_have_text([CLAIM])
    await monitor.add(deletion("a", 1))
    await expect(page.locator("#claims")).not_to_contain_text("Eiffel")
    await page.locator("#rerank").dispatch_event("click")
    await expect(page.locator("#claims h3")).to_have_text(["Rome fell."])


async def test_silence_never_looks_like_calm(page, monitor):
    alerts = page.locator("#alerts")
    await page.goto(monitor.url)
    await expect(alerts).to_contain_text("No results")
    await monitor.add(verdict("a", CLAIM, at=time.time() - HOUR), b"junk")
    await expect(alerts).to_contain_text("The last message was checked 1 h ago")
    await monitor.add(verdict("b", CLAIM))
    await expect(page.locator("#health")).to_contain_text("Live 2 messages stored")
    await expect(page.locator("#health")).to_contain_text("1 unreadable record skipped")
    await expect(alerts).to_be_empty()
    monitor.feed.reached(12_000)
    await expect(alerts).to_contain_text("12,000 results not read yet")
    monitor.feed.failed("Kafka did not answer.")
    await expect(alerts).to_contain_text("Kafka did not answer.")
    await expect(page).to_have_title("Cut off from Kafka · factstream monitor")
    monitor.task.cancel()
    await asyncio.wait([monitor.task])
    await expect(alerts).to_contain_text("The monitor does not answer")


async def test_workers_that_are_behind_or_check_nothing_never_look_like_calm(page, monitor):
    await monitor.add(verdict("a", CLAIM, "supported", posted=time.time() - 3.2 * HOUR))
    await page.goto(monitor.url)
    await expect(page.locator("#alerts")).to_contain_text("were posted 3 h ago")
    await monitor.add(*(verdict(f"u{n}", CLAIM, "unchecked") for n in range(50)))
    await expect(page).to_have_title("Not checking · factstream monitor")
    await expect(page.locator("#claims-empty")).to_contain_text("but 50 went unchecked")
    await monitor.add(verdict("b", CLAIM))
    await expect(page.locator("#alerts")).to_be_empty()


async def test_the_box_checks_a_text_behind_a_token(browser, tmp_path, indexed_checker):
    token = "a-token-of-some-length"
    login = {"username": "", "password": token}
    async with (
        running_monitor(tmp_path / "store", monitor_token=token) as monitor,
        await browser.new_context(http_credentials=login) as context,
    ):
        page = await context.new_page()
        await page.goto(monitor.url, timeout=60_000)
        await expect(page.locator("#check-note")).to_contain_text("still loading")
        button = page.get_by_role("button", name="Check")
        await expect(button).to_be_disabled()
        monitor.checking.use(indexed_checker)
        await page.locator("#check-text").fill("a" * 20_001)
        await button.click()
        await expect(page.locator("#check-outcome")).to_contain_text("the limit is 20,000")
        await page.locator("#check-text").fill(f"🗼 {CLAIM}")
        await page.locator("#check-text").press("Enter")
        await expect(page.locator("#check-result ins")).to_have_text("1889", timeout=120_000)
        await expect(page.locator("#check-outcome")).to_contain_text("Refuted")
        await expect(page.locator("#messages li")).to_have_count(0)
