"""An index knows what changed since its earlier versions, after their files are gone."""

import pytest

from factstream.evidence.build import build_index
from factstream.evidence.index import changes
from factstream.evidence.protocols import FactCheck
from factstream_schemas import Passage
from stores import both_stores


@pytest.fixture
def build(place, embedder, open_sources):
    async def built(*documents, **options):
        await build_index(place, documents, embedder, **options)
        return (await open_sources(place).snapshot()).index

    return built


@both_stores
async def test_added_replaced_and_removed_ids_are_known_for_each_version(
    build, documents, tmp_path
):
    first = (await build(*documents)).version
    second = (await build(*documents, Passage(id="new", text="Owls hunt at night."))).version
    await build(FactCheck("check", "Owls", "Owls are blind.", rating="False"))
    index = await build(Passage(id="nile", text="The Nile is long."), remove=["bees"])

    assert not list(tmp_path.rglob("factstream-generation-1"))
    assert index.changed_since(first) == {"new", "check", "nile", "bees"}
    assert index.changed_since(second) == {"check", "nile", "bees"}
    assert index.changed_since(index.version) == set()
    assert index.changed_since("another index's") is None
    assert [hit.text for hit in index.passages_of("check")] == ["Owls are blind."]
    assert index.passages_of("bees") == []


@pytest.mark.parametrize("page_ids", [1, 200])
async def test_a_version_from_before_too_many_changes_is_not_known(
    build, documents, monkeypatch, page_ids
):
    monkeypatch.setattr(changes, "MAX_IDS", 3)
    monkeypatch.setattr(changes, "_PAGE_IDS", page_ids)
    first = (await build(documents[0])).version
    second = (await build(*documents[1:3])).version
    index = await build(*documents[3:5])

    assert index.changed_since(first) is None
    assert index.changed_since(second) == {"heart", "bees"}
