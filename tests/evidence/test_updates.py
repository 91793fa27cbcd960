"""An update costs what it changes, and leaves an index that finds what a new one would."""

import asyncio
import json
import shutil
import tracemalloc
from random import Random

import numpy as np
import pytest

from factstream.evidence import build
from factstream.evidence.build import build_index
from factstream.evidence.index import draft, snapshot, vectors, words
from factstream.evidence.index.snapshot import open_index
from factstream.evidence.ingest.corpus import read_corpus
from factstream.evidence.protocols import FactCheck
from factstream.evidence.settings import EvidenceSettings
from factstream.runtime.errors import FactstreamError
from factstream_schemas import Passage


@pytest.fixture
def opened(embedder):
    return lambda folder: open_index(folder, EvidenceSettings(embedding_model=embedder.name))


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    monkeypatch.setattr(draft, "_ALWAYS_COMPACTED", 0)


def text(random, length):
    return " ".join(f"w{int(300 ** random.random())}" for _ in range(length))


def passages(random, numbers):
    return [Passage(id=str(number), text=text(random, 25)) for number in numbers]


def files(folder):
    found = (file for file in folder.rglob("*") if file.is_file())
    return {(file.stat().st_ino, file.name): file.stat().st_size for file in found}


def results(index, query, vector):
    found = [index.version, index.summary]
    for k in (1, 3, 30):
        found += [index.by_words(query, k, "bm25"), index.by_vector(vector, k)]
        if checks := index.fact_checks:
            found += [checks.near(query, vector, k), checks.uses(query.split())]
    return found


@pytest.mark.parametrize("seed", range(3))
async def test_any_updates_leave_the_results_of_a_new_index(
    tmp_path, embedder, opened, monkeypatch, seed
):
    monkeypatch.setattr(words, "_SCANNED_AT_ONCE", 50)
    random, held, earlier = Random(seed), {}, []

    def document():
        name = str(random.randrange(300))
        if earlier and random.random() < 0.2:
            return random.choice(earlier)
        if random.random() < 0.2:
            return FactCheck(name, "", text(random, 8), rating="False")
        return Passage(id=name, text=text(random, random.choice([2, 5, 30, 70, 120, 900])))

    for step in range(14):
        count = random.choice([1, 1, 1, 5, 40]) if step else 200
        given = {one.id: one for one in (document() for _ in range(count))}
        others = sorted(held.keys() - given.keys())
        gone = random.sample(others, min(random.choice([0, 1, 30]), len(others)))
        earlier += given.values()
        held = {name: one for name, one in (held | given).items() if name not in gone}
        if random.random() < 0.2:
            await build_index(tmp_path / "updated", held.values(), embedder, prune=True)
        else:
            await build_index(tmp_path / "updated", given.values(), embedder, remove=gone)
        if step % 4 == 1:
            await build_index(tmp_path / f"new-{step}", reversed(held.values()), embedder)
            updated, new = opened(tmp_path / "updated"), opened(tmp_path / f"new-{step}")
            queries = [text(random, random.randint(1, 8)) for _ in range(15)]
            for query, vector in zip(queries, await embedder.embed_queries(queries), strict=True):
                assert results(updated, query, vector) == results(new, query, vector)


async def test_the_scan_in_8_bits_misses_nothing(folder, embedder, opened):
    random = Random(0)
    documents = passages(random, range(1000))
    await build_index(folder, documents, embedder)
    index, stored = opened(folder), await embedder.embed_queries([one.text for one in documents])
    for query in await embedder.embed_queries([text(random, 8) for _ in range(50)]):
        cosines = [cosine for _, cosine in index.by_vector(query, 30)]
        assert cosines == pytest.approx(np.sort(stored @ query)[::-1][:30], abs=1e-3)


@pytest.mark.parametrize("largest", [400, 500_000])
async def test_graphs_find_what_exact_search_does_after_updates(
    tmp_path, embedder, opened, monkeypatch, largest
):
    async def nearest(folder):
        random = Random(0)
        await build_index(folder, passages(random, range(1000)), embedder)
        await build_index(folder, passages(random, range(0, 1000, 7)), embedder, remove=["999"])
        index = opened(folder)
        queries = await embedder.embed_queries([text(random, 25) for _ in range(50)])
        return [{hit for hit, _ in index.by_vector(query, 10)} for query in queries]

    exact = await nearest(tmp_path / "exact")
    monkeypatch.setattr(vectors, "_EXACT_SEARCH_LIMIT", 100)
    monkeypatch.setattr(vectors, "_LARGEST_SEGMENT", largest)
    approximate = await nearest(tmp_path / "graphs")
    assert list(tmp_path.glob("graphs/**/*.usearch")) and {10} == set(map(len, approximate))
    assert np.mean([len(a & b) / 10 for a, b in zip(exact, approximate, strict=True)]) >= 0.95


