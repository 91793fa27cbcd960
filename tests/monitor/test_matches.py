"""Fact-checks and scores, in the store and on the page."""

from playwright.async_api import expect

from monitor_rig import deletion, fact_check, matched, names, page_id, records, spreading, verdict

RATED = "Example Checks rated this claim ‘Pants on Fire’: Vaccines contain microchips."


def posts():
    return [
        matched("hoax", "They put chips in the shots.", "refuted", fact_check()),
        matched("debunk", "There are no chips.", "not_enough_info", fact_check("denies")),
        matched("query", "Chips, really?", "not_checkworthy", fact_check("related")),
        verdict("plain", "Rome is in Italy.", "supported", score=0.9),
    ]


def test_matches_are_found_whatever_the_label_until_they_are_edited_away(store):
    store.add(records(posts()), {})
    assert names(store, match="any") == ["query", "debunk", "hoax"]
    assert names(store, q="microchips example") == ["query", "debunk", "hoax"]
    assert names(store, match="denies") == ["debunk"]
    assert names(store, match="any", label="not_checkworthy") == ["query"]
    store.add(records([verdict("query", "Hi.", offset=1), deletion("hoax", 1)]), {})
    assert names(store, match="any") == ["debunk"]


def test_posts_that_one_fact_check_refutes_spread_as_one_claim_without_its_debunks(store):
    reworded = matched("again", "Every jab has a tracker chip.", "refuted", fact_check())
    store.add(records([*posts(), reworded]), {})
    (claim,) = spreading(store)["claims"]
    assert (claim["posts"], claim["wording_count"], claim["quote"]) == (2, 2, None)
    assert claim["fact_check"]["rating"] == "Pants on Fire"


async def test_the_page_shows_ratings_stances_and_scores(page, monitor):
    answer = verdict("answer", "It ships free.", "supported", provenance={"context": True})
    answer.score = 0.499
    await monitor.add(answer, *posts())
    await page.goto(monitor.url)
    await expect(page.locator(".against")).to_have_text(f"Makes a checked claim. {RATED}")
    await expect(page.locator("#messages .score")).to_have_text(["Ungrounded 0.49"])
    await page.get_by_label("Fact-check").select_option("Matches a fact-check")
    await expect(page.locator("#messages li")).to_have_count(3)
    await page.get_by_label("Fact-check").select_option("Denies a checked claim")
    await page.reload()
    await expect(page.locator(".matched")).to_have_text([f"Denies a checked claim. {RATED}"])

    await page.locator(".message-row").click()
    view = page.get_by_role("dialog")
    await expect(view.locator(".matches")).to_contain_text(f"Denies a checked claim. {RATED}")
    await expect(view.locator("figcaption bdi")).to_have_text(
        ["No chips", "2026-02-11", "checks.test ↗"]
    )
    await expect(view.locator("#message-body :is(.refuted, .caution)")).to_have_count(0)

    await page.goto(f"{monitor.url}#message={page_id(posts()[0])}")
    await expect(view.locator(".sentence figure")).to_contain_text(RATED)
    await expect(view.locator("blockquote, .matches, .score")).to_have_count(0)
    await page.goto(f"{monitor.url}#message={page_id(answer)}")
    await expect(view.locator(".score")).to_have_text("Ungrounded 0.49")
