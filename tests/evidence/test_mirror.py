"""A folder's part of the index mirrors the folder."""

# ruff: noqa: ASYNC240

import contextlib
import shutil
from pathlib import Path

import numpy as np
import pytest

from factstream.evidence.build import build_index
from factstream.evidence.index.draft import FolderStorage
from factstream.evidence.ingest.corpus import read_corpus
from factstream.evidence.ingest.mirror import UNKNOWN_PAGE
from factstream.evidence.storage import Change
from factstream_schemas import Passage
from stores import both_stores

HOURS, SHOP, BEES = "It closes at six.", "The shop sells maps.", "Bees make honey."


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.fixture
def home(tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    monkeypatch.chdir(home)
    write({"docs/hours.md": HOURS, "docs/sub/shop.md": SHOP, "notes/bees.md": BEES})
    return home


@pytest.fixture
def index(home, place, embedder, open_sources, evidence_of, monkeypatch):
    """Index the paths from the directory `at`, and return each text in the index by its id."""

    async def run(*paths, at=".", **options):
        with monkeypatch.context() as patch:
            patch.chdir(at)
            await build_index(place, read_corpus(map(Path, paths)), embedder, **options)
        hits = await (await evidence_of(open_sources(place))).search("any", 1000)
        return {hit.id: hit.text for hit in hits}

    return run


@pytest.fixture
def forget_origins(folder, embedder):
    """Leave the pages as release 0.1.0 did."""

    async def forget():
        async with FolderStorage(folder).draft(embedder.name) as draft:
            stored = draft.stored([document_id for document_id, _ in draft.ids(None)]).items()
            changes = [Change(id_, old, old._replace(origin=UNKNOWN_PAGE)) for id_, old in stored]
            draft.write(changes, np.empty((0, 0)))
            draft.publish()
            draft.close()

    return forget


@both_stores
async def test_what_a_folder_lost_is_removed_and_nothing_else(index, place, embedder):
    write({"docs/a.jsonl": '{"id": "r1", "text": "One."}\n{"text": "Two."}', "docs2/a.md": "Next."})
    write({"docs/table.csv": "id,text\nc1,Named by itself.\n"})
    await index("docs", "docs2", "notes", "docs/table.csv")
    await build_index(place, [Passage(id="docs/api.md", text="From Python.")], embedder)
    shutil.rmtree("docs/sub")
    write({"docs/a.jsonl": '{"text": "Three."}'})

    assert SHOP in (await index("docs", keep_missing=True)).values()
    kept = {HOURS, BEES, "Three.", "Next.", "Named by itself.", "From Python."}
    assert set((await index("docs")).values()) == kept


@pytest.mark.parametrize(
    ("path", "at"), [(".", "docs"), ("../docs", "notes"), ("home/docs", ".."), ("link", ".")]
)
async def test_a_folder_is_the_same_from_any_directory(index, embedder, path, at):
    Path("link").symlink_to("docs")
    before = await index("docs")
    embedder.embedded.clear()
    assert await index(path, at=at) == before and not embedder.embedded
    assert await index(f"{path}/hours.md", at=at) == before

    Path("docs/sub/shop.md").unlink()
    write({"docs/hours.md": "It closes at five."})
    assert await index(path, at=at) == {"docs/hours.md": "It closes at five."}


@both_stores
async def test_a_new_page_does_not_take_the_id_that_another_keeps(index):
    await index(".", at="docs")
    write({"docs/sub/hours.md": "Another page."})
    assert sorted((await index("..", at="docs/sub")).values()) == ["Another page.", HOURS, SHOP]


@both_stores
async def test_a_file_that_cannot_be_read_keeps_its_documents(index):
    write({"docs/a.jsonl": '{"id": "r1", "text": "One."}\n{"id": "r2", "text": "Two."}'})
    before = await index("docs")
    write({"docs/a.jsonl": '{"id": "r1", "text": "One."}\n{"id": "r2", "te'})
    write({"docs/hours.md": "---\ntitle: [\n---\nBroken."})
    assert await index("docs") == before


@both_stores
async def test_a_repointed_link_and_a_moved_checkout_are_the_same_folder(index, home):
    Path("current").symlink_to("docs")
    await index("current")
    write({"next/hours.md": HOURS, "next/new.md": "New."})
    Path("current").unlink()
    Path("current").symlink_to("next")
    assert set(await index("current")) == {"current/hours.md", "current/new.md"}

    moved = home.rename(home.with_name("moved"))
    (moved / "next/new.md").unlink()
    assert set(await index("current", at=moved)) == {"current/hours.md"}


@pytest.mark.parametrize(("path", "at"), [("docs", "."), (".", "docs"), ("../docs", "notes")])
async def test_an_index_without_origins_loses_its_copies(
    index, folder, embedder, forget_origins, path, at
):
    for paths, directory in (
        (["docs", "notes"], "."),
        (["home/docs"], ".."),
        (["../docs"], "notes"),
    ):
        with contextlib.chdir(directory):
            built = await build_index(folder, read_corpus(map(Path, paths)).documents, embedder)
    assert built.documents == 7
    await forget_origins()
    assert sorted((await index(path, at=at)).values()) == [BEES, HOURS, SHOP]

    shutil.rmtree("docs/sub")
    assert sorted((await index(path, at=at)).values()) == [BEES, HOURS]


async def test_a_deleted_page_that_was_indexed_by_its_full_path_goes(index, forget_origins):
    await index("../docs", at="notes")
    await forget_origins()
    shutil.rmtree("docs/sub")
    assert list((await index("docs")).values()) == [HOURS]


@pytest.mark.parametrize("path", [".", "sub"])
@pytest.mark.parametrize("from_inside", [True, False])
async def test_folders_that_were_indexed_under_one_name_keep_each_others_pages(
    index, forget_origins, caplog, path, from_inside
):
    write({"notes/sub/wax.md": "Wax melts."})
    await index(path, at="docs")
    before = await index(path, at="notes")
    await forget_origins()
    for name in ("docs", "notes"):
        caplog.clear()
        after = await (index(path, at=name) if from_inside else index(f"{name}/{path}"))
        assert after == before
        assert ("'sub/wax.md'" in caplog.text) == (name == "docs")

    Path("notes/sub/wax.md").rename("notes/sub/comb.md")
    assert before.keys() - (await index(path, at="notes")).keys() == {"sub/wax.md"}


async def test_a_page_from_elsewhere_is_not_placed_in_the_working_directory(index, forget_origins):
    await index(".", at="notes")
    await forget_origins()
    assert BEES in (await index(".", at="docs")).values()


async def test_another_folders_pages_are_not_taken_for_this_ones(index, forget_origins):
    await index(".", at="docs")
    await forget_origins()
    write({"notes/hours.md": "The hive opens at dawn."})
    assert {HOURS, SHOP} < set((await index("notes")).values())

    await index("docs")
    Path("docs/hours.md").unlink()
    assert HOURS not in (await index("docs")).values()
