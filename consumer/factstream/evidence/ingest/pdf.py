"""Reads the text of a PDF file, through PDFium."""

import re
import threading
from collections import Counter
from contextlib import closing
from typing import Any

from factstream.evidence.ingest.pages import MAX_PAGE_CHARACTERS, Page, with_properties
from factstream.evidence.ingest.pdf_tables import tables_in
from factstream_producers.limits import require_within

MAX_PDF_PAGES = 5000

_PDFIUM = threading.Lock()  # It is not thread-safe.
# A scanner's stamp, or a page number, is all the text that a scanned page has.
_MAX_STAMP_CHARACTERS = 40
# PDFium joins a word that was broken over two lines, and leaves one of these at the break.
_NOT_TEXT = re.compile("[\0-\x08\x0e-\x1f\xad\ufffe]")
_LIST_ITEM = re.compile(r"[•◦▪‣●\uf0b7]|\(?\w[.)] ")
_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)")


class _TableRow(str):
    """A line that is a paragraph by itself."""


def read_pdf(data: bytes) -> Page:
    """Raise ValueError or InputError if it is encrypted, damaged, too long or only a scan."""
    import pypdfium2 as pdfium

    try:
        with _PDFIUM, closing(pdfium.PdfDocument(data)) as pdf:
            require_within("it", len(pdf), MAX_PDF_PAGES, "pages", "Split it.")
            pages: list[list[str] | None] = []
            characters = 0
            for page in pdf:
                with closing(page):
                    pages.append(_lines_unless_scanned(page, pdfium.raw.FPDF_PAGEOBJ_IMAGE))
                characters += sum(map(len, pages[-1] or []))
                require_within("its text", characters, MAX_PAGE_CHARACTERS, "characters")
            title, created = map(pdf.get_metadata_value, ("Title", "CreationDate"))
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise ValueError("it is encrypted. Save a copy without the password.") from None
        raise ValueError("it is damaged, or is no PDF.") from None
    if not (text := _paragraphs([lines or [] for lines in pages])):
        raise ValueError("it has no text, and is probably a scan. Run it through OCR first.")
    scanned = tuple(number for number, lines in enumerate(pages, start=1) if lines is None)
    date = "-".join(found.groups()) if (found := _DATE.match(created)) else ""
    return with_properties(Page(text, scanned_pages=scanned), title, date)


def _lines_unless_scanned(page: Any, image_type: int) -> list[str] | None:
    text_page = page.get_textpage()
    text: str = text_page.get_text_range()
    if len(text.strip()) <= _MAX_STAMP_CHARACTERS and any(page.get_objects([image_type])):
        return None
    lines, end = [], 0
    for table in tables_in(text_page, text):
        lines += _lines(text[end : table.start])
        lines += map(_TableRow, _lines("\n".join(table.rows)))
        end = table.end
    return lines + _lines(text[end:])


def _lines(text: str) -> list[str]:
    return list(
        filter(None, (" ".join(_NOT_TEXT.sub("", line).split()) for line in text.split("\n")))
    )


def _paragraphs(pages: list[list[str]]) -> str:
    """A PDF has only lines. One that falls well short of the margin ends a paragraph."""
    pieces: list[str] = []
    is_full = follows_row = False
    for lines in _without_running_lines(pages):
        widths = sorted(len(line) for line in lines if not isinstance(line, _TableRow)) or [0]
        for line in lines:
            goes_on = (is_full or line[0].islower()) and not _LIST_ITEM.match(line)
            is_row = isinstance(line, _TableRow)
            pieces += [" " if goes_on and not (is_row or follows_row) else "\n\n", line]
            follows_row = is_row
            is_full = len(line) >= max(30, 0.75 * widths[len(widths) * 3 // 4])
    return "".join(pieces).strip()


def _without_running_lines(pages: list[list[str]]) -> list[list[str]]:
    """Headers, footers and page numbers would cut the sentences that run over a page's end."""

    def edges(lines: list[str], number: int) -> dict[int, str]:
        at_edges = {0, len(lines) - 1} if len(lines) > 2 else set()
        return {at: re.sub(rf"\b{number}\b", "#", lines[at], count=1) for at in at_edges}

    by_page = [edges(lines, number) for number, lines in enumerate(pages, start=1)]
    counts = Counter(line for found in by_page for line in set(found.values()))
    running = {line for line, count in counts.items() if count > max(1, len(pages) / 2)}
    kept = [
        [line for at, line in enumerate(lines) if found.get(at) not in running]
        for lines, found in zip(pages, by_page, strict=True)
    ]
    if by_page and by_page[0].get(0) in running:
        kept[0].insert(0, pages[0][0])  # A header is often the only title.
    return kept
