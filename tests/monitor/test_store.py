import random
import re
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factstream.monitor import queries
from factstream.monitor.database import FORMAT_VERSION, reading
from factstream.monitor.settings import MonitorStoreSettings
from factstream.monitor.store import ResultStore
from factstream.records import unchecked
from factstream.runtime.errors import FactstreamError
from factstream.stream.transport import Partition
from factstream_schemas import LatestResults, Message, result_key, to_json
from monitor_rig import (
    DAY,
    HOUR,
    bytes_on_disk,
    citation,
    correction,
    deletion,
    group,
    names,
    records,
    spreading,
    stored,
    verdict,
)

CLAIM = "The Eiffel Tower was completed in 1925."


def add(store, *results):
    store.add(records(results), {})
    group(store)


@st.composite
def results(draw):
    name, offset = draw(st.sampled_from("ab")), draw(st.integers(0, 3))
    kind = draw(st.sampled_from(["verdict", "correction"] * 2 + ["deletion", "failure"]))
    made = verdict(name, draw(st.sampled_from([CLAIM, "It fell in 1925."])), offset=offset)
    if kind == "correction":
        made = correction(made, "1925", draw(st.sampled_from("12")))
    elif kind == "deletion":
        made = deletion(name, offset)
    elif kind == "failure":
        made = unchecked(Message(id=name, text=""), made.source, "timed_out")
    made.source = made.source.model_copy(update={"partition": draw(st.integers(0, 1))})
    made.source_timestamp = draw(st.sampled_from([None, 1, 2]))
    return made


def test_the_store_agrees_with_the_readers_rule_after_every_record(store):
    @settings(max_examples=150)
    @given(st.lists(results(), max_size=14))
    def agrees(arriving):
        store.clear()
        latest = LatestResults()
        for result in arriving:
            latest.apply(result)
            add(store, result)
            found = {result_key(m.verdict): (m.verdict, m.correction) for m in stored(store)}
            assert found == {key: (latest.verdict(key), latest.correction(key)) for key in latest}
        refuted = sum(latest.verdict(key).label == "refuted" for key in latest)
        assert sum(claim["posts"] for claim in spreading(store)["claims"]) == refuted

    agrees()


def test_a_correction_may_come_first_and_counts_only_for_its_verdict(store):
    first, edit = verdict("a", CLAIM), verdict("a", "It was built in 1925.", offset=1)
    add(store, correction(first, "1925", "1889"))
    assert stored(store) == []
    add(store, first)
    assert names(store, correction="corrected") == ["a"]
    add(store, edit)
    assert stored(store)[0].correction is None
    assert names(store, correction="corrected") == []


def test_duplicates_count_once_and_are_not_news(store, clock):
    first = clock.now - 5 * HOUR
    add(store, verdict("a", CLAIM, at=first), verdict("b", "Other.", at=first + 1))
    add(store, verdict("a", CLAIM, at=clock.now), verdict("a", CLAIM, offset=7, at=clock.now))
    assert names(store) == ["b", "a"]
    assert spreading(store, hours=1)["claims"] == []
    assert [claim["posts"] for claim in spreading(store)["claims"]] == [1, 1]


def test_a_post_that_repeats_itself_counts_once(store):
    other = "In 1925, the Eiffel Tower was completed."
    add(store, verdict("a", f"{CLAIM} {other}", parts=[{"text": CLAIM}, {"text": other}]))
    assert [claim["posts"] for claim in spreading(store)["claims"]] == [1]


def test_a_deleted_wording_is_no_longer_shown_for_its_group(store):
    loud = "BREAKING: the Eiffel Tower was completed in 1925!"
    add(store, verdict("a", loud), verdict("b", loud), verdict("c", CLAIM))
    (before,) = spreading(store)["claims"]
    assert [(w["text"], w["posts"]) for w in before["wordings"]] == [(loud, 2), (CLAIM, 1)]
    add(store, deletion("a", 1), deletion("a", 1), deletion("b", 1))
    (after,) = spreading(store)["claims"]
    assert (after["id"], after["wordings"]) == (before["id"], before["wordings"][1:])
    assert names(store, q="breaking") == []


def test_deleted_and_replaced_text_leaves_the_files(store):
    # Enough churn to move rows between pages, where SQLite leaves copies of them.
    chance, live = random.Random(1), {}
    for number in range(4000):
        name = f"secret{number}x"
        if live and chance.random() < 0.2:
            name = chance.choice(list(live))
        made = verdict(name, f"secret{number}x " * chance.randint(1, 9), offset=2 * number)
        live[name] = number
        add(store, correction(made), made)
        if chance.random() < 0.5:
            name = chance.choice(list(live))
            del live[name]
            add(store, deletion(name, 2 * number + 1))
    store.prune()
    found = {int(number) for number in re.findall(rb"secret(\d+)x", bytes_on_disk(store))}
    assert found <= {*live.values(), *(int(name[6:-1]) for name in live)}
    assert len(found) >= len(live) > 500


