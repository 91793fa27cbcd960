from hypothesis import given
from hypothesis import strategies as st

from factstream_schemas import Correction, Deletion, LatestResults, Source, Verdict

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


def test_the_same_id_on_two_input_topics_is_two_messages():
    latest = applied(verdict("a", 9), verdict("b", 1, topic="answers"))
    assert [latest.verdict(key).id for key in latest] == ["a", "b"]
