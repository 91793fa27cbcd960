"""The stores and records in version_1/ and version_3/ were written by the code of those formats."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from factstream.monitor.settings import MonitorStoreSettings
from factstream.monitor.store import ResultStore
from factstream.stream.transport import Partition
from factstream_schemas import LatestResults, Source, parse_output, result_key
from generate import ROOT
from monitor_rig import (
    TOPICS,
    bytes_on_disk,
    deletion,
    group,
    names,
    records,
    spreading,
    stored,
    verdict,
)

FOLDER = Path(__file__).with_name("version_1")
LINES = (FOLDER / "results.jsonl").read_bytes().splitlines()
WRITTEN = 1_780_000_000
CLAIM = "Apollo 11 landed on July 20, 1972."


@pytest.fixture
def store(tmp_path):
    path = Path(shutil.copy(FOLDER / "store.sqlite", tmp_path))
    for _ in range(2):
        with ResultStore.open(path, MonitorStoreSettings()):
            pass
    with ResultStore.open(path, MonitorStoreSettings(), lambda: WRITTEN + 100) as opened:
        yield opened


def test_its_records_fit_todays_schemas():
    for record in map(json.loads, LINES):
        schema = json.loads((ROOT / "schemas" / f"{record['type']}.schema.json").read_text())
        Draft7Validator(schema).validate(record)


def test_its_store_opens_whole(store):
    latest = LatestResults()
    for line in LINES:
        latest.apply(parse_output(line))
    found = {result_key(m.verdict): (m.verdict, m.correction) for m in stored(store)}
    assert found == {key: (latest.verdict(key), latest.correction(key)) for key in latest}
    assert names(store) == ["b", "a"]
    assert store.origin() == ("cluster topics", "")
    assert store.positions() == {Partition(TOPICS.verdicts_topic, 0): 6}


def test_its_words_are_searched_by_todays_rules(store):
    assert names(store, q="apollo11") == names(store, q="factstream.posts/a") == ["a"]


def test_what_it_held_still_ranks_and_groups_with_new_results(store):
    late = [
        verdict(name, CLAIM, offset=offset, at=WRITTEN + 9)
        for name, offset in (("gone", 52), ("b", 50), ("early", 7))
    ]
    store.add(records(late), {})
    assert {m.verdict.message_id: bool(m.correction) for m in stored(store)} == {
        "early": True,
        "a": True,
        "b": False,
    }
    assert [claim["posts"] for claim in spreading(store, WRITTEN + 100)["claims"]] == [2]

    elsewhere = {
        "source": Source(topic=TOPICS.posts_topic, partition=3, offset=0),
        "source_timestamp": (WRITTEN + 50) * 1000,
    }
    store.add(records([deletion("b", 0).model_copy(update=elsewhere)]), {})
    store.prune()
    assert names(store) == ["early", "a"]
    assert b"Jupiter" not in bytes_on_disk(store)


@pytest.mark.parametrize("version", [2, 3])
def test_a_later_store_opens_whole_and_gains_authors_and_unverified_claims(tmp_path, version):
    folder = FOLDER.with_name("version_3")
    path = Path(shutil.copy(folder / "store.sqlite", tmp_path))
    if version == 2:
        with closing(sqlite3.connect(path)) as database:
            database.executescript("DROP TABLE matches; PRAGMA user_version = 2;")
    latest = LatestResults()
    for line in (folder / "results.jsonl").read_bytes().splitlines():
        latest.apply(parse_output(line))
    with ResultStore.open(path, MonitorStoreSettings(), lambda: WRITTEN + 100) as store:
        found = {result_key(m.verdict): (m.verdict, m.correction) for m in stored(store)}
        assert found == {key: (latest.verdict(key), latest.correction(key)) for key in latest}
        assert store.positions() == {Partition(TOPICS.verdicts_topic, 0): 8}
        assert names(store, author="ann") == ["c", "a"]
        assert names(store, match="asserts") == ["e"] * (version == 3)
        store.add(records([verdict("f", "Jupiter is hollow.", offset=5, at=WRITTEN)]), {})
        group(store)
        assert [(c["label"], c["authors"]) for c in spreading(store, WRITTEN + 100)["claims"]] == [
            ("refuted", 2),
            ("not_enough_info", 2),
            ("refuted", 1),
        ]
        assert layout(path) == layout_of_new_store(tmp_path / "new")


def layout(path):
    with closing(sqlite3.connect(path)) as database:
        parts = [name for (name,) in database.execute("SELECT name FROM sqlite_schema")]
        columns = "SELECT name, type FROM pragma_table_info(?)"
        return {name: database.execute(columns, [name]).fetchall() for name in parts}


def layout_of_new_store(path):
    with ResultStore.open(path, MonitorStoreSettings()):
        return layout(path)
