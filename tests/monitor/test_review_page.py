"""Reviewing in Chromium: signing in, a claim's page, the queue, and two reviewers at once."""

import asyncio
import json
import time

import pytest
from playwright.async_api import expect

from factstream.moderation import Post
from factstream_producers import BrokerError
from factstream_producers.topics import ensure_topics
from harness import KafkaCluster, ScriptedChecker
from monitor_rig import (
    HOUR,
    citation,
    correction,
    deletion,
    fact_check,
    page_id,
    running_monitor,
    stored,
    until,
    verdict,
)
from review_rig import decision, reviewed_worker

RUMOUR, REWORDED = "The hospital will close soon.", "Soon the hospital will close!"
FALSE = "The Eiffel Tower was completed in 1925."


def rumours():
    def post(number, text, author):
        parts = [{"text": text, "evidence": [citation("The hospital has 40 beds.")]}]
        about = {
            "author": author,
            "posted": time.time() - HOUR,
            "fact_checks": [fact_check("related")],
        }
        return verdict(f"r{number}", text, "not_enough_info", parts=parts, **about)

    return [*map(post, range(4), [RUMOUR] * 3 + [REWORDED], ["ann", "ann", "bo", "cy"])]


def labels(monitor):
    return {m.verdict.message_id: m.verdict.label for m in stored(monitor.feed.store)}


@pytest.fixture
async def signed_in(page, monitor):
    await page.goto(monitor.link_for("Zoë"))
    await expect(page.locator("#session")).to_contain_text("Zoë")
    return page


async def test_a_link_signs_in_where_readers_need_a_token(page, tmp_path):
    async with running_monitor(
        tmp_path / "store", monitor_token="a-token-of-some-length"
    ) as monitor:
        await monitor.add(verdict("a", FALSE))
        link = monitor.link_for("Zoë")
        await page.goto(link[:-1])
        await expect(page.get_by_role("alert")).to_contain_text("does not sign anybody in")
        await page.get_by_label("Your sign-in link").fill(f" {link} ")
        await page.keyboard.press("Enter")
        await expect(page.locator("#session")).to_contain_text("Zoë")
        key = link.partition("=")[2]
        assert key not in page.url + json.dumps(await page.context.cookies())
        async with page.expect_download() as download:
            await page.get_by_role("link", name="Export CSV").click()
        assert FALSE in (await (await download.value).path()).read_text(encoding="utf-8")
        async with page.expect_response(lambda reply: reply.status == 401):
            await page.get_by_role("button", name="Sign out").click(no_wait_after=True)


async def test_a_rumour_is_ranked_and_has_a_page_that_a_reader_can_share(page, monitor):
    alone = [
        verdict(f"s{n}", "The mayor owns it.", "not_enough_info", author="x") for n in range(9)
    ]
    await monitor.add(*rumours(), *alone, verdict("f", FALSE))
    await page.goto(monitor.url)
    await expect(page.locator("#claims h3")).to_have_text([RUMOUR, FALSE])
    for text in ["Unverified", "3 authors", "4 posts", "2 wordings", "↑ rising +3"]:
        await expect(page.locator("#claims li").first).to_contain_text(text)
    await page.get_by_role("link", name=RUMOUR, exact=True).click()
    await page.reload()
    claim = page.get_by_role("article", name=RUMOUR)
    await expect(claim.locator(".wording")).to_have_text([f"3×{RUMOUR}", f"1×{REWORDED}"])
    await expect(claim.locator(".message-row")).to_have_count(4)
    for text in ["The hospital has 40 beds.", "does not settle it", "Pants on Fire", "First seen"]:
        await expect(claim).to_contain_text(text)
    await expect(claim.locator("form")).to_be_hidden()

    await claim.get_by_role("link", name="Sign in").click()
    await page.get_by_label("Your sign-in link").fill(monitor.link_for("Zoë"))
    await page.keyboard.press("Enter")
    await expect(claim.locator("form")).to_contain_text("4 stored posts")
    await claim.locator(".chip a").click()
    await expect(page.locator("#filtered")).to_contain_text("2 messagesBy ann")


async def test_a_claim_says_how_many_of_its_posts_its_label_rests_on(page, monitor):
    made = verdict("f", RUMOUR)
    await monitor.add(*rumours(), made)
    await page.goto(monitor.url)
    await expect(page.locator("#claims .about")).to_contain_text(
        "Refuted5 posts2 wordings1 refuted"
    )
    await monitor.moderation.review_claim(Post(made), decision("supported"), seen=None)
    await page.goto(f"{monitor.url}#only=supported")
    await page.locator("#claims h3 a").click()
    await expect(page.locator("#claim-head")).to_contain_text("5 (4 not reviewed)")


