"""Finds a PDF page's tables from where its words stand, and gives each cell its heading.

A heading on the wrong cell would be false evidence. So a table ends at the first row whose cells
do not clearly fit its columns, and whatever is in doubt stays as it is printed.
"""

import ctypes
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

# In heights of a line: the least space between columns, and the most between lines and rows.
_COLUMN_GAP, _LINE_GAP, _ROW_GAP = 0.8, 0.5, 2.5
_MAX_COLUMNS, _MAX_HEADING_CHARACTERS = 30, 60
# In characters: the most that a row's shortest cell, and its longest, may have.
_SHORT_CELL, _LONG_CELL = 30, 300
_NAME_OR_YEAR = re.compile(r"[^\W\d]|(?:19|20)\d\d\b")


@dataclass(frozen=True)
class Table:
    start: int
    end: int
    """Its place in the page's text."""
    rows: list[str]


@dataclass(frozen=True)
class _Run:
    """Words on one line with no wide space between them, or the lines of one cell."""

    text: str
    start: int
    end: int
    font: bytes
    line_height: float
    left: float
    bottom: float
    right: float
    top: float

    def overlaps(self, other: "_Run") -> bool:
        """Tell whether one stands above the other."""
        return self.left < other.right and other.left < self.right

    def is_beside(self, before: "_Run", lines_higher: float = _ROW_GAP) -> bool:
        """A cell of several lines may start higher than the one before it."""
        middle = (self.top + self.bottom) / 2
        is_level = before.bottom < middle < before.top + lines_higher * self.line_height
        return is_level and self.left > before.left and not self.overlaps(before)

    def is_next_line_of(self, above: "_Run") -> bool:
        return self.overlaps(above) and abs(above.bottom - self.top) < _LINE_GAP * self.line_height

    def joined(self, other: "_Run") -> "_Run":
        return replace(
            self,
            text=f"{self.text} {other.text}",
            end=other.end,
            left=min(self.left, other.left),
            bottom=min(self.bottom, other.bottom),
            right=max(self.right, other.right),
        )


_Row = dict[int, _Run]
"""The cells, by their columns."""


def tables_in(text_page: Any, text: str) -> Iterator[Table]:
    """`text` is all the text of PDFium's `text_page`."""
    runs, after_table = _runs(text_page, text), 0
    for at, run in enumerate(runs):
        if at < after_table or (at and run.is_beside(runs[at - 1])):
            continue
        header, first = _header(runs, at)
        if not header or first == len(runs):
            continue
        layouts = [header]
        if runs[first].right < run.left:  # The corner may be empty.
            layouts.insert(0, [replace(runs[first], text=""), *header])
        for columns in layouts:
            rows = list(_rows(columns, runs, first))
            if rows and _heads(header, [row for row, _ in rows]):
                after_table = rows[-1][1]
                yield Table(
                    run.start, runs[after_table - 1].end, [_read(columns, row) for row, _ in rows]
                )
                break


def _runs(text_page: Any, text: str) -> list[_Run]:
    from pypdfium2 import raw

    if len(text) != text_page.count_chars():
        return []  # Its characters cannot be matched with their places.
    runs: list[_Run] = []
    font = ctypes.create_string_buffer(256)
    for word in re.finditer(r"\S+", text):
        left, bottom, _, top = text_page.get_charbox(word.start(), loose=True)
        right = text_page.get_charbox(word.end() - 1, loose=True)[2]
        raw.FPDFText_GetFontInfo(text_page, word.start(), font, len(font), None)
        run = _Run(
            word[0], word.start(), word.end(), font.value, top - bottom, left, bottom, right, top
        )
        if (
            runs
            and run.is_beside(runs[-1], lines_higher=0)
            and left - runs[-1].right < _COLUMN_GAP * run.line_height
        ):
            run = runs.pop().joined(run)
        runs.append(run)
    return runs


def _header(runs: Sequence[_Run], at: int) -> tuple[list[_Run], int]:
    """Return the headings that could start here, if any, and the place of the run after them."""
    cells, at = [runs[at]], at + 1
    while at < len(runs):
        if runs[at].is_beside(cells[-1]):
            cells.append(runs[at])
        elif runs[at].is_next_line_of(cells[-1]) and runs[at].font == cells[-1].font:
            cells[-1] = cells[-1].joined(runs[at])
        else:
            break
        if len(cells) > _MAX_COLUMNS or len(cells[-1].text) > _MAX_HEADING_CHARACTERS:
            return [], at
        at += 1
    is_header = len(cells) > 1 and all(_NAME_OR_YEAR.match(cell.text) for cell in cells)
    return cells if is_header else [], at


def _rows(columns: Sequence[_Run], runs: Sequence[_Run], at: int) -> Iterator[tuple[_Row, int]]:
    """Yield each row that follows, with the place of the run after it."""
    above, has_own_font = columns[-1], None
    while at < len(runs) and above.bottom - runs[at].top < _ROW_GAP * above.line_height:
        row, at = _row(columns, runs, at)
        is_full = len(row) == len(columns)
        is_aligned = len(row) > 1 and all(cell.overlaps(columns[n]) for n, cell in row.items())
        if not (is_full or (is_aligned and has_own_font is not None)) or row[0].top > above.top:
            return
        lengths = [len(cell.text) for cell in row.values()]
        if min(lengths) > _SHORT_CELL or max(lengths) > _LONG_CELL:
            return  # It may be prose in columns, under their titles or the page's header.
        is_like_header = all(cell.font == columns[-1].font for cell in row.values())
        if has_own_font is None:
            has_own_font = not is_like_header
        elif has_own_font and is_like_header:
            return  # It heads the next table.
        above = min(row.values(), key=lambda cell: cell.bottom)
        yield row, at


def _row(columns: Sequence[_Run], runs: Sequence[_Run], at: int) -> tuple[_Row, int]:
    row: _Row = {}
    last = -1
    while at < len(runs):
        run = runs[at]
        if row and run.is_next_line_of(row[last]):
            column, run = last, row[last].joined(run)
        elif row and run.is_beside(row[last]):
            later = range(last + 1, len(columns))
            column = next((n for n in later if run.overlaps(columns[n])), last + 1)
        elif row:
            break
        else:
            column = 0
        if not _fits(run, column, columns):
            # A cell that fits no column casts doubt on those before it.
            return {} if row and column != last else row, at
        row[column], last, at = run, column, at + 1
    return row, at


def _fits(cell: _Run, column: int, columns: Sequence[_Run]) -> bool:
    """It must lie between the headings of its neighbours."""
    return (
        column < len(columns)
        and all(other.right < cell.left for other in columns[:column])
        and all(cell.right < other.left for other in columns[column + 1 :])
    )


def _heads(header: Sequence[_Run], rows: Sequence[_Row]) -> bool:
    """A header has a font of its own, or has three names and no figure above a column of them."""
    fonts = {cell.font for cell in header}
    if len(fonts) == 1 and rows[0][max(rows[0])].font not in fonts:
        return True
    return (
        len(header) > 2
        and not any(map(_has_figure, header))
        and any(all(_has_figure(row[n]) for row in rows if n in row) for n in rows[0])
    )


def _has_figure(cell: _Run) -> bool:
    return any(map(str.isdigit, cell.text))


def _read(columns: Sequence[_Run], row: _Row) -> str:
    pairs = ((columns[n].text, cell.text) for n, cell in row.items())
    return "; ".join(f"{name}: {text}" if name else text for name, text in pairs)
