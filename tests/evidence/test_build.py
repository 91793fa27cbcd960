import asyncio
import json
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from factstream.evidence.build import build_index
from factstream.evidence.index.manifest import MANIFEST_FILE
from factstream.runtime.errors import FactstreamError
from factstream_schemas import Passage
from stores import both_stores

MOVED = Passage(id="tower", title="Eiffel Tower", text="The Eiffel Tower was moved to Lyon.")


@pytest.fixture
def contents(open_sources, evidence_of):
    async def texts_by_id(place):
        evidence = await evidence_of(open_sources(place))
        return {hit.id: hit.text for hit in await evidence.search("tower", 10_000)}

    return texts_by_id


@both_stores
async def test_an_update_embeds_only_what_changed(place, documents, embedder, contents):
    await build_index(place, documents, embedder)
    embedder.embedded.clear()
    new = Passage(id="moon", text="The Moon orbits the Earth.")
    report = await build_index(place, [MOVED, new, documents[1]], embedder, remove=["bees"])

    assert (report.added, report.replaced, report.removed, report.unchanged) == (1, 1, 1, 1)
    assert len(embedder.embedded) == 2
    kept = [document for document in documents if document.id != "bees"]
    assert await contents(place) == {item.id: item.text for item in [*kept, MOVED, new]}
    assert report.documents == report.passages == 6


@both_stores
async def test_a_shorter_replacement_leaves_no_old_passage(place, embedder, contents):
    long = Passage(id="tower", text=" ".join(f"Tower {n} is old." for n in range(400)))
    assert (await build_index(place, [long], embedder)).passages > 3
    assert (await build_index(place, [MOVED], embedder)).passages == 1
    assert await contents(place) == {"tower": MOVED.text}


@both_stores
async def test_prune_keeps_only_what_is_given(place, documents, embedder, contents):
    await build_index(place, documents, embedder)
    with pytest.raises(FactstreamError, match="no documents"):
        await build_index(place, [], embedder, prune=True)
    assert (await build_index(place, documents[:2], embedder, prune=True)).removed == 4
    assert set(await contents(place)) == {"tower", "curie"}


@both_stores
async def test_an_index_can_be_emptied_and_filled_again(place, documents, embedder, contents):
    await build_index(place, documents, embedder)
    await build_index(place, [], embedder, remove=[document.id for document in documents])
    assert await contents(place) == {}
    await build_index(place, documents, embedder)
    assert len(await contents(place)) == len(documents)


@both_stores
async def test_the_version_follows_content_and_not_history(place, documents, embedder):
    direct = await build_index(f"{place}-direct", documents, embedder)
    other = await build_index(place, [MOVED, *reversed(documents[1:])], embedder)
    assert other.version != direct.version
    assert (await build_index(place, documents, embedder)).version == direct.version


@both_stores
async def test_documents_with_no_id_are_not_indexed_twice(place, embedder):
    nameless = [Passage(text="One fact."), Passage(text="Another fact.")]
    await build_index(place, nameless, embedder)
    report = await build_index(place, nameless[::-1], embedder)
    assert (report.unchanged, report.documents) == (2, 2)


@pytest.mark.parametrize(
    ("given", "remove", "cause"),
    [
        ([MOVED, Passage(id="tower", text="Other.")], [], "'tower' is given twice"),
        ([MOVED], ["tower"], "both added and removed"),
        ([MOVED], ["towr"], "cannot remove 'towr'"),
        ([Passage(id="x" * 1001, text="Text.")], [], "longer than 1,000"),
    ],
)
@both_stores
async def test_a_refused_build_changes_nothing(
    place, documents, embedder, contents, tmp_path, given, remove, cause
):
    await build_index(place, documents, embedder)
    before = await contents(place), sorted(tmp_path.rglob("*"))
    with pytest.raises(FactstreamError, match=cause):
        await build_index(place, given, embedder, remove=remove)
    assert (await contents(place), sorted(tmp_path.rglob("*"))) == before


@both_stores
async def test_another_embedding_model_is_refused_by_name(place, documents, embedder, open_sources):
    await build_index(place, documents, embedder)
    embedder.name = "other-model"
    with pytest.raises(FactstreamError, match=r"'word-counts'.*'other-model'"):
        open_sources(place)
    with pytest.raises(FactstreamError, match=r"'word-counts'.*'other-model'"):
        await build_index(place, [MOVED], embedder)


async def test_a_folder_of_other_files_is_left_alone(tmp_path, documents, embedder):
    (tmp_path / "thesis.txt").write_text("Years of work.")
    for target in (tmp_path, tmp_path / "thesis.txt"):
        with pytest.raises(FactstreamError, match="not a factstream index"):
            await build_index(target, documents, embedder)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["Years of work."]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (MANIFEST_FILE, json.dumps({"format": 99}), "has format 99"),
        (MANIFEST_FILE, "{", "is damaged"),
        ("*.matrix", "", "cannot open the index"),
        ("*.keys", "", "cannot open the index"),
        ("meta.json", "", "cannot open the index"),
    ],
)
async def test_an_unreadable_index_is_named(
    folder, documents, embedder, open_sources, name, content, cause
):
    await build_index(folder, documents, embedder)
    next(folder.rglob(name)).write_text(content)
    with pytest.raises(FactstreamError, match=cause):
        open_sources(folder)


async def test_opening_needs_no_right_to_write_or_own(folder, documents, embedder, contents):
    await build_index(folder, documents, embedder)
    before = {file: file.stat().st_mtime_ns for file in folder.rglob("*")}
    assert await contents(folder)
    assert {file: file.stat().st_mtime_ns for file in folder.rglob("*")} == before
    assert len({file.stat().st_mode & 0o044 for file in before if file.suffix != ".lock"}) == 1


