"""What is particular to an index in OpenSearch. The tests for `both_stores` cover the rest."""

import asyncio
from dataclasses import astuple
from itertools import count

import httpx
import numpy as np
import pytest

from factstream.evidence.build import build_index
from factstream.evidence.fact_checks import search_fact_checks
from factstream.evidence.opensearch import snapshot, storage, transactions
from factstream.evidence.opensearch.client import Client
from factstream.evidence.protocols import FactCheck, SnapshotGone
from factstream.evidence.settings import IndexSettings
from factstream.evidence.stores import storage_of
from factstream.runtime.errors import DependencyDown, FactstreamError
from factstream_schemas import Passage

MOVED = Passage(id="tower", title="Eiffel Tower", text="The Eiffel Tower was moved to Lyon.")
MOON = Passage(id="moon", text="The Moon orbits the Earth.")


class Killed(BaseException):
    pass


@pytest.fixture
def state(open_sources, embedder):
    """The version, the summary and all the passages that a new worker finds."""

    async def read(place):
        index = (await open_sources(place).snapshot()).index
        [vector] = await embedder.embed_queries(["any"])
        found = sorted((hit.id, hit.text) for hit, _ in index.by_vector(vector, 5000))
        return index.version, index.summary, found

    return read


@pytest.fixture
def before_writes(monkeypatch):
    """Call a function before each request that changes anything."""
    call, hooks = Client._call, [None]

    def hooked(self, method, path, *arguments):
        if hooks[0] and (method == "PUT" or path == "/_bulk"):
            hooks[0](path)
        return call(self, method, path, *arguments)

    monkeypatch.setattr(Client, "_call", hooked)
    return lambda hook: hooks.__setitem__(0, hook)


def killing_at(step):
    steps = count()

    def kill(path):
        if next(steps) == step:
            raise Killed

    return kill


def rows(address):
    return httpx.get(f"{address}/_count?q=position:*", timeout=None).json()["count"]


@pytest.mark.parametrize("shards", [1, 3])
async def test_searches_agree_with_the_folders(
    address, opensearch, folder, embedder, open_sources, shards
):
    name, random = address.rpartition("/")[2], np.random.default_rng(0)
    template = {"index_patterns": [name], "template": {"settings": {"number_of_shards": shards}}}
    put = await asyncio.to_thread(
        httpx.put, f"{opensearch}/_index_template/{name}", json=template, timeout=None
    )
    put.raise_for_status()
    words = [f"{stem}{end}" for stem in map("Café{}walk".format, range(99)) for end in ("s", "ed")]

    def text(length):
        return " ".join(words[n % len(words)] for n in random.zipf(1.2, length))

    documents = [Passage(id=f"d{n}", text=text(5 + n % 60)) for n in range(200)]
    documents += [FactCheck(f"c{n}", text(4), text(5 + n % 30), rating="No") for n in range(60)]
    for place in (folder, address):
        await build_index(place, documents, embedder)
    ours, theirs = [(await open_sources(place).snapshot()).index for place in (address, folder)]

    queries = [text(8).lower().replace("é", "e") for _ in range(10)]
    for query, vector in zip(queries, await embedder.embed_queries(queries), strict=True):
        assert ours.by_words(query, 10, "bm25") == theirs.by_words(query, 10, "bm25") != []
        cosines = [
            [cosine for _, cosine in index.by_vector(vector, 200)] for index in (ours, theirs)
        ]
        assert cosines[0] == pytest.approx(cosines[1], abs=0.02)
        mine, other = (
            {
                hit.check: astuple(hit)[1:]
                for hit in search_fact_checks(i.fact_checks, query, vector, 60)
            }
            for i in (ours, theirs)
        )
        assert len(mine) == 60 and all(mine[c] == pytest.approx(other[c], abs=0.02) for c in other)


async def test_replaced_fact_checks_do_not_make_their_words_common(
    address, folder, embedder, open_sources
):
    claims, found = ["The Harbour Museum was sold to a bank.", "A bank has cats."], []
    [vector] = await embedder.embed_queries(claims[:1])
    for place in (folder, address):
        for rating in ("Unproven", "False"):
            checks = [FactCheck(claim, "", claim, rating=rating) for claim in claims]
            await build_index(place, checks, embedder)
        index = (await open_sources(place).snapshot()).index.fact_checks
        [hit] = search_fact_checks(index, claims[0], vector, 1)
        found.append(astuple(hit)[1:])
        assert index.uses(["bank", "cat", "dog"]) == {"bank": 2, "cat": 1, "dog": 0}
    assert found[1] == pytest.approx(found[0], abs=0.01)


