import asyncio

import pytest

from factstream import Checker
from factstream.evidence.build import build_index
from factstream.runtime.errors import FactstreamError
from factstream_schemas import Message, Passage
from stores import both_stores

CONTEXT = [Passage(text="The museum closes at six."), Passage(id="shop", text="A tower of books.")]


@pytest.fixture
async def index(place, documents, embedder):
    await build_index(place, documents, embedder)
    return place


async def test_no_index_and_no_context_is_no_source(open_sources, evidence_of):
    sources = open_sources(None)
    assert await evidence_of(sources) is None
    assert "no index" in sources.describe()


@both_stores
def test_a_missing_index_says_how_to_build_one(place, open_sources, tmp_path):
    with pytest.raises(FactstreamError, match="factstream index FILE"):
        open_sources(place)
    assert not list(tmp_path.iterdir())


async def test_context_replaces_the_index(index, open_sources, evidence_of):
    evidence = await evidence_of(open_sources(index), evidence=CONTEXT)
    hits = await evidence.search("Eiffel tower", 5)
    assert [(hit.id, hit.origin) for hit in hits] == [("shop", "context"), ("context-1", "context")]


@pytest.mark.parametrize("context", [[], [Passage(text=" ")]])
async def test_empty_context_finds_nothing(index, open_sources, evidence_of, context):
    evidence = await evidence_of(open_sources(index), evidence=context)
    assert await evidence.search("Eiffel Tower", 5) == []
    assert await evidence.rankings("Eiffel Tower", 5) == {"bm25": [], "dense": []}


@both_stores
async def test_a_setting_adds_the_index_to_context(index, open_sources, evidence_of):
    evidence = await evidence_of(open_sources(index, context_with_index=True), evidence=CONTEXT)
    assert {hit.id for hit in await evidence.search("Eiffel tower", 2)} == {"shop", "tower"}


async def test_long_context_is_split_and_embedded_once(open_sources, evidence_of, embedder):
    filler = " ".join(f"Room {number} holds paintings." for number in range(300))
    context = [Passage(id="guide", text=f"{filler} On Fridays it closes at six.")]
    evidence = await evidence_of(open_sources(None), evidence=context)
    assert embedder.embedded == []
    [[hit], _] = await asyncio.gather(evidence.search("Fridays", 1), evidence.search("Room", 1))
    assert hit.text.endswith("closes at six.") and hit.text in context[0].text
    assert 1 < len(embedder.embedded) == len(set(embedder.embedded))


@pytest.mark.parametrize(
    ("context", "limit"),
    [([Passage(text="x")] * 1001, "1,000"), ([Passage(text="x" * 500_001)], "500,000")],
)
async def test_oversized_context_is_refused(context, limit):
    with pytest.raises(FactstreamError, match=f"the limit is {limit}"):
        await Checker().verify(Message(text="", evidence=context))


@both_stores
async def test_hiding_a_long_document_still_gives_k_hits(
    index, embedder, open_sources, evidence_of
):
    long = Passage(id="long", text=" ".join(f"Tower tower {n}." for n in range(5000)))
    assert (await build_index(index, [long], embedder)).passages > 40
    evidence = await evidence_of(open_sources(index), hide=["long", "unknown"])
    for hits in (await evidence.rankings("tower", 2)).values():
        assert {hit.id for hit in hits} == {"tower", "pisa"}


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("Curie", "curie"),  # Only in the title.
        ("MÉDITERRANEAN", "nile"),
        ("leaning", "pisa"),
        ('NOT -Nile "( id:bees* \\ [a TO', "nile"),
        pytest.param("Nile " + " ".join(map(str, range(2000))), "nile", id="many words"),
    ],
)
@both_stores
async def test_words_match_as_words(index, open_sources, evidence_of, query, found):
    evidence = await evidence_of(open_sources(index))
    assert found in [hit.id for hit in (await evidence.rankings(query, 2))["bm25"]]


@pytest.mark.parametrize("query", ["", "the", "*", "😀\0"])
@both_stores
async def test_a_query_with_no_terms_matches_no_words(index, open_sources, evidence_of, query):
    evidence = await evidence_of(open_sources(index, retrievers=["bm25"]))
    assert await evidence.rankings(query, 3) == {"bm25": []}
