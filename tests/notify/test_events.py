import json
import re
import sqlite3
import time
from contextlib import closing

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from factstream.monitor.settings import MonitorStoreSettings
from factstream.monitor.store import ResultStore
from factstream.notify.settings import NotifySettings
from factstream.notify.slack import slack_message
from factstream.notify.store import NotifyStore
from factstream.runtime.digests import digest
from factstream.runtime.errors import FactstreamError
from factstream_schemas import LatestResults, VerdictReview
from factstream_schemas.events import Case
from generate import ROOT
from monitor_rig import (
    DAY,
    HOUR,
    bytes_on_disk,
    citation,
    correction,
    deletion,
    fact_check,
    matched,
    moment,
    records,
    verdict,
)
from notify_rig import SCHEMA, drain, take_in

TEXT = "The Eiffel Tower was completed in 1925."
KEY = "factstream.posts/p"


def story(store, *results):
    take_in(store, *results)
    return [(event.type.partition(".")[2], event.reason) for event in drain(store)]


def reviewed(name, label, at=None, scope="message", **fields):
    review = VerdictReview(
        id=label,
        reviewer="ann",
        label=label,
        reviewed_at=moment(at),
        machine_label="refuted",
        scope=scope,
    )
    parts = [{"text": TEXT, "review_id": label}]
    return verdict(name, TEXT, label, id=f"review-{label}", review=review, parts=parts, **fields)


def test_each_change_makes_one_event_and_a_repeat_none(store):
    first, edit = verdict("p", TEXT), verdict("p", "It was completed in 1926.", offset=1)
    other_source = [{"text": TEXT, "evidence": [citation("It opened in 1889.")]}]
    steps = [
        (verdict("true", TEXT, "supported"), []),
        (deletion("true", 1), []),
        (first, [("opened", "checked")]),
        (first, []),
        (correction(first), []),
        (verdict("p", TEXT, id="same-again", metadata={"likes": 3}), []),
        (verdict("p", TEXT, id="rechecked", parts=other_source), [("updated", "rechecked")]),
        (correction(edit, "1926", "1889"), []),
        (edit, [("updated", "edited")]),
        (correction(edit, "1926", "March 1889"), [("updated", "corrected")]),
        (first, []),
        (verdict("p", edit.text, "supported", offset=1), [("withdrawn", "rechecked")]),
        (verdict("p", TEXT, offset=2), [("opened", "checked")]),
        (reviewed("p", "refuted", offset=2), [("updated", "reviewed")]),
        (reviewed("p", "supported", time.time() + 1, offset=2), [("withdrawn", "reviewed")]),
        (verdict("p", TEXT, offset=2), []),
        (verdict("p", "Still 1925.", offset=4), [("opened", "checked")]),
        (deletion("p", 3), []),
        (deletion("p", 5), [("withdrawn", "deleted")]),
        (deletion("p", 5), []),
        (edit, []),
    ]
    assert [story(store, result) for result, _ in steps] == [events for _, events in steps]


@pytest.mark.parametrize(
    ("said", "reason", "by"),
    [("refuted", "reviewed", "a reviewer"), ("supported", "checked", "an automatic check")],
)
def test_a_case_is_a_reviewers_only_if_the_reviewer_refuted_it(store, said, reason, by):
    review = reviewed("p", said, scope="claim").review
    take_in(store, verdict("p", TEXT, review=review))
    (event,) = drain(store)
    assert (event.reason, slack_message(event)["text"]) == (reason, f"Refuted by {by}")


VERSIONS = [
    verdict("p", f"Version {n} is from 1925.", label, offset=n)
    for n, label in [(0, "refuted"), (1, "supported"), (2, "refuted"), (4, "refuted")]
]
RESULTS = [*VERSIONS, deletion("p", 3), *(correction(v, "1925", "1889") for v in VERSIONS[::2])]


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.lists(st.sampled_from(RESULTS), max_size=3), st.booleans())))
def test_a_receiver_ends_with_the_readers_result_in_any_order(store, batches):
    take_in(store, deletion("p", 99))
    store.clear()
    drain(store)
    latest, events = LatestResults(), []
    for batch, receiver_is_up in batches:
        store.add(records(batch), {})
        store.queue_cases()
        events += drain(store) if receiver_is_up else []
        for result in batch:
            latest.apply(result)
    events += drain(store)
    is_open = False
    for event in events:
        assert event.reason == "deleted" or is_open == (event.type != "case.opened")
        is_open = event.type != "case.withdrawn"
    current = latest.verdict(KEY)
    assert is_open == bool(current and current.label == "refuted")
    assert not is_open or events[-1].data == Case.of(current, latest.correction(KEY))