async def test_an_opposite_vector_has_a_negative_cosine(address, embedder, open_sources):
    await build_index(address, [MOON], embedder)
    [vector] = await embedder.embed_queries([MOON.text])
    [(_, cosine)] = (await open_sources(address).snapshot()).index.by_vector(-vector, 1)
    assert cosine == pytest.approx(-1, abs=1e-4)


async def test_a_build_that_is_killed_at_any_write_changes_nothing(
    address, documents, embedder, state, before_writes
):
    await build_index(address, documents, embedder)
    before = await state(address)
    for step in count():
        before_writes(killing_at(step))
        try:
            await build_index(address, [MOVED, MOON], embedder, remove=["bees"])
            break
        except Killed:
            assert await state(address) == before

    before_writes(None)
    kept = [document for document in documents if document.id not in ("tower", "bees")]
    await build_index(f"{address}-direct", [*kept, MOVED, MOON], embedder)
    assert step == 4 and await state(address) == await state(f"{address}-direct") != before


@pytest.mark.parametrize("step", [1, 2, 4])
async def test_a_killed_first_build_leaves_no_index_and_blocks_no_other(
    address, embedder, state, before_writes, step
):
    before_writes(killing_at(step))
    with pytest.raises(Killed):
        await build_index(address, [MOVED], embedder)
    with pytest.raises(FactstreamError, match="there is no index"):
        await state(address)
    await build_index(address, [MOON], embedder)
    assert (await state(address))[1:] == ("1 document in 1 passage", [("moon", MOON.text)])


async def test_a_long_build_goes_on_where_it_stopped(address, embedder, state, monkeypatch, caplog):
    monkeypatch.setattr(storage, "_PASSAGES_TO_PUBLISH", 300)
    await build_index(address, [MOON, MOVED], embedder)
    first = await state(address)
    many = [Passage(id=str(number), text=f"Fact {number}.") for number in range(1200)]

    def failing():
        yield from many[:1100]
        raise Killed

    with pytest.raises(Killed):
        await build_index(address, failing(), embedder, remove=["tower"], prune=True)
    version, _, found = await state(address)
    assert version != first[0] and len(found) == 514 and "512 changes were published" in caplog.text

    embedder.embedded.clear()
    report = await build_index(address, many, embedder, remove=["tower"], prune=True)
    assert (report.unchanged, report.removed, len(embedder.embedded)) == (512, 2, 688)
    assert (await state(address))[2] == sorted((item.id, item.text) for item in many)


async def test_of_two_writers_of_one_id_the_last_wins_whole(
    address, documents, embedder, state, before_writes
):
    await build_index(address, documents[:2], embedder)
    long = Passage(id="tower", text=" ".join(f"Tower {n} is old." for n in range(400)))
    paths = []

    def overtake(path):
        paths.append(path)
        if len(paths) == 4:  # It has marked what it replaces, and is about to publish.
            asyncio.run(build_index(address, [long, MOON], embedder, remove=["curie"]))

    before_writes(overtake)
    await build_index(address, [MOVED], embedder, prune=True)
    await build_index(f"{address}-direct", [MOVED, MOON], embedder)
    assert await state(address) == await state(f"{address}-direct")


async def test_what_no_version_needs_is_deleted_by_a_later_build(
    address, documents, embedder, state, before_writes, monkeypatch
):
    await build_index(address, documents, embedder)
    before_writes(killing_at(3))
    with pytest.raises(Killed):
        await build_index(address, [MOVED, MOON], embedder)
    await build_index(address, [], embedder, remove=["bees"])
    before = await state(address)
    assert rows(address) == 8

    monkeypatch.setattr(transactions, "_DEAD_SECONDS", -60)
    monkeypatch.setattr(transactions, "_REMOVED_ROWS_SECONDS", -60)
    await build_index(address, documents[:1], embedder)
    assert (rows(address), await state(address)) == (5, before)
    manifest = await asyncio.to_thread(httpx.get, f"{address}/_doc/factstream-manifest")
    assert manifest.json()["_source"]["manifest"]["unpublished"] == {}


