import csv
import gzip
import io
import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from factstream.evidence.ingest import corpus
from factstream.evidence.ingest.corpus import read_corpus
from factstream.runtime.errors import FactstreamError
from factstream_schemas import Passage

CAFE = Passage(id="1", title="Café Flore", text="It’s in Paris, France.")
reusing_the_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_and_read(name, content, encoding="utf-8"):
        Path(name).write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return read_corpus([Path(name)])

    return write_and_read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", '\r\n{"id": 1, "title": "Café Flore", "text": "It’s in Paris, France."}\r\n'),
        ("beir.jsonl", '{"_id": "1", "title": "Café Flore", "text": "It’s in Paris, France."}'),
        ("dpr.jsonl", r'{"id": "1", "contents": "\"Café Flore\"\nIt’s in Paris, France."}'),
        ("a.json", '[\n{"id": "1",\n"title": "Café Flore", "text": "It’s in Paris, France."}]'),
        ("a.csv", 'id,title,text\r\n1,Café Flore,"It’s in Paris, France."\r\n,,\r\n'),
        ("A.CSV", "Export\n\nID; Title ;Text;\n1.0;Café Flore;It’s in Paris, France.;\n"),
        ("a.tsv", "id\ttext\ttitle\turl\n1\tIt’s in Paris, France.\tCafé Flore\n"),
    ],
)
def test_every_form_gives_the_same_document(read, name, content, encoding):
    result = read(name, content, encoding)
    assert (result.documents, result.problems) == ([CAFE], [])


def test_a_corpus_may_be_gzipped(read):
    result = read("a.jsonl.gz", gzip.compress(CAFE.model_dump_json().encode()))
    assert (result.documents, result.problems) == ([CAFE], [])


def test_a_damaged_page_is_not_indexed_as_garble(read):
    result = read("a.txt", CAFE.text.encode() + b"\nBad \xff byte.")
    assert (result.documents, result.is_garbled) == ([], True)
    assert result.problems[0].startswith("a.txt: line 2: it is not UTF-8")


@reusing_the_folder
@given(
    st.lists(
        st.text(
            st.characters(codec="utf-8", exclude_categories=["Cc"], include_characters="\n\t\x85")
        ),
        max_size=4,
    )
)
def test_any_text_survives_json_lines_and_csv(read, texts):
    rows = [{"id": f"d{number}", "text": text} for number, text in enumerate(texts)]
    table = io.StringIO()
    writer = csv.DictWriter(table, ["id", "text"])
    writer.writeheader()
    writer.writerows(rows)
    lines = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    expected = [Passage(id=row["id"], text=row["text"].strip()) for row in rows]
    assert read("a.jsonl", lines).documents == expected
    assert read("a.csv", table.getvalue()).documents == expected


@reusing_the_folder
@given(st.sampled_from(["a.jsonl", "a.csv", "a.md", "a.html"]), st.binary(max_size=60))
def test_any_bytes_give_documents_or_problems_and_never_a_crash(read, name, content):
    result = read(name, b"text\n" + content)
    assert all(problem.startswith(name) for problem in result.problems)


def test_bad_json_lines_are_reported_by_number(read):
    lines = ['{"id": "a", "text": "A."}', "", "{oops", "3", '{"body": "B."}', '{"text": ["C."]}']
    result = read("a.jsonl", "\n".join([*lines, '{"id": "a", "text": "D."}', '{"text": "E."}']))
    assert [document.text for document in result.documents] == ["A.", "E."]
    causes = ["not valid JSON", "not an object", "found: body", "is not text", "a.jsonl, line 1"]
    for number, (problem, cause) in enumerate(zip(result.problems, causes, strict=True), start=3):
        assert problem.startswith(f"a.jsonl, line {number}: ") and cause in problem


