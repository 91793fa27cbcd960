from datetime import timedelta
from itertools import permutations

from hypothesis import given
from hypothesis import strategies as st

from factstream.records import unchecked
from factstream_schemas import (
    Correction,
    Deletion,
    Label,
    LatestResults,
    Message,
    Source,
    Verdict,
    VerdictReview,
)

KEY = "posts/p1"


def common(offset, topic="posts"):
    return {"message_id": "p1", "source": Source(topic=topic, partition=0, offset=offset)}


def verdict(id, offset, **where):
    fields = {"text": "", "label": "refuted", "counts": {}, "sentences": [], "provenance": {}}
    return Verdict(id=id, **fields, **common(offset, **where))


def correction(verdict_id, offset):
    fields = {"status": "withheld", "text": "", "corrected_text": None, "sentences": []}
    return Correction(id=f"fix-{verdict_id}", verdict_id=verdict_id, **fields, **common(offset))


def applied(*results):
    latest = LatestResults()
    for result in results:
        latest.apply(result)
    return latest


@given(
    history=st.lists(st.sampled_from(["edit", "corrected edit", "delete"]), min_size=1, max_size=6),
    data=st.data(),
)
def test_ends_on_the_newest_version_whatever_the_order_and_the_duplicates(history, data):
    records = []
    for offset, event in enumerate(history):
        current = None if event == "delete" else verdict(f"v{offset}", offset)
        fix = correction(f"v{offset}", offset) if event == "corrected edit" else None
        records += filter(None, [current or Deletion(id="d", **common(offset)), fix])
    duplicates = data.draw(st.lists(st.sampled_from(records), max_size=5))
    latest = applied(*data.draw(st.permutations(records + duplicates)))
    assert (latest.verdict(KEY), latest.correction(KEY)) == (current, fix)
    assert list(latest) == ([KEY] if current else [])


def test_at_equal_offsets_the_later_verdict_wins_and_only_its_correction_applies():
    latest = applied(verdict("old", 3), correction("old", 3), verdict("new", 3))
    assert (latest.verdict(KEY).id, latest.correction(KEY)) == ("new", None)
    latest.apply(correction("new", 3))
    latest.apply(correction("old", 3))
    assert latest.correction(KEY).verdict_id == "new"


def test_a_replaced_workers_late_verdict_does_not_displace_the_one_with_a_correction():
    frozen, successor = verdict("frozen", 3), verdict("successor", 3)
    successor.checked_at += timedelta(seconds=10)
    for records in permutations([successor, correction("successor", 3), frozen]):
        latest = applied(*records)
        assert (latest.verdict(KEY), latest.correction(KEY).verdict_id) == (successor, "successor")


def test_a_deletion_outranks_a_later_review_of_the_same_record():
    deletion, reviewed = Deletion(id="d", **common(3)), verdict("v", 3)
    reviewed.checked_at += timedelta(seconds=10)
    reviewed.review = VerdictReview.model_construct(reviewed_at=reviewed.checked_at)
    for records in permutations([deletion, reviewed]):
        assert applied(*records).verdict(KEY) is None


def test_the_same_id_on_two_input_topics_is_two_messages():
    latest = applied(verdict("a", 9), verdict("b", 1, topic="answers"))
    assert [latest.verdict(key).id for key in latest] == ["a", "b"]


def at(result, partition, timestamp, topic_id="id"):
    source = result.source.model_copy(update={"partition": partition})
    update = {"source": source, "source_timestamp": timestamp, "source_topic_id": topic_id}
    return result.model_copy(update=update)


def fallback(offset, reason="timed_out"):
    return unchecked(Message(id="p1", text="text"), common(offset)["source"], reason)


@given(
    history=st.lists(
        st.tuples(st.sampled_from(["edit", "delete"]), st.integers(0, 2), st.sampled_from("xy")),
        min_size=1,
        max_size=6,
    ),
    starts=st.lists(st.integers(0, 100), min_size=6, max_size=6),
    data=st.data(),
)
def test_the_newest_version_wins_in_whichever_partition_and_topic_it_lands(history, starts, data):
    records = []
    for time, (event, partition, topic_id) in enumerate(history, start=1):
        offset, log = starts[partition + 3 * (topic_id == "y")] + time, (partition, time, topic_id)
        if event == "delete":
            current, fix = None, None
            records.append(at(Deletion(id="d", **common(offset)), *log))
        else:
            current = at(verdict(f"v{time}", offset), *log)
            fix = at(correction(f"v{time}", offset), *log)
            records += [current, fix, at(fallback(offset), *log)]
    duplicates = data.draw(st.lists(st.sampled_from(records), max_size=5))
    latest = applied(*data.draw(st.permutations(records + duplicates)))
    assert (latest.verdict(KEY), latest.correction(KEY)) == (current, fix)


def either_way(one, other):
    forwards, backwards = applied(one, other).verdict(KEY), applied(other, one).verdict(KEY)
    assert forwards == backwards
    return forwards and forwards.id


def test_within_a_partition_the_offset_decides_whatever_the_clocks_say():
    assert either_way(at(verdict("post", 1), 0, 9000), at(verdict("edit", 2), 0, 5)) == "edit"


def test_in_one_millisecond_the_accusation_loses():
    post, edit = at(verdict("post", 9), 0, 5), at(verdict("edit", 1), 1, 5)
    edit.label = Label.SUPPORTED
    assert either_way(post, edit) == "edit"
    assert either_way(edit, at(Deletion(id="d", **common(0)), 2, 5)) is None


def test_a_result_with_no_timestamp_ranks_by_offset_unless_the_other_input_followed_its_check():
    old = verdict("old", 5)
    checked = int(old.checked_at.timestamp() * 1000)
    assert either_way(old, at(verdict("new", 1), 1, checked + 1)) == "new"
    assert either_way(old, at(verdict("new", 1), 1, checked - 1)) == "old"
    assert either_way(old, at(verdict("new", 1), 0, checked + 1)) == "old"
    assert either_way(old, at(verdict("new", 9), 1, None, None)) == "new"


def test_a_failure_replaces_the_result_of_an_older_input_but_not_of_its_own():
    good = verdict("good", 3)
    assert either_way(good, fallback(3)) == either_way(good, fallback(3, "too_old")) == "good"
    assert either_way(good, fallback(4)) == fallback(4).id
    # The checker's own `unchecked` is a result as any other, so a second check can give it.
    assert applied(good, fallback(3, "too_long")).verdict(KEY).label == "unchecked"

    failed = correction("good", 3).model_copy(update={"reason": "timed_out"})
    assert applied(good, correction("good", 3), failed).correction(KEY).reason is None
