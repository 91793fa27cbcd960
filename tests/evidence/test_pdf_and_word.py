import gzip
import io
from pathlib import Path
from zipfile import ZipFile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from factstream.evidence.build import build_index
from factstream.evidence.ingest import corpus, word
from factstream.evidence.ingest import pdf as pdf_reader
from factstream.evidence.ingest.corpus import read_corpus
from factstream_schemas import Passage
from pdf_files import cells, lines, pdf

SCAN = "q 500 0 0 700 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q "
LOCK = f"/Encrypt <</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>> /ID[<00><00>]"


def run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs, style="Normal"):
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr>{"".join(runs)}</w:p>'


def table(*rows):
    cells = ("".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in row) for row in rows)
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"


def docx(*blocks, properties=""):
    w = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    note = f'<w:footnote w:id="1">{paragraph(run("Not in winter."))}</w:footnote>'
    style = '<w:style w:type="paragraph" w:styleId="Titel"><w:name w:val="Title"/></w:style>'
    style += '<w:style w:type="character" w:styleId="Draft"><w:rPr><w:vanish/></w:rPr></w:style>'
    parts = {
        "word/document.xml": f"<w:document {w}><w:body>{''.join(blocks)}</w:body></w:document>",
        "word/footnotes.xml": f"<w:footnotes {w}>{note}</w:footnotes>",
        "word/styles.xml": f"<w:styles {w}>{style}</w:styles>",
        "docProps/core.xml": f'<core xmlns="http://purl.org/dc/terms/">{properties}</core>',
    }
    with ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return data.getvalue()


GOOD = {"a.pdf": pdf(lines("A fact.")), "a.docx": docx(paragraph(run("A fact.")))}


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_and_read(name, content):
        Path(name).write_bytes(content)
        return read_corpus([Path(name)])

    return write_and_read


def test_a_pdfs_lines_become_whole_sentences(read):
    data = pdf(
        lines(
            *("Harbour Museum", "Hours in 2026"),
            "The museum, which stands on the old quay, is open to",
            "Members on Fridays until six, and it shuts for the win-",
            *("ter.", "A ticket for one adult and two children costs twelve", "Page 1 of 2"),
        ),
        lines("Harbour Museum", "pounds.", "Page 2 of 2"),
        info="/Title(Harbour Museum)/CreationDate(D:20260304101500Z)",
    )
    text = (
        "Harbour Museum\n\nHours in 2026\n\nThe museum, which stands on the old quay, is open to "
        "Members on Fridays until six, and it shuts for the winter. A ticket for one adult and two "
        "children costs twelve pounds."
    )
    expected = Passage(id="a.pdf", title="Harbour Museum", text=text, date="2026-03-04")
    assert read("a.pdf", data).documents == [expected]
    assert read("a.pdf.gz", gzip.compress(data)).documents[0].text == text


@pytest.mark.parametrize(
    ("page", "rows"),
    [
        (
            lines("Prices") + " " + cells(["Plan", "Price"], ["Week", "$40"], ["Ask at the desk."]),
            ["Prices", "Plan: Week; Price: $40", "Ask at the desk."],
        ),
        (
            cells(["Plan", "Price for\nchildren"], ["Family\nweek", "$40 when\npaid early"]),
            ["Plan: Family week; Price for children: $40 when paid early"],
        ),
        (
            cells(["", "2025", "2026"], ["Staff", "12", "14"], ["Boats", "", "3"]),
            ["Staff; 2025: 12; 2026: 14", "Boats; 2026: 3"],
        ),
        (
            cells(["Day", "From", "To"], ["Monday", "9", "5"], bold=0),
            ["Day: Monday; From: 9; To: 5"],
        ),
        (
            cells(["Plan", "Price"], ["Week", "$40"])
            + cells(["Pet", "Fee"], ["Dog", "$2"], top=660),
            ["Plan: Week; Price: $40", "Pet: Dog; Fee: $2"],
        ),
        (cells(["Dogs", "Free"], ["Bikes", "$2"], bold=0), ["Dogs Free", "Bikes $2"]),
        (cells(["Assets", "$400"], ["Cash", "$100"]), ["Assets $400", "Cash $100"]),
        (cells(["Plan", "Price"], ["Year", "365", "$90"]), ["Plan Price", "Year 365 $90"]),
    ],
)
def test_a_pdfs_cells_get_their_headings_where_those_are_clear(read, page, rows):
    assert read("a.pdf", pdf(page)).documents[0].text.split("\n\n") == rows


PROSE = "the harbour wall has stood firm"


@pytest.mark.parametrize(
    "body",
    [
        [[f"{PROSE}\n{PROSE}"] * 2],
        [[PROSE] * 2] * 2,
        [["\n".join([PROSE] * 10), "Notes"]],
    ],
)
def test_prose_in_two_columns_is_no_table(read, body):
    text = read("a.pdf", pdf(cells(["Harbour Review", "Spring issue"], *body))).documents[0].text
    assert ":" not in text and PROSE in text


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(["", "Aa", "7", "Bb\nCc"]), min_size=1), max_size=5))
def test_no_table_loses_a_figure(rows):
    text = pdf_reader.read_pdf(pdf(lines("Title") + " " + cells(*(row[:4] for row in rows)))).text
    assert text.count("7") == sum(row[:4].count("7") for row in rows)


