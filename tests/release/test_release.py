"""What release 0.1.0 stored still opens whole, and the Python names in its docs still work."""

import asyncio
import contextlib
import inspect
import json
import shutil
from pathlib import Path
from pkgutil import resolve_name

import pytest

from factstream.evidence.build import build_index
from factstream.evidence.index.snapshot import open_index
from factstream.evidence.ingest.corpus import read_corpus
from factstream.evidence.settings import EvidenceSettings
from factstream.monitor import claims, queries
from factstream.monitor.database import reading
from factstream.monitor.settings import MonitorStoreSettings
from factstream.monitor.store import ResultStore
from factstream.stream.transport import Partition, Record
from factstream_schemas import (
    DeadLetter,
    LatestResults,
    Message,
    Passage,
    parse_output,
    result_key,
    to_json,
)

STORED = Path(__file__).with_name("0.1.0")
LINES = (STORED / "records.jsonl").read_bytes().splitlines()
PRICE = "A ticket for the Harbour Museum costs £8."
# Each name, with the arguments that the docs give it.
NAMES = {
    "factstream.Checker": "",
    "factstream.Checker.check": "message",
    "factstream.Checker.verify": "message source",
    "factstream.Checker.correct": "message verdict",
    "factstream.evidence.build.build_index": "folder documents embedder",
    "factstream_producers.BrokerError": "",
    "factstream_producers.Client": "wait_seconds",
    "factstream_producers.Client.check": "message",
    "factstream_producers.Client.verify": "message",
    "factstream_producers.KafkaSettings": "",
    "factstream_producers.Publisher.publish": "message topic",
    "factstream_producers.read_outputs": "",
    "factstream_schemas.Correction": "",
    "factstream_schemas.DeadLetter": "",
    "factstream_schemas.Deletion": "",
    "factstream_schemas.Label": "",
    "factstream_schemas.LatestResults.apply": "",
    "factstream_schemas.LatestResults.correction": "",
    "factstream_schemas.LatestResults.verdict": "",
    "factstream_schemas.Message": "text evidence",
    "factstream_schemas.Passage": "id text",
    "factstream_schemas.Topics": "",
    "factstream_schemas.Verdict": "",
    "factstream_schemas.parse_output": "",
    "factstream_schemas.result_key": "",
    "factstream_schemas.to_json": "",
}


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(STORED, tmp_path / "stored")


def includes(new, old):
    """Tell whether all of `old` is in `new`, which may have more fields."""
    if isinstance(old, dict):
        return all(name in new and includes(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(includes, new, old))
    return new == old


@pytest.mark.parametrize(("name", "arguments"), NAMES.items())
def test_a_documented_name_is_there(name, arguments):
    found = resolve_name(name)
    assert callable(found)
    assert not arguments or set(arguments.split()) <= set(inspect.signature(found).parameters)


def test_its_records_lose_no_field_and_give_the_same_current_results():
    latest, kinds = LatestResults(), set()
    for line in LINES:
        record = parse_output(line)
        assert includes(json.loads(to_json(record)), json.loads(line))
        kinds.add(record.type)
        if not isinstance(record, DeadLetter):
            latest.apply(record)
    assert kinds == {"verdict", "correction", "deletion", "dead_letter"}
    labels = {latest.verdict(key).message_id: latest.verdict(key).label for key in latest}
    assert labels == {"p1": "refuted", "p2": "supported", "p4": "refuted"}
    first = result_key(parse_output(LINES[0]))
    assert latest.correction(first).corrected_text == "The Eiffel Tower is in Paris."


async def test_its_index_is_searched_as_it_is(checker):
    old = checker.with_settings(index=STORED / "index")
    verdict = await old.verify("The Eiffel Tower is in Rome.")
    assert (verdict.label, verdict.sentences[0].evidence[0].id) == ("refuted", "tower")
    assert verdict.provenance["index_version"] == parse_output(LINES[0]).provenance["index_version"]
    evidence = await old.evidence_store.evidence_for(Message(text=""), None)
    rankings = await evidence.rankings("What does a ticket cost?", 1, ["bm25", "dense"])
    assert [hit.text for hits in rankings.values() for hit in hits] == [f"Tickets\n\n{PRICE}"] * 2


@pytest.mark.parametrize(("directory", "path"), [(".", "handbook"), ("handbook", ".")])
async def test_its_index_starts_to_mirror_a_folder(stored, real_embedder, directory, path):
    async def mirror():
        with contextlib.chdir(stored / directory):
            built = await build_index(stored / "index", read_corpus([Path(path)]), real_embedder)
        return built.added, built.unchanged, built.removed, built.documents

    assert await mirror() == (0, 2, 0, 3)
    await asyncio.to_thread((stored / "handbook/old-prices.md").unlink)
    assert await mirror() == (0, 1, 1, 2)


async def test_its_index_is_updated_and_keeps_the_rest(stored, real_embedder):
    def opened():
        return open_index(stored / "index", EvidenceSettings())

    old, new = opened(), Passage(id="bees", text="Honey bees store nectar in wax combs.")
    await build_index(stored / "index", [new], real_embedder)
    [vector] = await real_embedder.embed_queries([PRICE])
    assert opened().by_vector(vector, 4)[:3] == old.by_vector(vector, 4)
    assert opened().by_words("ticket", 4, "bm25") == old.by_words("ticket", 4, "bm25") != []
    assert [hit.id for hit in opened().by_words("nectar", 4, "bm25")] == ["bees"]
    assert (await build_index(stored / "index", [], real_embedder, remove=["bees"])).version == (
        old.version
    )


def test_its_monitor_database_opens_whole_and_goes_on(stored):
    path, partition = stored / "monitor.sqlite", Partition("factstream.verdicts", 0)
    results = [parse_output(line) for line in LINES[:-1]]
    then = results[-1].checked_at.timestamp()
    with ResultStore.open(path, MonitorStoreSettings(), lambda: then) as store:
        assert store.origin()[0] == "a cluster"
        assert store.positions() == {partition: len(results)}
        # The deleted post's verdict is delivered again.
        store.add([Record(partition, len(results), None, LINES[3], 0)], {})
        with reading(path) as database:
            found = list(queries.find(database, queries.Filters(), 10))
            searched = list(queries.find(database, queries.Filters(q="harbour"), 10))
            [claim] = claims.spreading(database, then, None, 10)["claims"]
    assert [(one.verdict, one.correction) for one in found] == [
        (results[6], results[7]),
        (results[2], None),
        (results[0], results[1]),
    ]
    assert [one.verdict.message_id for one in searched] == ["p2"]
    assert claim["posts"] == 2
