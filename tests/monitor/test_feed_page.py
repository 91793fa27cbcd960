"""The feed in Chromium: what it announces, counts and exports, wide and on a phone."""

import csv
import time
from itertools import chain

from playwright.async_api import expect

from factstream.evidence.web.gaps import GapReason
from factstream_schemas import DeadLetterReason
from factstream_schemas.reasons import DEAD_LETTER_REASONS, SENTENCE_REASONS, WITHHELD_REASONS
from monitor_rig import HOUR, correction, deletion, page_id, verdict

CLAIM = "The Eiffel Tower was completed in 1925."
ROWS = "#messages .excerpt"
PHONE = {"width": 375, "height": 667}


def posts(count, label="supported"):
    return [verdict(f"p{n}", f"Post {n}.", label) for n in range(count)]


async def exported(page, monitor):
    reply = await monitor.client.get(await page.locator("#export").get_attribute("href"))
    return [row["text"] for row in csv.DictReader(reply.text.splitlines())]


async def is_uncovered(locator):
    return await locator.evaluate(
        """(element) => {
            const { x, y, width } = element.getBoundingClientRect();
            return element.contains(document.elementFromPoint(x + width / 2, y + 4));
        }"""
    )


async def test_a_scrolled_feed_announces_posts_that_were_edited_into_false_ones(page, monitor):
    await monitor.add(*posts(40))
    await page.goto(monitor.url)
    await expect(page.locator("#count")).to_have_text("40 messages")
    await page.evaluate("scrollTo(0, 900)")
    news = page.locator("#news")
    await monitor.add(verdict("p10", CLAIM, offset=1))  # The last row that is shown.
    await expect(news).to_have_text("↑ Show 1 changed (1 refuted)")
    await expect(page.locator(ROWS).last).to_have_text(CLAIM)
    # One from below the list is edited, and then buried under more than a page of others.
    await monitor.add(verdict("p2", "Rome fell.", offset=1), deletion("p20", 1))
    await monitor.add(*(verdict(f"n{n}", "News.", "supported") for n in range(35)))
    await expect(news).to_have_text("↑ Show 36 new, 1 changed (2 refuted)")
    await expect(news).to_be_in_viewport()

    await page.get_by_role("button", name="Show older messages").click()
    await expect(page.locator(ROWS).last).to_have_text("Post 0.")
    await news.click()
    await expect(page.locator(ROWS).first).to_have_text("News.")
    await expect(news).to_be_hidden()


async def test_a_held_feed_lists_what_the_export_has(page, monitor):
    late, *made = posts(4, "refuted")
    await monitor.add(late, *made, *map(correction, made))
    await page.goto(f"{monitor.url}#label=refuted&correction=withheld")
    await expect(page.locator(ROWS)).to_have_count(3)
    await page.get_by_role("button", name="Pause").click()
    await page.locator(".message-row").first.focus()
    await monitor.add(verdict("p3", "Put right.", "supported", offset=1))
    gone = page.locator("#messages .gone")
    await expect(gone).to_contain_text("no longer matches the filters. It is now “Supported”")
    await expect(gone).to_be_focused()
    await expect(page.locator("#count")).to_have_text("2 messages")
    await expect(page.locator(ROWS)).to_have_text(await exported(page, monitor))
    await expect(page.locator("#news")).to_have_text("↑ Refresh the list")

    await monitor.add(correction(late), deletion("p3", 2))  # It now matches, and is the oldest.
    await expect(gone).to_contain_text("was deleted")
    await expect(page.locator("#news")).to_have_text("↑ Show 1 new (1 refuted)")
    await page.locator("#news").click()
    await expect(page.locator("#messages li p")).to_have_text(["Post 2.", "Post 1.", "Post 0."])