@pytest.mark.parametrize(
    ("name", "metadata", "url"),
    [
        ("p", {"url": "https://social.test/@ann/1"}, "https://social.test/@ann/1"),
        ("p", {"url": "javascript:alert(1)"}, None),
        ("p", {"url": ["https://social.test/"]}, None),
        ("at://did:plc:a/app.bsky.feed.post/3k", {}, "https://bsky.app/profile/did:plc:a/post/3k"),
        ("20", {"format": "x"}, "https://x.com/i/web/status/20"),
    ],
)
def test_a_case_has_the_author_the_address_and_the_source(name, metadata, url):
    post = matched(
        name, "They chip us.", "refuted", fact_check(), metadata=metadata | {"author": 7}
    )
    case = Case.of(post, None)
    (source,) = case.false_sentences[0].sources
    assert (case.author, case.url, source.url) == ("7", url, "https://checks.test/chips")
    assert source.quote.startswith("Example Checks rated this claim 'Pants on Fire'")


def test_the_documented_event_fits_the_schema():
    page = (ROOT / "docs/moderation.md").read_text()
    event = json.loads(re.search(r"(?s)```json\n(.*?)```", page)[1])
    assert SCHEMA.is_valid(event) and not SCHEMA.is_valid(event | {"data": {}})


def test_a_deleted_posts_words_leave_the_queue_and_the_file(store):
    posts = [
        verdict(f"p{n}", f"Zanzibar {n} dates from 1925.", metadata={"author": f"Quentin{n}x"})
        for n in range(30)
    ]
    take_in(store, *posts, *(correction(post, "1925", "1889") for post in posts))
    take_in(store, verdict("p4", "Zanzibar 4 is old.", "supported", offset=1))
    take_in(store, *(deletion(f"p{n}", 2) for n in range(0, 30, 2)))
    store.prune()
    held = bytes_on_disk(store)
    for n in range(30):
        assert (b"Zanzibar %d " % n in held) == (b"Quentin%dx" % n in held) == bool(n % 2)
    events = drain(store)
    assert [e.reason for e in events if e.data.message_id == "p4"] == ["deleted"]
    assert [e.reason for e in events if e.data.message_id == "p5"] == ["checked", "corrected"]


def test_erasing_an_author_withdraws_their_cases_and_no_input_can_imitate_it(store):
    story(store, *(verdict(name, TEXT, author=name, at=time.time() - 60) for name in ("p", "q")))
    imitation = deletion(f"author:{digest('p').hex()}", 1)
    imitation.source_timestamp = int(time.time() * 1000)
    assert story(store, imitation) == []
    take_in(store, imitation.model_copy(update={"source_topic_id": "erased"}))
    assert [(event.reason, event.data.key) for event in drain(store)] == [("deleted", KEY)]


def test_a_message_whose_id_looks_like_an_authors_is_erased_too(store):
    name = f"author:{'0' * 32}"
    story(store, verdict(name, TEXT, at=time.time() - 60))
    erasure = {"source_topic_id": "erased", "source_timestamp": int(time.time() * 1000)}
    take_in(store, deletion(name, 1).model_copy(update=erasure))
    assert [(event.reason, event.data.message_id) for event in drain(store)] == [("deleted", name)]


def test_age_neither_hides_nor_withdraws_a_case_and_a_deletion_still_does(store):
    store.add(records([verdict("p", TEXT, at=time.time() - 60 * DAY)]), {})
    store.is_caught_up = False
    store.prune()
    store.is_caught_up = True
    store.prune()
    assert story(store) == [("opened", "checked")]
    store.prune()
    assert story(store) == [] and b"1925" not in bytes_on_disk(store)
    assert story(store, deletion("p", 1)) == [("withdrawn", "deleted")]


def test_a_rebuild_keeps_what_waits_and_repeats_nothing(store):
    history = [verdict("p", TEXT, "supported"), verdict("p", TEXT, offset=1), verdict("q", TEXT)]
    take_in(store, *history[:2])
    store.add(records(history[2:]), {})
    store.clear()
    for result in history:
        store.add(records([result]), {})
        store.prune()
    store.queue_cases()
    assert [(e.type, e.data.message_id) for e in drain(store)] == [
        ("case.opened", "p"),
        ("case.opened", "q"),
    ]