def test_a_word_document_keeps_its_headings_tables_and_final_wording(read):
    deleted = "<w:del><w:r><w:delText>five</w:delText></w:r></w:del>"
    inserted, note = f"<w:ins>{run('six.')}</w:ins>", '<w:r><w:footnoteReference w:id="1"/></w:r>'
    data = docx(
        paragraph(run("Café guide 2026"), style="Titel"),
        paragraph(run("Hours"), style="Heading1"),
        paragraph(run("It shuts at "), deleted, run("four", "<w:strike/>"), inserted, note),
        table([run("Plan", "<w:b/>"), run("Price", "<w:b/>")], [run("Week"), run("£40")]),
        table([run("Dogs"), run("Free")], [run("Bikes"), run("£2")]),
        table(map(run, ["Day", "From", "To"]), map(run, ["Monday", "9", "5"])),
        properties="<modified>2026-03-04T10:15:00Z</modified>",
    )
    text = (
        "Café guide 2026\n\nHours\n\nIt shuts at six.\n\nPlan: Week; Price: £40\n\nDogs; Free\n\n"
        "Bikes; £2\n\nDay: Monday; From: 9; To: 5\n\nNot in winter."
    )
    expected = Passage(id="a.docx", title="Café guide 2026", text=text, date="2026-03-04")
    assert read("a.docx", data).documents == [expected]


def test_words_hidden_text_is_left_out(read):
    shown = '<w:vanish w:val="0"/>'
    looks = ["<w:vanish/>", '<w:dstrike w:val="true"/>', '<w:rStyle w:val="Draft"/>']
    data = docx(
        paragraph(run("It shuts at "), *(run("five", look) for look in looks), run("six.", shown)),
        paragraph(run("It is sold."), run("It is open.", shown), style="Draft"),
    )
    assert read("a.docx", data).documents[0].text == "It shuts at six.\n\nIt is open."


def test_properties_that_the_text_does_not_bear_out_are_ignored(read):
    text = "Prices in 2015 were low."
    files = {
        "fees.pdf": pdf(lines(text), info="/Title(Untitled)/CreationDate(D:20260304)"),
        "fees.docx": docx(
            paragraph(run(text)), properties="<title>Memo</title><modified>2026-03-04</modified>"
        ),
    }
    for name, data in files.items():
        assert read(name, data).documents == [Passage(id=name, title="fees", text=text)]


def test_the_scanned_pages_of_a_pdf_are_named(read):
    result = read("a.pdf", pdf(lines("A fact."), SCAN, "", SCAN))
    assert [document.text for document in result.documents] == ["A fact."]
    assert not result.problems and result.notes[0].startswith("a.pdf, page 2 and 1 more: left out")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", pdf(SCAN, SCAN + lines("Scanned with a phone")), "probably a scan"),
        ("a.pdf", pdf(lines("A secret."), trailer=LOCK), "encrypted"),
        ("a.pdf", GOOD["a.pdf"][:60], "damaged"),
        ("a.pdf", b"", "damaged"),
        ("a.pdf.gz", gzip.compress(GOOD["a.pdf"])[:-20], "gzip"),
        ("a.docx", docx(paragraph()), "no text"),
        ("a.docx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "encrypted"),
        ("a.docx", GOOD["a.docx"][:200], "damaged"),
        ("a.docx", docx("<w:p>"), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_reported_with_its_cause(read, name, content, cause):
    result = read(name, content)
    [problem] = result.problems
    assert result.documents == [] and problem.startswith(f"{name}: ") and cause in problem


@pytest.mark.parametrize(
    ("module", "limit", "name"),
    [
        (corpus, "MAX_FILE_BYTES", "a.pdf"),
        (pdf_reader, "MAX_PDF_PAGES", "a.pdf"),
        (pdf_reader, "MAX_PAGE_CHARACTERS", "a.pdf"),
        (word, "MAX_XML_BYTES", "a.docx"),
    ],
)
def test_a_file_past_a_limit_is_refused(read, monkeypatch, module, limit, name):
    monkeypatch.setattr(module, limit, 0)
    assert "the limit is 0" in read(name, GOOD[name]).problems[0]


async def test_a_bad_file_in_a_folder_stops_nothing_and_loses_nothing(tmp_path, folder, embedder):
    (docs := tmp_path / "docs").mkdir()
    for name, data in (GOOD | {"~$a.docx": b"lock"}).items():
        (docs / name).write_bytes(data)
    assert (await build_index(folder, read_corpus([docs]), embedder)).added == 2
    (docs / "a.pdf").write_bytes(b"half copied")
    result = read_corpus([docs])
    assert (result.problems, result.notes) == ([], [f"{docs}/a.pdf: it is damaged, or is no PDF."])
    assert (await build_index(folder, result, embedder)).documents == 2


@settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.sampled_from(list(GOOD)), st.integers(0, 1200), st.binary(max_size=8))
def test_damage_anywhere_gives_a_document_or_a_problem(read, name, at, junk):
    result = read(name, GOOD[name][:at] + junk + GOOD[name][at + 4 :])
    assert len(result.documents) + len(result.problems) == 1
