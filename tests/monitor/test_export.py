import csv
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factstream.monitor.export import COLUMNS, _lines, csv_chunks, safe_cell
from factstream.monitor.queries import Filters
from monitor_rig import (
    bytes_on_disk,
    citation,
    correction,
    deletion,
    fact_check,
    matched,
    records,
    verdict,
)


def rows(content, delimiter=","):
    file = io.StringIO(content.decode("utf-8-sig"), newline="")
    return list(csv.reader(file, delimiter=delimiter))


async def test_the_export_has_what_the_filters_match(monitor):
    text = 'Ünïcode 🗼, "quoted"\r\nand built in 1925.'
    parts = [{"text": text, "evidence": [citation("=1+1", url="https://example.org/a")]}]
    made = verdict("a", text, parts=parts, posted=1_700_000_000, metadata={"url": "@x"})
    await monitor.add(made, correction(made, "1925", "1889"), verdict("b", "Other.", "supported"))
    reply = await monitor.client.get("/api/export.csv?label=refuted")
    assert reply.content.startswith(b"\xef\xbb\xbf")
    assert "attachment" in reply.headers["content-disposition"]
    header, row = rows(reply.content)
    plain = text.replace("\r", "")
    assert dict(zip(header, row, strict=True)) | {"checked_at": None} == {
        "key": "factstream.posts/a",
        "posted_at": "2023-11-14T22:13:20Z",
        "checked_at": None,
        "label": "refuted",
        "text": plain,
        "refuted_claims": plain,
        "quotes": "'=1+1",
        "sources": "https://example.org/a",
        "correction": "corrected",
        "corrected_text": plain.replace("1925", "1889"),
        "url": "'@x",
    } | dict.fromkeys(COLUMNS[COLUMNS.index("score") :], "")


async def test_the_export_has_the_matches_and_never_the_false_claim_as_a_quote(monitor):
    other = fact_check("denies", id="f2", claim="A\nB", rating="=1", date=None, url="file:///x")
    await monitor.add(
        matched("a", "They chip us.", "refuted", fact_check(), other, score=0.1),
        verdict("b", "An answer.", score=0.0, provenance={"context": True}),
    )
    header, *body = rows((await monitor.client.get("/api/export.csv")).content)
    answer, post = (dict(zip(header, row, strict=True)) for row in body)
    assert (answer["score"], post["score"]) == ("0.0", "")
    assert post["quotes"] == (
        "Example Checks rated this claim 'Pants on Fire': \"Vaccines contain microchips.\""
    )
    assert {name: cell.split("\n") for name, cell in post.items() if "fact_check" in name} == {
        "fact_check_stance": ["asserts", "denies"],
        "fact_check_publisher": ["Example Checks"] * 2,
        "fact_check_rating": ["Pants on Fire", "'=1"],
        "fact_check_claim": ["Vaccines contain microchips.", "A B"],
        "fact_check_date": ["2026-02-11", ""],
        "fact_check_link": ["https://checks.test/chips", ""],
    }


@pytest.mark.parametrize("text", ["=A1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1"])
def test_a_formula_becomes_text(text):
    assert safe_cell(text).startswith("'")


@given(
    st.lists(st.text('=+-@;,\t\r\n\0" a\u2028'), min_size=2, max_size=3), st.sampled_from(",;\t")
)
def test_no_cell_is_a_formula_whatever_the_spreadsheet_splits_at(cells, delimiter):
    read = rows(_lines([["key", *cells]]), delimiter)
    assert not [cell for row in read for cell in row if re.match(r"\s*[=+\-@]", cell)]
    assert delimiter != "," or [len(row) for row in read] == [len(cells) + 1]


def test_a_cell_fits_in_excel():
    cell = safe_cell("a" + "🗼" * 20_000)
    assert len(cell.encode("utf-16-le")) // 2 <= 32_767
    assert cell.endswith("🗼 [cut]")


def test_it_streams_and_a_stalled_download_keeps_no_deleted_text(store, clock):
    store.add(records(verdict(f"p{n}", f"Post{n}x.", at=clock.now) for n in range(1100)), {})
    chunks = csv_chunks(store.path, Filters())
    begun = next(chunks) + next(chunks)
    store.add(records([deletion("p3", 1)]), {})
    store.prune()
    assert b"Post3x" not in bytes_on_disk(store)
    header, *body = rows(begun + b"".join(chunks))
    assert tuple(header) == COLUMNS
    assert [row[4] for row in body] == [f"Post{n}x." for n in reversed(range(1100)) if n != 3]


def test_a_bluesky_post_has_the_address_that_the_page_links_to(store):
    store.add(records([verdict("at://did:plc:k7/app.bsky.feed.post/3k", "Rome fell.")]), {})
    _, row = rows(b"".join(csv_chunks(store.path, Filters())))
    assert row[COLUMNS.index("url")] == "https://bsky.app/profile/did:plc:k7/post/3k"