def test_bad_csv_rows_are_reported_by_line(read):
    result = read("a.csv", 'id,text\n1,"Two\nlines."\n2,Paris, France\n3\n4,"Never closed\n5,E.\n')
    assert [document.text for document in result.documents] == ["Two\nlines.", "E."]
    places = [problem.partition(":")[0] for problem in result.problems]
    assert places == ["a.csv, line 4", "a.csv, line 5", "a.csv, line 6"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "id,body\n1,A.\n", "no header row with a 'text'"),
        ("a.jsonl", "\n", "no records"),
        ("a.csv", "text,text\nA.,B.\n", "'text' twice"),
        ("a.txt", b"PK\x03\x04\0\0", "not text"),
        ("a.md", "---\ntitle: [\n---\nText.", "front matter"),
        ("a.txt", "x" * 101, "the limit is 100"),
    ],
)
def test_an_unreadable_file_is_named_with_its_cause(read, monkeypatch, name, content, cause):
    monkeypatch.setattr(corpus, "MAX_PAGE_CHARACTERS", 100)
    [problem] = read(name, content).problems
    assert problem.startswith(f"{name}: ") and cause in problem


def test_a_missing_or_unknown_file_is_an_error(read):
    with pytest.raises(FactstreamError, match="no such file"):
        read_corpus([Path("absent.jsonl")])
    with pytest.raises(FactstreamError, match=r"must end in \.jsonl"):
        read("a.rtf", "Text")


def test_markdown_becomes_prose(read):
    source = (
        "---\ntitle: Fees\ndate: 2024-05-01\nurl: https://example.org/fees\n---\n# Prices\n\n"
        "A **day** [pass](x.html) costs\n~~£9~~ £12.\n\n- Dogs go free\n- Bikes too\n\n"
        "| Plan | Price |\n|---|---|\n| Week | £40 |\n"
    )
    text = "Prices\n\nA day pass costs £12.\n\nDogs go free\n\nBikes too\n\nPlan: Week; Price: £40"
    assert read("fees.md", source).documents == [
        Passage(
            id="fees.md", title="Fees", text=text, url="https://example.org/fees", date="2024-05-01"
        )
    ]


def test_html_keeps_only_what_the_page_says(read):
    source = (
        "<title>Lake</title><link rel=canonical href=https://example.org/lake><style>p{}</style>"
        "<meta property=article:published_time content=2020-01-02T03:04:05Z><nav>Home</nav>"
        "<p>It holds 10<sup>6</sup> litres<br>of <b>fresh</b> water.<sup class=reference>[1]</sup>"
        "<p hidden>Draft<p>Fish &amp; frogs<!-- note --><script>track()</script>"
        "<table><tr><th>Depth<td>9 m</table>"
    )
    [page] = read("lake.html", source).documents
    assert page.text == "It holds 10^6 litres of fresh water.\n\nFish & frogs\n\nDepth: 9 m"
    assert (page.title, page.url, page.date) == ("Lake", "https://example.org/lake", "2020-01-02")


def test_a_page_has_one_id_however_it_is_reached(read, tmp_path):
    for name in ("docs/a.txt", "docs/sub/a.txt", "docs/.git/b.txt", "docs/logo.png"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("A fact.")
    result = read_corpus([Path("docs")])
    assert [(page.id, page.title) for page in result.documents] == [
        ("docs/a.txt", "a"),
        ("docs/sub/a.txt", "a"),
    ]
    assert result.passed_over == [Path("docs/logo.png")]
    assert read_corpus([tmp_path / "docs/sub/../a.txt"]).documents == result.documents[:1]


def test_a_row_that_is_nested_too_deeply_to_keep_is_named(read):
    deep = '{"text": "A.", "more": ' + "[" * 900 + "]" * 900 + "}"
    result = read("a.jsonl", deep + '\n{"text": "B."}')
    assert [document.text for document in result] == ["B."]
    assert result.problems[0].startswith("a.jsonl, line 1: ") and "deep" in result.problems[0]


def test_every_problem_is_counted_and_only_the_first_are_kept(read):
    problems = read("a.jsonl", '{"body": "A."}\n' * 1500).problems
    assert (problems.total, len(problems)) == (1500, 1000)
