"""Hostile text, and another site, in Chromium."""

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from playwright.async_api import expect

from factstream_schemas import Element, RefinedClaim
from monitor_rig import citation, correction, fact_check, page_id, verdict

MARKUP = (
    "<script>alert(1)</script><img src=x onerror=alert(1)></svg><iframe srcdoc=x></iframe>"
    "\"'><style>*{display:none}</style>&lt;{{1+1}}${1}"
)
BAD_LINKS = [
    *("javascript:alert(1)", " JaVa\nScript:alert(1)//https://a.test", "data:text/html,x"),
    *("//a.test", "/api/export.csv", "file:///x", "https://trusted.test@a.test/", "https://"),
]


def hostile(text, topic="t"):
    part = {
        "text": text,
        "claim": f"{text}!",
        "reason": text,
        "elements": [Element(head=text, tail="__proto__", hypothesis=text, label="refuted")],
        "refined_claims": [RefinedClaim(claim=text, label="refuted")],
        "evidence": [citation(text, id=text, title=text, date=text, url=text)],
    }
    about = {"metadata": {text: text, "url": text}, "provenance": {"engine": text}}
    made = verdict(text, text, parts=[part], created_at=text, topic=topic, **about)
    published = dict.fromkeys(["claim", "rating", "title", "publisher", "date", "url"], text)
    made.fact_checks = [fact_check(**published)]
    return made, correction(made, text[:3], text)


async def test_markup_stays_text_everywhere_and_nothing_is_fetched(page, monitor):
    made, fix = hostile(MARKUP, topic=MARKUP)
    await monitor.add(made, fix)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    await page.goto(f"{monitor.url}#message={page_id(made)}&label={MARKUP[:30]}&q=<script>")
    for place in [
        ".excerpt",
        ".post",
        ".against > q:not(:has(bdi))",
        "blockquote",
        "ins",
        ".graph li .theirs",
    ]:
        await expect(page.locator(place)).to_have_text(MARKUP)
    await expect(page.locator("#claims h3")).to_have_text(f"{MARKUP}!")
    await expect(page.locator(":is(.matched, .rated) bdi")).to_have_text([MARKUP] * 6)
    await expect(
        page.locator("body :is(script, iframe, style), main img, dialog img")
    ).to_have_count(0)
    assert all(url.startswith(monitor.url) and not url.endswith("/x") for url in requested)


async def test_only_http_and_https_become_links_which_show_their_host(page, monitor):
    evidence = [citation(url=url) for url in [*BAD_LINKS, "HTTP://a.test/", "https://аpple.test/"]]
    parts = [{"text": "It fell.", "evidence": evidence}]
    made = verdict("a", "It fell.", parts=parts, metadata={"url": BAD_LINKS[0]})
    made.fact_checks = [fact_check(url=url) for url in BAD_LINKS]
    await monitor.add(made)
    await page.goto(f"{monitor.url}#message={page_id(made)}")
    await expect(page.locator("dialog a[target]")).to_have_text(["a.test ↗", "xn--pple-43d.test ↗"])


@pytest.mark.parametrize("width", [320, 1280])
async def test_no_text_turns_covers_or_widens_the_page(page, monitor, width):
    text = "abc\u202e\u2067def\0 Z" + "\u0301" * 300 + " مرحبا " + "W" * 3000 + "\n" * 50 + "."
    made, fix = hostile(text, topic="t" * 249)
    made.sentences.append(made.sentences[0].model_copy(update={"start": -5, "end": 10**9}))
    await monitor.add(made, fix)
    await page.set_viewport_size({"width": width, "height": 800})
    await page.goto(f"{monitor.url}#message={page_id(made)}")
    await expect(page.locator(".post")).to_contain_text("abc‹U+202E›‹U+2067›def‹U+0000›")
    await expect(page.locator("#claims li:first-child, #messages li")).to_have_count(2)
    assert not {"\u202e", "\u2067"} & set(await page.locator("body").text_content())
    for box in ["html", "dialog"]:
        assert await page.locator(box).evaluate("box => box.scrollWidth <= box.clientWidth")
    for row in await page.locator("#claims li, #messages li").all():
        assert (await row.bounding_box())["height"] < 300


async def test_another_site_can_only_link_to_it_and_learns_no_referrer(browser, monitor):
    referrers = []

    async def other_page(request):
        referrers.append(request.headers.get("Referer"))
        frame_and_link = f'<iframe src="{monitor.url}"></iframe><a href="{monitor.url}">Go</a>'
        return web.Response(text=frame_and_link, content_type="text/html")

    app = web.Application()
    app.router.add_get("/", other_page)
    async with TestServer(app, host="127.0.0.1") as other, await browser.new_context() as context:
        context.set_default_timeout(60_000)
        await monitor.add(verdict("a", "It fell.", metadata={"url": str(other.make_url("/"))}))
        asked = []
        monitor.checking.check = asked.append
        page = await context.new_page()
        await page.goto(str(other.make_url("/")))
        attempts = """async (url) => {
            const post = {method: "POST", body: '{"text": "x"}'};
            const tries = await Promise.allSettled([
                fetch(url + "api/messages"),
                fetch(url + "api/messages", {mode: "no-cors"}),
                fetch(url + "v1/check", {...post, mode: "no-cors"}),
                fetch(url + "v1/check", {...post, headers: {"Content-Type": "application/json"}}),
            ]);
            return tries.map((one) => one.status);
        }"""
        assert await page.evaluate(attempts, monitor.url) == ["rejected"] * 4
        assert asked == []
        await expect(page.frame_locator("iframe").locator("#feed")).to_have_count(0)

        await page.get_by_role("link", name="Go").click()
        await page.locator(".message-row").click()
        async with context.expect_page() as opening:
            await page.locator("dialog a[target]").click()
        opened = await opening.value
        await opened.wait_for_load_state()
        assert (referrers, await opened.evaluate("opener")) == ([None, None], None)