def test_a_late_correction_does_not_bring_deleted_text_back(store):
    made = verdict("a", CLAIM)
    add(store, made, deletion("a", 1), correction(made, "1925", "1889"), made)
    store.prune()
    assert b"iffel" not in bytes_on_disk(store)


def test_retention_empties_the_store_and_shrinks_the_file(store, clock):
    made = [verdict(f"p{n}", f"{CLAIM} {n}", at=clock.now) for n in range(2500)]
    add(store, *made, *map(correction, made), correction(verdict("orphan", CLAIM, at=clock.now)))
    store.prune()
    full = len(bytes_on_disk(store))
    clock.now += 7 * DAY - 1
    assert not store.prune()
    assert len(stored(store, 3000)) == 2500
    clock.now += 2
    assert [store.prune(), store.prune()] == [True, False]
    assert b"iffel" not in bytes_on_disk(store)
    assert len(bytes_on_disk(store)) < full / 10
    clock.now += 38 * DAY
    store.prune()
    assert store.path.stat().st_size < 30_000


def test_the_oldest_messages_make_room(tmp_path, clock):
    with ResultStore.open(tmp_path / "s", MonitorStoreSettings(monitor_max_messages=2)) as store:
        add(store, *(verdict(f"p{n}", CLAIM, at=clock.now - n) for n in range(5)))
        store.prune()
        assert names(store) == ["p0", "p1"]


def test_expired_keys_are_bounded_and_never_push_out_a_deletion(tmp_path, clock):
    with ResultStore.open(
        tmp_path / "s", MonitorStoreSettings(monitor_max_messages=2), clock
    ) as store:
        add(store, deletion("a", 5, clock.now))
        for number in range(20):
            clock.now += 1
            add(store, verdict(f"p{number}", CLAIM, at=clock.now))
            store.prune()
        add(store, verdict("a", CLAIM, offset=4, at=clock.now))
        assert names(store) == ["p19", "p18"]
        with reading(store.path) as database:
            assert database.execute("SELECT count(*) FROM gone").fetchone()[0] == 3


def test_the_refuting_passage_says_who_is_meant(store, clock):
    def post(name, text, title):
        parts = [{"text": text, "evidence": [citation(title=title)]}]
        return verdict(name, text, at=clock.now, parts=parts)

    add(
        store,
        post("a", "Einstein was born in Vienna.", "Albert Einstein"),
        post("b", "In Vienna, Einstein was born.", "Ulm"),
        post("c", "She was born in Vienna.", "Marie Curie"),
        post("d", "She was born in Vienna.", "Ada Lovelace"),
    )
    assert [claim["posts"] for claim in spreading(store, clock.now)["claims"]] == [2, 1, 1]


@pytest.mark.parametrize("is_deleted", [True, False])
def test_a_late_verdict_revives_nothing_once_retention_has_passed(store, clock, is_deleted):
    edit = verdict("a", "Edited.", offset=5, at=clock.now)
    add(store, deletion("a", 5, clock.now) if is_deleted else edit)
    clock.now += 20 * DAY
    store.prune()
    add(store, verdict("a", CLAIM, offset=4, at=clock.now))
    assert names(store) == []
    add(store, verdict("a", CLAIM, offset=6, at=clock.now))
    assert names(store) == ["a"]


def test_a_rebuild_heeds_results_that_are_past_retention_and_keeps_none(store, clock):
    old = clock.now - 9 * DAY
    add(
        store, verdict("a", CLAIM, at=clock.now), deletion("a", 1, old), verdict("b", CLAIM, at=old)
    )
    assert names(store) == []


def test_trends_follow_the_time_of_posting(store, clock):
    ages = [23.5, 10.5, 10.2, 0.5, 0.4, 0.3, 25]
    add(store, *(verdict(f"p{age}", CLAIM, posted=clock.now - age * HOUR) for age in ages))
    add(store, verdict("x", "Other."), verdict("y", "True.", "supported"))
    ranking = spreading(store, clock.now)
    assert [claim["posts"] for claim in ranking["claims"]] == [6, 1]
    assert ranking["claims"][0]["trend"] == [1, *[0] * 12, 2, *[0] * 9, 3]
    assert (ranking["labels"]["refuted"], ranking["labels"]["supported"]) == (7, 1)