async def test_a_claims_posts_are_those_of_its_period_in_the_feed_and_the_export(page, monitor):
    ages = [0.5 * HOUR] * 4 + [3 * HOUR] * 7
    await monitor.add(
        *(verdict(f"p{n}", CLAIM, posted=time.time() - age) for n, age in enumerate(ages))
    )
    await page.goto(f"{monitor.url}#hours=1")
    await page.get_by_role("link", name="4 posts").click()
    await expect(page.locator("#count")).to_have_text("4 messages")
    await expect(page.locator(".chip")).to_have_text(["One claim", "Posted in the last hour"])
    await expect(page.locator(ROWS)).to_have_count(4)
    assert len(await exported(page, monitor)) == 4

    await page.get_by_role("button", name="All", exact=True).click()
    await page.get_by_role("link", name="11 posts").click()
    await expect(page.locator("#count")).to_have_text("11 messages")
    assert len(await exported(page, monitor)) == 11
    await page.get_by_label("Period").select_option("1")
    await expect(page.locator(ROWS)).to_have_count(4)


async def test_showing_more_moves_the_focus_to_what_was_added(page, monitor):
    await monitor.add(
        *(verdict(f"p{n}", f"The bridge is {n % 12} metres long.") for n in range(33))
    )
    await page.goto(monitor.url)
    for name, rows, first in [
        ("Show older messages", ".message-row", 30),
        ("Show more claims", "#claims h3 a", 10),
    ]:
        button = page.get_by_role("button", name=name)
        await expect(button).to_be_visible()
        await button.press("Enter")
        await expect(page.locator(rows).nth(first)).to_be_focused()
        await expect(page.locator(rows).nth(first)).to_be_in_viewport()
        await expect(button).to_be_hidden()


async def test_a_phone_opens_a_shared_address_at_its_filters_and_shows_an_outage(page, monitor):
    await monitor.add(*(verdict(f"p{n}", f"COVID-19 killed {n},000 in Łódź.") for n in range(12)))
    await page.set_viewport_size(PHONE)
    await page.goto(f"{monitor.url}#q=covid19+lodz&label=refuted")
    summary = page.locator("#filtered")
    await expect(summary).to_be_in_viewport(ratio=1)
    await expect(summary.locator(".chip")).to_have_text(["Search: covid19 lodz", "Refuted"])
    await expect(page.locator("#count")).to_have_text("12 messages")

    monitor.feed.failed("Kafka did not answer.")
    await expect(page.locator(".alert")).to_be_in_viewport(ratio=1)
    await page.evaluate("scrollBy(0, 500)")
    await monitor.add(verdict("new", "COVID-19 left Łódź."))
    await expect(page.locator("#news")).to_be_visible()
    assert await is_uncovered(page.locator(".alert"))
    assert await is_uncovered(page.locator("#news"))

    await page.evaluate("scrollTo(0, 0)")
    await page.goto(f"{monitor.url}#q=1000")  # Pasted into the same tab.
    await expect(page.locator(ROWS)).to_have_text(["COVID-19 killed 1,000 in Łódź."])
    await expect(summary).to_be_in_viewport(ratio=1)
    assert await is_uncovered(page.locator("#feed-title"))


async def test_every_reason_is_put_in_words_and_an_unknown_one_still_shows(page, monitor):
    codes = {*chain(*SENTENCE_REASONS.values(), WITHHELD_REASONS, DEAD_LETTER_REASONS)}
    assert codes >= {*GapReason, *DeadLetterReason, "lead_in", "model_refused", "undated_evidence"}
    codes = [*codes, "solar_flare", "constructor"]
    parts = [{"text": f"Part {n}.", "reason": code} for n, code in enumerate(codes)]
    made = verdict("all", " ".join(part["text"] for part in parts), "unchecked", parts=parts)
    await monitor.add(made)
    for code in ("web_cap_reached", "solar_flare"):
        await monitor.add(verdict(code, "A.", "unchecked", parts=[{"text": "A.", "reason": code}]))
    await page.goto(f"{monitor.url}#message={page_id(made)}")
    await expect(page.locator("#messages .detail")).to_contain_text(
        ["solar flare", "the day's searches are spent"]
    )
    await expect(page.locator(".sentence")).to_have_count(len(codes))
    shown = [text.strip() for text in await page.locator(".sentence .detail").all_text_contents()]
    bare = [text for text in shown if text.startswith("Reason:")]
    assert bare == ["Reason: solar flare.", "Reason: constructor."]
    assert len(set(shown)) == len(codes)
