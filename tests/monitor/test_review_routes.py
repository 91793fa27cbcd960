import pytest

from fake_checker import FakeChecker
from monitor_rig import deletion, page_id, stored, until, verdict

FALSE = "The Eiffel Tower was completed in 1925."
MADE = verdict("a", FALSE)
BODY = {"scope": "claim", "message": page_id(MADE), "sentence": 0, "text": FALSE, "seen": None}


@pytest.fixture
async def send(monitor):
    await monitor.add(MADE)
    key = monitor.reviewers.add("ann")

    async def send(path="/api/reviews", auth=("", key), **changes):
        return await monitor.client.post(
            path, json=BODY | {"label": "refuted"} | changes, auth=auth
        )

    return send


async def test_only_the_credential_names_the_reviewer(send, monitor):
    assert (await send(auth=None, reviewer="bo")).status_code == 403
    review = (await send(reviewer="bo")).json()["review"]
    assert review["reviewer"] == "ann"
    assert (await send(f"/api/reviews/{review['id']}/withdrawal", auth=None)).status_code == 403
    (exported,) = (await monitor.client.get("/api/claim-reviews.json")).json()
    assert (exported["claimReviewed"], exported["author"]["name"]) == (FALSE, "ann")


async def test_a_bad_review_is_refused_with_its_cause_and_changes_nothing(send, monitor):
    for changes, status, cause in [
        ({"label": "unchecked"}, 400, "no decision"),
        ({"url": "javascript:alert(1)"}, 400, "http or https"),
        ({"note": "a" * 2001}, 400, "2000"),
        ({"scope": "message", "sentence": 1}, 400, "no such sentence"),
        ({"text": "What it said before."}, 409, "edited"),
        ({"message": "0" * 32}, 404, "deleted"),
        ({"path": "/api/reviews/nope/withdrawal"}, 400, "no review"),
    ]:
        reply = await send(**changes)
        assert (reply.status_code, cause in reply.json()["message"]) == (status, True), changes
    assert monitor.moderation.reviews.all() == []


async def test_a_checked_text_gets_the_review_of_its_claim(send, monitor):
    checker, matcher = FakeChecker(), monitor.moderation.matcher
    checker.find_copies, checker.stance_on = matcher.find_copies, matcher.stance_on
    monitor.checking.use(checker)
    await send()
    answer = (await monitor.client.post("/v1/check", json={"text": FALSE})).json()
    assert answer["verdict"]["label"] == "refuted"
    assert answer["verdict"]["review"]["machine_label"] == "supported"
    assert answer["correction"]["verdict_id"] == answer["verdict"]["id"]


async def test_a_review_gives_no_reader_the_old_text_or_the_author_of_its_post(send, monitor):
    await monitor.add(verdict("a", FALSE, offset=1, author="zebra"))
    assert (await send(scope="message")).is_success
    await monitor.add(verdict("a", "Put right.", offset=2))
    message = (await monitor.client.get(f"/api/messages/{page_id(MADE)}")).text
    await monitor.add(deletion("a", 3))
    for answer in (message, (await monitor.client.get("/api/reviews")).text):
        assert '"reviewer":"ann"' in answer
        assert FALSE not in answer and "zebra" not in answer


async def test_a_withdrawn_review_leaves_no_correction_on_a_post_that_had_none(send, monitor):
    store = monitor.feed.store
    await monitor.add(verdict("a", FALSE, "not_enough_info", offset=1))
    review = (await send()).json()["review"]
    await until(lambda: stored(store)[0].correction)
    await send(f"/api/reviews/{review['id']}/withdrawal")
    await until(lambda: stored(store)[0].verdict.review is None)
    assert stored(store)[0].correction is None