def test_a_replayed_archive_is_not_spreading_now_but_has_its_own_trend(store):
    days = ["2020-03-01", "2020-03-02T09:00:00+09:00", "Wed Mar 25 00:00:00 +0000 2020"]
    add(store, *(verdict(day, CLAIM, created_at=day) for day in days))
    assert (spreading(store)["claims"], spreading(store)["posted_earlier"]) == ([], True)
    assert spreading(store, hours=None)["claims"][0]["trend"] == [1, 1, *[0] * 21, 1]


@pytest.mark.parametrize(
    "created_at",
    [
        *(None, "", "soon", "9999-12-31T23:59:59Z", "0001-01-01T00:00:00+14:00", "9" * 5000),
        *("1970-01-01T00:00:00Z", "2020-01-01T00:00:00+99:00", "2020-13-45", "1e9999 2020"),
    ],
)
def test_an_absurd_time_counts_as_the_time_of_the_check(store, clock, created_at):
    add(store, verdict("a", CLAIM, at=clock.now - HOUR, created_at=created_at))
    assert stored(store)[0].posted_at == clock.now - HOUR


def test_a_check_from_the_future_still_expires(store, clock):
    add(store, verdict("a", CLAIM, at=clock.now + 1000 * DAY))
    clock.now += 8 * DAY
    store.prune()
    assert names(store) == []


def test_unreadable_records_are_counted_and_skipped(store, caplog):
    good = to_json(verdict("a", CLAIM))
    bad = [
        *(None, b"", b"\xff\xfe", b"[]", good[:-9], b'{"type": "dead_letter"}'),
        good.replace(b'"schema_version":1', b'"schema_version":2'),
        good.replace(b'"offset":0', b'"offset":' + b"9" * 30),
        good.replace(b"Eiffel", rb"\ud83d"),
        good.replace(b'"metadata":{}', b'"metadata":{"a":' + b"[" * 999 + b"]" * 999 + b"}"),
    ]
    add(store, *bad, good)
    with reading(store.path) as database:
        assert queries.totals(database)["unreadable"] == len(bad)
    assert names(store) == ["a"]
    assert "Eiffel" not in caplog.text


def test_rows_and_offsets_are_saved_together_or_not_at_all(store):
    partition = Partition("t", 0)
    store.add(records([verdict("a", CLAIM)]), {partition: 1})

    def breaking_off():
        yield from records([verdict("b", CLAIM)])
        raise OSError

    with pytest.raises(OSError):
        store.add(breaking_off(), {partition: 3})
    assert (names(store), store.positions()) == (["a"], {partition: 1})


@pytest.mark.parametrize(
    ("search", "expected"),
    [
        ("EIFF 1925", "a"),
        ('"tower was"', "a"),
        ('"was tower"', ""),
        ('"eiff"', ""),
        ("iffel", ""),
        ("cafe", "b"),
        ("東京", "b"),
        ("🗼", "b"),
        ("eiffel OR cafe", ""),
        ("NOT near", "c"),
        ("100% - near", "c"),
        ("' OR 1=1 --", ""),
        *((sign, "") for sign in ['"', "*", "%", "_", "\0", "text:eiffel", "NEAR(a b)"]),
        ("  ", "cba"),
    ],
)
def test_a_search_is_only_words(store, search, expected):
    texts = {"a": CLAIM, "b": "Un Café à 東京タワー🗼", "c": "Not near 100%."}
    add(store, *(verdict(name, text) for name, text in texts.items()))
    assert "".join(names(store, q=search)) == expected


def _sqlite_file(path, *statements):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(";".join(statements))


@pytest.mark.parametrize("kind", ["text", "foreign", "newer"])
def test_another_file_is_refused_and_left_untouched(tmp_path, kind):
    path = tmp_path / "store"
    if kind == "text":
        path.write_text("notes")
    elif kind == "foreign":
        _sqlite_file(path, "PRAGMA journal_mode = WAL", "CREATE TABLE messages (id)")
    else:
        with ResultStore.open(path, MonitorStoreSettings()):
            pass
        _sqlite_file(path, f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    cause = f"format version {FORMAT_VERSION + 1}" if kind == "newer" else "not a monitor's store"
    with (
        pytest.raises(FactstreamError, match=cause),
        ResultStore.open(path, MonitorStoreSettings()),
    ):
        pass
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_the_store_is_private_and_has_one_monitor(store):
    add(store, verdict("a", CLAIM))
    for suffix in ("", "-wal"):
        assert store.path.with_name(store.path.name + suffix).stat().st_mode & 0o077 == 0
    second = ResultStore.open(store.path, MonitorStoreSettings())
    with pytest.raises(FactstreamError, match="another monitor"), second:
        pass
