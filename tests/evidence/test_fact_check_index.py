from dataclasses import replace
from itertools import permutations

import pytest

from factstream.evidence.build import build_index
from factstream.evidence.fact_checks import search_fact_checks
from factstream.evidence.ingest.corpus import read_corpus
from factstream.evidence.protocols import FactCheck
from factstream.evidence.ratings import truth_of
from factstream.evidence.settings import EvidenceSettings
from factstream.evidence.stores import live_index
from factstream.runtime.errors import FactstreamError
from factstream_schemas import Passage
from stores import both_stores

HOAX = FactCheck(
    "sold",
    "No, it was not sold",
    "The Eiffel Tower was sold for scrap.",
    "https://checks.example/sold",
    "2026-01-05",
    rating="Pants on Fire",
    publisher="Checks",
)


@pytest.fixture
def opened(place, embedder):
    return lambda: live_index(EvidenceSettings(index=place, embedding_model=embedder.name)).current


@pytest.fixture
def read(tmp_path):
    def read_file(name, text):
        (tmp_path / name).write_text(text)
        return read_corpus([tmp_path / name])

    return read_file


async def checks(index, embedder):
    [vector] = await embedder.embed_queries([HOAX.text])
    return [check for check, _ in index.fact_checks.near(HOAX.text, vector, 20)]


async def search(index, embedder):
    [vector] = await embedder.embed_queries([HOAX.text])
    return index.by_words(HOAX.text, 20, "bm25") + [h for h, _ in index.by_vector(vector, 20)]


@both_stores
async def test_fact_checks_are_searched_apart_from_passages(place, documents, embedder, opened):
    built = await build_index(place, [*documents[:3], HOAX, *documents[3:]], embedder)
    assert built.size == "6 documents in 6 passages and 1 fact-check"
    assert HOAX.titled_text in embedder.embedded
    assert await checks(opened(), embedder) == [HOAX]
    found = await search(opened(), embedder)
    assert {hit.id for hit in found} == {document.id for document in documents}


@both_stores
async def test_an_index_may_have_fact_checks_alone(place, documents, embedder, opened):
    long = replace(HOAX, text="The Eiffel Tower was sold. " * 100)
    assert (await build_index(place, [long], embedder)).size == "1 fact-check"
    assert await search(opened(), embedder) == []
    await build_index(place, documents, embedder)
    assert await checks(opened(), embedder) == [long]


@both_stores
async def test_without_its_fact_checks_an_index_is_as_it_was(place, documents, embedder, opened):
    async def build(*arguments, **options):
        return (await build_index(place, *arguments, embedder, **options)).version

    before = await build(documents)
    assert await build([HOAX]) != before
    assert await build([], remove=["sold"]) == before and opened().fact_checks is None
    await build([HOAX])
    assert await build(documents, prune=True) == before


@both_stores
async def test_a_fact_check_replaces_the_passage_with_its_id(place, embedder, opened):
    await build_index(place, [Passage(id="sold", text=HOAX.text)], embedder)
    held = opened()
    built = await build_index(place, [HOAX], embedder)
    assert (built.replaced, built.documents, built.fact_checks) == (1, 0, 1)
    assert await search(opened(), embedder) == [] and held.fact_checks is None


@both_stores
async def test_a_new_rating_replaces_the_old_one_without_an_id(place, embedder, opened):
    check = replace(HOAX, id="")
    await build_index(place, [check], embedder)
    assert (await build_index(place, [check], embedder)).unchanged == 1
    assert (await build_index(place, [replace(check, rating="True")], embedder)).replaced == 1
    assert [hit.rating for hit in await checks(opened(), embedder)] == ["True"]


@both_stores
async def test_a_check_and_a_query_may_have_no_terms(place, embedder, opened):
    await build_index(place, [FactCheck("a", "", "It is not.", rating="False")], embedder)
    [vector] = await embedder.embed_queries(["It is."])
    [hit] = search_fact_checks(opened().fact_checks, "It is.", vector, 3)
    assert (hit.check.id, hit.shared_words) == ("a", 0)


@both_stores
async def test_a_failed_build_changes_no_fact_check(place, embedder, opened):
    await build_index(place, [HOAX], embedder)
    with pytest.raises(FactstreamError, match="given twice"):
        await build_index(place, [replace(HOAX, rating="True"), HOAX], embedder)
    assert await checks(opened(), embedder) == [HOAX]


def test_a_table_or_json_with_a_claim_holds_fact_checks(read):
    table = read(
        "a.csv",
        "ID;Claim;Rating;Title;URL;Date;Publisher\n"
        f"sold;{HOAX.text};Pants on Fire;{HOAX.title};{HOAX.url};5 January 2026;Checks\n",
    )
    assert (table.documents, table.problems) == ([HOAX], [])
    lines = read(
        "a.jsonl",
        '{"claim": "A.", "rating": false}\n{"claim": "B."}\n{"claim": " "}\n'
        '{"claim": "C.", "text": "We looked into it.", "verdict": "Fake"}\n',
    )
    found = [(check.text, check.rating) for check in lines.documents]
    assert found == [("A.", "False"), ("B.", None), ("C.", "Fake")]
    assert [problem.split("a.jsonl")[1] for problem in lines.problems] == [
        ", line 3: its claim is empty"
    ]