async def test_a_graph_finds_enough_behind_many_removed_neighbours(
    folder, embedder, opened, monkeypatch
):
    monkeypatch.setattr(vectors, "_EXACT_SEARCH_LIMIT", 100)
    towers = [Passage(id=f"t{n}", text=f"Tall old tower {n}") for n in range(40)]
    await build_index(folder, [*passages(Random(0), range(300)), *towers], embedder)
    await build_index(folder, [], embedder, remove=[tower.id for tower in towers[1:]])
    [query] = await embedder.embed_queries(["Tall old tower"])
    found = [hit.id for hit, _ in opened(folder).by_vector(query, 3)]
    assert found[0] == "t0" and len(found) == 3


async def test_an_update_writes_little_and_a_worker_loads_only_that(folder, embedder, opened):
    random = Random(0)
    await build_index(folder, passages(random, range(2000)), embedder)
    before, held = files(folder), opened(folder)
    await build_index(folder, passages(random, [7]), embedder)

    assert sum(size for file, size in files(folder).items() if file not in before) < 10_000
    [old] = held._passages.segments
    assert old.vectors in [segment.vectors for segment in opened(folder)._passages.segments]


async def test_segments_stay_few_and_removed_vectors_free_their_space(folder, embedder, opened):
    random = Random(0)
    await build_index(folder, passages(random, range(100)), embedder)
    for number in range(100, 112):
        await build_index(folder, passages(random, [number]), embedder)
    assert len(opened(folder)._passages.segments) <= 4
    await build_index(folder, [], embedder, remove=list(map(str, range(50))))
    assert sum(len(segment.keys) for segment in opened(folder)._passages.segments) == 62


def holds(folder, *traces):
    data = b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())
    return [trace in data for trace in traces]


@pytest.mark.parametrize("index", ["small", "large"])
async def test_removed_and_replaced_text_leaves_the_files(
    folder, embedder, opened, monkeypatch, caplog, index
):
    if index == "small":
        monkeypatch.undo()
    secrets = ["Zqxjk Vbnmp", "Hgfdy Plmkt", "Ytrcx Oiunb"]
    documents = [Passage(id="gone", text=secrets[0]), Passage(id="edited", text=secrets[1])]
    documents.append(FactCheck("check", "", secrets[2], rating="False"))
    await build_index(folder, [*passages(Random(0), range(50)), *documents], embedder)
    held, embedded = opened(folder), await embedder.embed_queries(secrets)
    traces = [*map(str.encode, secrets), *(row.tobytes() for row in vectors._unit(embedded))]
    assert all(holds(folder, *traces))

    edit = [Passage(id="edited", text="Public")]
    built = await build_index(folder, edit, embedder, remove=["gone", "check"])
    assert ("--compact" in caplog.text) == (index == "large")
    if index == "large":
        before = results(opened(folder), "w1 w7 public", embedded[0])
        await build_index(draft.FolderStorage(folder, compact=True), [], embedder)
        assert results(opened(folder), "w1 w7 public", embedded[0]) == before

    assert not any(holds(folder, *traces))
    for meta in folder.rglob("meta.json"):  # So no term of theirs is left either.
        assert not any(segment["deletes"] for segment in json.loads(meta.read_text())["segments"])
    assert opened(folder).version == built.version
    assert opened(folder).changed_since(held.version) == {"gone", "edited", "check"}
    assert [hit.text for hit in held.by_words(secrets[0], 1, "bm25")] == secrets[:1]
    assert held.by_vector(embedded[1], 1)[0][0].text == secrets[1]


async def test_a_generation_that_is_erased_while_it_is_opened_gives_way(
    folder, embedder, opened, monkeypatch
):
    await build_index(folder, passages(Random(0), range(3)), embedder)
    real = snapshot.Generation.__init__

    def overtaken(*arguments):
        monkeypatch.setattr(snapshot.Generation, "__init__", real)
        asyncio.run(build_index(folder, [], embedder, remove=["0"]))
        real(*arguments)

    monkeypatch.setattr(snapshot.Generation, "__init__", overtaken)
    assert (await asyncio.to_thread(opened, folder)).summary == "2 documents in 2 passages"


async def test_an_index_that_lost_a_file_is_refused(folder, embedder, opened, tmp_path):
    await build_index(folder, passages(Random(0), range(20)), embedder)
    await build_index(folder, passages(Random(1), [3]), embedder)
    lost = list(folder.glob("*-2/vectors/*"))
    assert {file.suffix for file in lost} == {".keys", ".matrix", ".removed"}
    for number, file in enumerate(lost):
        copy = shutil.copytree(folder, tmp_path / str(number))
        (copy / file.relative_to(folder)).unlink()
        with pytest.raises(FactstreamError, match="cannot open the index"):
            opened(copy)


async def test_a_file_is_indexed_without_being_in_memory(folder, embedder, tmp_path, monkeypatch):
    monkeypatch.setattr(build, "_AT_ONCE", 8)

    async def embed_passages(texts):
        return np.ones((len(texts), 8), np.float32)

    embedder.embed_passages, file = embed_passages, tmp_path / "large.jsonl"
    rows = ({"id": n, "text": f"Fact {n}.", "url": "x" * 20_000 + str(n)} for n in range(1000))
    file.write_text("\n".join(map(json.dumps, rows)))
    tracemalloc.start()
    try:
        built = await build_index(folder, read_corpus([file], "utf-8"), embedder)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert built.documents == 1000 and peak < file.stat().st_size / 2