async def test_the_queue_is_worked_by_keyboard_alone(signed_in, monitor):
    page, press = signed_in, signed_in.keyboard.press
    await monitor.add(*rumours(), verdict("f", FALSE))
    await page.get_by_role("link", name="Review queue").press("Enter")
    title = page.locator("#claim-title")
    for key, text in [("k", RUMOUR), ("j", FALSE), ("k", RUMOUR)]:
        await press(key)
        await expect(title).to_have_text(text)
    await press("1")
    await page.keyboard.type("It is just a joke, 1 of 2.")
    await press("Tab")
    await page.keyboard.type("https://a.test/x")
    for key, text in [("Escape", RUMOUR), ("j", FALSE), ("k", RUMOUR)]:  # The draft is kept.
        await press(key)
        await expect(title).to_have_text(text)
    await press("Control+Enter")
    await expect(title).to_have_text(FALSE)
    await expect(page.locator("#claim-receipt")).to_contain_text("4 posts updated")
    (review,) = monitor.moderation.reviews.in_force()
    said = (review.reviewer, review.scope, review.note, review.url)
    assert said == ("Zoë", "claim", "It is just a joke, 1 of 2.", "https://a.test/x")
    await until(lambda: set(labels(monitor).values()) == {"refuted"})

    await press("Control+z")
    await expect(title).to_have_text(RUMOUR)
    await expect(page.locator("#claim .history")).to_contain_text("Zoë withdrew the review")
    await until(lambda: labels(monitor)["r3"] == "not_enough_info")
    for key, following in [("3", title), ("1", page.locator("#queue-empty"))]:
        await press(key)
        await expect(page.locator("#claim [data-part=save]")).to_have_text("Confirm")
        await press("Control+Enter")
        await expect(following).to_contain_text(FALSE if key == "3" else "No unreviewed claim")
    await expect(page.locator("#queue-count")).to_have_text("Nothing to review")


async def test_an_overruled_message_shows_its_review_everywhere(signed_in, monitor):
    page, made, note = signed_in, verdict("f", FALSE), "<b>=1+1</b>"
    await monitor.add(made, correction(made, "1925", "1889"), verdict("copy", FALSE))
    await page.locator(".message-row").last.click()
    view = page.get_by_role("dialog")
    await view.get_by_label("Supported").check()
    await view.get_by_label("Note").fill(note)
    await view.get_by_role("button", name="Overrule").click()
    await expect(view.locator("aside .review")).to_contain_text(f"{note}It is a review of this mes")
    await expect(view.locator("ins, .caution")).to_have_count(0)
    await until(lambda: labels(monitor) == {"f": "supported", "copy": "refuted"})
    await page.keyboard.press("Escape")
    await page.get_by_label("Review", exact=True).first.select_option("Reviewed")
    await expect(page.locator("#messages .detail")).to_have_text(["Reviewed by Zoë"])
    row = (await monitor.client.get("/api/export.csv?reviewed=true")).text.splitlines()[1]
    assert '"Zoë"' in row and row.endswith(f'"message","supported","{note}","","refuted"')

    await page.get_by_role("link", name="Reviews", exact=True).click()
    async with page.expect_download() as download:
        await page.get_by_role("link", name="Export as eval cases").click()
    assert json.loads((await (await download.value).path()).read_bytes())["accept"] == ["supported"]
    await page.get_by_role("button", name="Withdraw").click()
    await expect(page.locator("#log-rows li")).to_have_count(2)
    await until(lambda: labels(monitor)["f"] == "refuted")
    await monitor.add(deletion("f", 1))
    await expect(page.locator("#log")).not_to_contain_text("Eiffel")