def test_a_claim_has_one_id_however_it_was_typed(read):
    [check] = read("a.csv", "claim\nThe café shut.\nThe\xa0cafe\u0301  shut.\n").documents
    assert check.text == "The café shut."


def test_copies_of_a_check_become_the_latest(read):
    rows = ["True,2025", "False,2026", "Fake,2024"]
    corpus = read("a.csv", "claim,url,rating,date\n" + "".join(f"A.,a.org/1,{r}\n" for r in rows))
    assert [(check.rating, check.date) for check in corpus.documents] == [("False", "2026")]


@pytest.mark.parametrize("other", ["True", "Unproven", "Misleading"])
def test_copies_that_disagree_decide_nothing_and_stop_nothing(read, other):
    for ratings in permutations(["False", other, "Fake"]):
        corpus = read("a.csv", "claim,rating\n" + "".join(f"A.,{r}\n" for r in ratings))
        [check] = corpus.documents
        assert other in check.rating and not corpus.problems
        assert truth_of(check.rating, {}) in ("mixed", "unknown")


def test_an_unclear_date_costs_a_check_only_its_date(read):
    corpus = read("a.csv", "claim,date\nA.,2026-01-05\nB.,See above\n")
    assert ([check.date for check in corpus.documents], corpus.problems) == (
        ["2026-01-05", None],
        [],
    )
    [note] = corpus.notes
    assert "line 3: indexed without a date, as the date 'See above' is unclear" in note


@pytest.mark.parametrize(
    ("name", "content", "ratings"),
    [
        ("a.csv", "claim,text,rating\nA.,A.,\nB.,B.,False\n", [None, "False"]),
        ("a.csv", "claim,rating,Ruling\nA.,1,False\nB.,2,\n", ["False", "2"]),
        ("a.csv", "claimReviewed,reviewRating.alternateName\nA.,False\n", ["False"]),
        ("a.md", "---\nclaim: A.\nrating: False\n---\nA.\n", ["False"]),
    ],
)
def test_other_layouts_give_checks_and_no_document(read, name, content, ratings):
    assert [check.rating for check in read(name, content).documents] == ratings


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,label\nA.,FAKE\nB.,REAL\nC.,REAL\n"),
        ("a.csv", "text,claimReview\nA.,[{'textualRating': 'False'}]\n"),
        ("a.jsonl", '{"text": "A.", "metadata": {"rating": "False"}}'),
        ("a.jsonl", '{"text": "A.", "reviewRating": {"alternateName": "False"}}'),
    ],
)
def test_rated_texts_are_refused_wherever_the_rating_is(read, name, content):
    corpus = read(name, content)
    assert corpus.documents == [] and "Name the column of claims" in corpus.problems[0]


@pytest.mark.parametrize("column", ["rating", "Verdict", "label", "Ruling", "Our rating"])
def test_rated_texts_are_refused_whole(read, column):
    corpus = read("a.csv", f"text,{column}\nA.,We found no such law\nB.,Pants on Fire\n")
    [problem] = corpus.problems
    assert corpus.documents == [] and "Name the column of claims 'claim'" in problem


@pytest.mark.parametrize(
    "table",
    [
        "text,rating\nA.,4.5\nB.,1\nC.,\n",
        "text,rating\nA.,Mixed\nB.,Very good\nC.,PG-13\n",
        "text,label\nA.,Scam\nB.,Billing\nC.,Delivery\n",
        "text,claim,label\nA.,C-1,Approved\nB.,C-2,Open\nC.,C-3,Open\n",
        "text,operating,source of truth\nA.,true,true\nB.,false,true\nC.,true,false\n",
        "text,claim,rating\nA.,Water damage,5\nB.,Theft,\nC.,,4\n",
    ],
)
def test_an_ordinary_corpus_may_have_ratings_of_its_own(read, table):
    assert read("a.csv", table).documents == [Passage(text=text) for text in ("A.", "B.", "C.")]


@both_stores
async def test_two_tables_that_number_their_rows_do_not_replace_each_other(
    place, embedder, tmp_path
):
    pages, checks = tmp_path / "pages.csv", tmp_path / "checks.csv"
    pages.write_text("id,text\n1,The museum opens at nine.\n")
    checks.write_text("id,claim,rating\n1,The museum was sold.,False\n")
    await build_index(place, read_corpus([pages]), embedder)
    with pytest.raises(FactstreamError, match="cannot share the id '1'"):
        await build_index(place, read_corpus([checks]), embedder)
    pages.write_text(checks.read_text())
    assert (await build_index(place, read_corpus([pages]), embedder)).fact_checks == 1