@both_stores
async def test_builders_at_the_same_time_lose_nothing(place, documents, embedder, contents):
    await asyncio.gather(*(build_index(place, [item], embedder) for item in documents[:4]))
    assert set(await contents(place)) == {item.id for item in documents[:4]}


async def test_a_cancelled_build_leaves_nothing_behind(folder, documents, embedder, contents):
    await build_index(folder, documents, embedder)
    before = await contents(folder), sorted(folder.rglob("*"))
    many = [Passage(text=f"Tower {number}.") for number in range(600)]
    build = asyncio.create_task(
        build_index(folder, many, embedder, on_progress=lambda read: read == 600 and build.cancel())
    )
    with pytest.raises(asyncio.CancelledError):
        await build
    assert (await contents(folder), sorted(folder.rglob("*"))) == before


async def test_progress_is_reported_while_nothing_changes(folder, embedder):
    many, progress = [Passage(text=f"Tower {number}.") for number in range(600)], []
    await build_index(folder, many, embedder)
    await build_index(folder, many, embedder, on_progress=progress.append)
    assert sorted(set(progress)) == [256, 512, 600]


@pytest.mark.parametrize("room", [2_000, 20_000, 200_000])
async def test_a_full_disk_is_named_and_leaves_the_old_index(
    folder, documents, embedder, contents, monkeypatch, room
):
    """A limit on the size of files makes the libraries' writes fail as a full disk does."""
    await build_index(folder, documents, embedder)
    before = await contents(folder), sorted(folder.rglob("*"))
    many = [Passage(text=f"Tower {number**9}.") for number in range(600)]
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(FactstreamError, match="its disk is full"):
            await build_index(folder, many, embedder)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (await contents(folder), sorted(folder.rglob("*"))) == before


async def test_opening_again_and_again_never_fails(folder, documents, embedder, open_sources):
    """Tantivy's watcher thread races with the removal of the folder that it is opened from."""
    version = (await build_index(folder, documents, embedder)).version
    assert all(version in open_sources(folder).describe() for _ in range(200))


BUILD_THAT_STALLS = """
import asyncio, runpy, sys
from pathlib import Path
from factstream.evidence.build import build_index
from factstream_schemas import Passage

def stall(*_):
    print("stalled", flush=True)
    sys.stdin.read()

conftest, folder, moment = sys.argv[1:]
if moment == "switching":
    Path.replace = stall
documents = [Passage(id=name, text=f"Tower {name}.") for name in ["tower", *map(str, range(600))]]
embedder = runpy.run_path(conftest)["WordEmbedder"]()
progress = lambda read: moment == "embedding" and read > 600 and stall()
asyncio.run(build_index(Path(folder), documents, embedder, prune=True, on_progress=progress))
"""


def stalled_builder(folder, moment):
    conftest = Path(__file__).with_name("conftest.py")
    command = [sys.executable, "-c", BUILD_THAT_STALLS, conftest, folder, moment]
    builder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert builder.stdout.readline() == b"stalled\n"
    return builder


@pytest.mark.parametrize("moment", ["embedding", "switching"])
async def test_a_killed_build_leaves_the_old_index_whole(
    folder, documents, embedder, contents, moment, caplog
):
    await build_index(folder, documents, embedder)
    before = await contents(folder)
    with stalled_builder(folder, moment) as builder:
        next_build = asyncio.create_task(build_index(folder, [MOVED], embedder))
        while "Waiting for another build" not in caplog.text:
            assert not next_build.done()
            await asyncio.sleep(0.01)
        next_build.cancel()
        builder.kill()
    assert builder.returncode == -signal.SIGKILL
    assert await contents(folder) == before

    await build_index(folder, [MOVED], embedder)
    assert await contents(folder) == before | {"tower": MOVED.text}


async def test_a_killed_first_build_does_not_block_the_next(folder, embedder, contents):
    with stalled_builder(folder, "switching") as builder:
        builder.kill()
    with pytest.raises(FactstreamError, match="there is no index"):
        await contents(folder)
    await build_index(folder, [MOVED], embedder)
    assert await contents(folder) == {"tower": MOVED.text}


@both_stores
async def test_a_held_snapshot_outlives_later_builds(
    place, documents, embedder, open_sources, tmp_path
):
    await build_index(place, documents, embedder)
    sources = open_sources(place)
    held = await sources.snapshot()
    assert await sources.snapshot() is held
    for number in range(3):
        await build_index(place, [MOVED, Passage(text=f"Fact {number}.")], embedder)

    newest = await sources.snapshot()
    assert newest.index.version != held.index.version
    assert len(list(tmp_path.glob("*/factstream-generation-*"))) <= 2
    [vector] = await embedder.embed_queries(["Eiffel Tower"])
    for snapshot, text in ((held.index, documents[0].text), (newest.index, MOVED.text)):
        assert snapshot.by_words("Eiffel", 1, "bm25")[0].text == text
        assert snapshot.by_vector(vector, 1)[0][0].text == text


async def test_a_worker_keeps_its_index_when_the_next_is_unusable(
    folder, documents, embedder, open_sources, caplog
):
    await build_index(folder, documents, embedder)
    sources = open_sources(folder)
    held = await sources.snapshot()
    shutil.rmtree(folder)
    embedder.name = "other-model"
    await build_index(folder, [MOVED], embedder)
    assert [await sources.snapshot(), await sources.snapshot()] == [held, held]
    assert caplog.text.count("built with the embedding model 'other-model'") == 1