@pytest.mark.parametrize("page_knows", [True, False])
async def test_a_review_made_meanwhile_is_shown_and_nothing_typed_is_lost(
    signed_in, monitor, page_knows
):
    page, made = signed_in, verdict("f", FALSE)
    await monitor.add(made)
    await page.goto(f"{monitor.url}#message={page_id(made)}")
    view = page.get_by_role("dialog")
    await view.get_by_label("Not enough info").check()
    await view.get_by_label("Note").fill("Mine.")
    if not page_knows:
        status = (await monitor.client.get("/api/status")).json() | {"reviewer": "Zoë"}
        await page.route("**/api/status?*", lambda route: route.fulfill(json=status))
    theirs = decision("supported", "bo", note="Theirs.")
    await monitor.moderation.review_message(Post(made), theirs, seen=None)
    notice, saved = view.locator("[data-part=change]"), asyncio.Event()

    async def once_saved(route):
        await saved.wait()
        await route.continue_()

    if page_knows:
        await expect(notice).to_contain_text("Theirs.")
        # The draft is back before its message is, and saving it then must count.
        await page.route("**/api/messages/*", once_saved)
        await page.reload()
        await expect(view.get_by_label("Note")).to_have_value("Mine.")
    await view.get_by_label("Note").press("Control+Enter")
    saved.set()
    await expect(notice).to_be_focused()
    await expect(notice).to_contain_text("bo reviewed this while you were writing")
    await expect(view.get_by_label("Note")).to_have_value("Mine.")
    assert len(monitor.moderation.reviews.all()) == 1
    await notice.get_by_role("button", name="Replace it with mine").click()
    await expect(view.locator(".history")).to_contain_text("Mine.")
    await expect(view.locator(".history")).to_contain_text("Theirs.")
    await expect(view.get_by_role("button", name="Undo")).to_have_count(0)


async def test_a_draft_outlasts_an_outage_an_edit_and_a_deletion(signed_in, monitor, monkeypatch):
    page, made = signed_in, verdict("f", FALSE)
    await monitor.add(made)
    await page.locator(".message-row").click()
    view = page.get_by_role("dialog")
    await view.get_by_label("Refuted").check()
    await view.get_by_label("Note").fill("Mine.")

    async def down(*_, **__):
        raise BrokerError("Kafka did not answer.")

    monkeypatch.setattr(monitor.moderation, "review_message", down)
    await view.get_by_role("button", name="Confirm").click()
    await expect(view).to_contain_text("Not saved. Kafka did not answer.")
    await monitor.add(verdict("f", "Put right.", "supported", offset=1))
    await expect(view).to_contain_text("The post was edited while you were writing")
    await monitor.add(deletion("f", 2))
    await expect(view).to_contain_text("There is nothing left to review")
    await expect(view.get_by_label("Note")).to_have_value("Mine.")


async def test_a_claim_and_the_queue_fit_a_phone_whatever_the_text(signed_in, monitor):
    page, text = signed_in, "<img src=x>\u202e " + "W" * 300
    made = verdict("a", text, author=text)
    await monitor.add(made, verdict("b", text, author=text))
    await page.set_viewport_size({"width": 320, "height": 640})
    await page.get_by_role("link", name="Review queue").click()
    await page.locator("#claim").get_by_label("Refuted", exact=False).first.check()
    await page.locator("#claim").get_by_label("Note").fill(text)
    for last, shown in [("Confirm", "#claim-receipt q"), ("Reviews", "#log-rows .grounds")]:
        assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        await page.get_by_text(last, exact=True).first.click()
        await expect(page.locator(shown)).to_contain_text("<img src=x>‹U+202E›")
    assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")


async def test_on_kafka_a_review_reaches_later_copies_and_outlasts_the_store(
    page, tmp_path, kafka, kafka_topics
):
    name, claim = kafka_topics.reviews_topic, "It is a false alarm."
    await ensure_topics(kafka, [name], create=[name], reviews_topic=name)
    reviewed = page.locator("#claim .message-row", has_text="SupportedReviewed by Zoë")
    async with (
        KafkaCluster(kafka_topics, kafka) as cluster,
        reviewed_worker(cluster, ScriptedChecker()),
    ):
        await cluster.post(claim, "first")
        async with running_monitor(tmp_path / "store", cluster) as monitor:
            await page.goto(monitor.link_for("Zoë"))
            await page.get_by_role("link", name=claim, exact=True).click()
            await page.locator("#claim").get_by_label("Supported").check()
            await page.get_by_role("button", name="Overrule").click()
            await expect(reviewed).to_have_count(1)
            await cluster.post(claim, "later")
            await expect(reviewed).to_have_count(2)
            address = page.url.partition("#")[2]
        async with running_monitor(tmp_path / "rebuilt", cluster) as monitor:
            await page.goto(monitor.link_for("bo"))
            await expect(page.locator("#session")).to_contain_text("bo")
            await page.goto(f"{monitor.url}#{address}")
            await expect(reviewed).to_have_count(2)
            await page.get_by_role("button", name="Withdraw").click()
            await expect(page.locator("#claim .message-row > .about .refuted")).to_have_count(2)