def test_only_the_chosen_events_are_queued(tmp_path):
    chosen = NotifySettings(webhook_events=["case.withdrawn"])
    with NotifyStore.start(tmp_path / "store", chosen) as store:
        assert story(store, verdict("p", TEXT), deletion("p", 1)) == [("withdrawn", "deleted")]


def test_a_store_in_use_of_a_monitor_or_of_a_later_format_is_refused(store, tmp_path):
    def refusal(path):
        with pytest.raises(FactstreamError) as raised, NotifyStore.start(path, NotifySettings()):
            pass
        return str(raised.value)

    assert "another notifier is using" in refusal(store.path)
    with ResultStore.open(tmp_path / "monitor", MonitorStoreSettings()):
        pass
    assert "Name another --notify-store" in refusal(tmp_path / "monitor")
    with NotifyStore.start(tmp_path / "later", NotifySettings()):
        pass
    with closing(sqlite3.connect(tmp_path / "later")) as database, database:
        database.execute("UPDATE notifier SET format_version = 2")
    assert "format version 2" in refusal(tmp_path / "later")


def spread(store, authors, label="not_enough_info", text=TEXT, **fields):
    posts = [verdict(f"{label}-{a}", text, label, author=a, **fields) for a in authors]
    store.add(records(posts), {})


@pytest.fixture
def alerts(store, clock):
    def look(*, keep=False):
        """No model groups the claims here, so each waits for its minute."""
        store.queue_alerts()
        clock.ahead += 61
        store.queue_alerts()
        return keep or [(e.reason, e.data.label, e.data.authors) for e in drain(store)]

    return look


def test_a_claim_alerts_at_the_limit_at_each_doubling_and_at_a_new_label(store, alerts, clock):
    store.add(records(verdict(f"n{n}", "Cats bark.", author="one") for n in range(20)), {})
    spread(store, "uvw", "supported", "Paris is in France.")
    spread(store, "xyz", "refuted", "It rained in May.", posted=time.time() - 2 * HOUR)
    spread(store, "ab")
    assert alerts() == []
    spread(store, "c")
    assert alerts() == [("started", "not_enough_info", 3)]
    spread(store, "de")
    assert alerts() == []
    spread(store, "f")
    assert alerts() == [("doubled", "not_enough_info", 6)]
    spread(store, "a", "refuted")
    assert alerts() == [("relabelled", "refuted", 6)]
    clock.ahead += 3 * HOUR
    store.add(records([reviewed("refuted-a", "supported", scope="claim")]), {})
    assert alerts() == [("relabelled", "supported", 0)]
    assert alerts() == []


def test_a_claim_that_was_quiet_for_a_day_starts_again(store, alerts, clock):
    spread(store, "abc")
    assert len(alerts()) == 1
    clock.ahead += DAY + HOUR
    spread(store, "def", at=time.time() + clock.ahead)
    assert alerts() == [("started", "not_enough_info", 3)]


def test_an_alert_goes_first_and_loses_an_example_that_is_deleted(store, alerts):
    take_in(store, verdict("earlier", "Cats bark."))
    spread(store, ["Quentin"], posted=time.time() - 60)
    spread(store, "abc")
    alerts(keep=True)
    take_in(store, deletion("not_enough_info-Quentin", 1))
    alerts(keep=True)
    store.prune()
    assert b"Quentin" not in bytes_on_disk(store)
    emptied, again, case = drain(store)
    assert (emptied.data.example, again.data.example.claim) == (None, TEXT)
    assert case.type == "case.opened"


class AllAlike:
    least_cosine = 0.5

    def vectors(self, texts):
        return np.full((len(texts), 384), 384**-0.5, np.float32)

    def conflict(self, one, other):
        return False

    def same(self, pairs):
        return [1.0] * len(pairs)


def test_rewordings_wait_to_be_grouped_and_make_one_alert(store):
    def alerts_after_grouping():
        store.queue_alerts()
        assert drain(store) == []
        store.group(AllAlike())
        store.queue_alerts()
        return drain(store)

    spread(store, "abc")
    spread(store, "de", text="1925 saw the tower finished.")
    (first,) = alerts_after_grouping()
    assert (first.data.authors, first.data.example.claim) == (5, TEXT)
    spread(store, "fghij", text="They finished the tower in 1925.")
    (second,) = alerts_after_grouping()
    assert (second.reason, second.data.authors, second.data.id) == ("doubled", 10, first.data.id)