async def test_a_version_that_may_have_lost_rows_is_not_searched(
    address, documents, embedder, open_sources, monkeypatch
):
    await build_index(address, documents, embedder)
    sources = open_sources(address)
    held = (await sources.snapshot()).index
    monkeypatch.setattr(snapshot, "WHOLE_FOR_SECONDS", -60)
    monkeypatch.setattr(transactions, "_REMOVED_ROWS_SECONDS", -60)
    assert len(held.by_words("tower", 5, "bm25")) == 2, "the newest is whole at any age"

    await build_index(address, [MOVED], embedder)
    for search in (lambda: held.by_words("tower", 5, "bm25"), lambda: held.passages_of("tower")):
        with pytest.raises(SnapshotGone, match="no longer keeps"):
            search()
    assert len((await sources.snapshot()).index.by_words("tower", 5, "bm25")) == 2


async def test_a_slow_build_does_not_take_a_finished_writer_for_dead(
    address, documents, embedder, state, before_writes, monkeypatch
):
    await build_index(address, documents, embedder)
    monkeypatch.setattr(transactions, "_DEAD_SECONDS", -60)
    slow_storage, drafts = storage_of(IndexSettings(index=address)), []

    async def begin():
        async with slow_storage.draft(embedder.name) as draft:
            drafts.append(draft)

    before_writes(lambda path: path == "/_bulk" and asyncio.run(begin()))
    await build_index(address, [MOON], embedder)
    drafts[0].publish()
    assert ("moon", MOON.text) in (await state(address))[2]


async def test_a_writer_that_slept_for_hours_writes_nothing_more(
    address, documents, embedder, state, before_writes, monkeypatch
):
    await build_index(address, documents, embedder)
    before_writes(lambda path: monkeypatch.setattr(transactions, "_GIVE_UP_SECONDS", -1))
    with pytest.raises(FactstreamError, match="took over an hour"):
        await build_index(address, [MOON], embedder)
    assert rows(address) == len(documents)


async def test_a_deleted_index_is_an_outage_until_another_has_its_name(
    address, documents, embedder, open_sources
):
    await build_index(address, documents, embedder)
    sources = open_sources(address)
    held = (await sources.snapshot()).index
    await asyncio.to_thread(httpx.delete, address, timeout=None)
    with pytest.raises(DependencyDown, match="there is no index"):
        (await sources.snapshot()).index.by_words("tower", 1, "bm25")

    await asyncio.to_thread(httpx.put, address, timeout=None)
    with pytest.raises(DependencyDown, match="not a factstream index"):
        held.by_vector((await embedder.embed_queries(["tower"]))[0], 1)
    await asyncio.to_thread(httpx.delete, address, timeout=None)

    await build_index(address, [MOVED], embedder)
    with pytest.raises(SnapshotGone):
        held.by_words("tower", 1, "bm25")
    assert (await sources.snapshot()).index.by_words("tower", 1, "bm25")[0].text == MOVED.text


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/_doc/1", {"order": 17}, "is not a factstream index"),
        ("/_doc/factstream-manifest", {"manifest": "ours"}, "is not a factstream index"),
        ("/_doc/factstream-manifest", {"manifest": {"format": 99}}, "has format 99"),
    ],
)
async def test_an_index_that_is_not_ours_is_named_and_left_alone(
    address, embedder, open_sources, path, body, cause
):
    await asyncio.to_thread(httpx.put, f"{address}{path}?refresh=true", json=body, timeout=None)
    with pytest.raises(FactstreamError, match=cause):
        await build_index(address, [MOON], embedder)
    with pytest.raises(FactstreamError, match=cause) as error:
        open_sources(address)
    assert not isinstance(error.value, DependencyDown), "a worker would wait for ever"
    assert rows(address) == 0


async def test_what_only_a_folder_can_do_is_refused(address, embedder, open_sources):
    with pytest.raises(FactstreamError, match="--lucene needs an index in a folder"):
        await build_index(address, [MOON], embedder, lucene=True)
    with pytest.raises(FactstreamError, match="rm3 needs an index in a folder"):
        open_sources(address, retrievers=["rm3"])
