"""Reads the sheets of an Excel workbook as tables."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import closing
from datetime import date, time
from itertools import islice
from pathlib import Path
from typing import Any

from factstream_producers.errors import InputError
from factstream_producers.files.lines import Row
from factstream_producers.files.tables import (
    ROWS_ABOVE_HEADER,
    Cells,
    NoHeader,
    header_names,
    repeats_header,
    require_distinct,
)

_EXACT_BELOW = 10**15  # Excel keeps 15 digits of a number.


def workbook_rows(name: str | Path, columns: Collection[str]) -> Iterator[Row]:
    """Yield the rows of every visible sheet whose header names one of `columns`."""
    has_header = False
    for title, rows in _sheets(name):
        top = islice(rows, ROWS_ABOVE_HEADER + 1)
        if names := next(filter(None, (header_names(cells, columns) for _, cells in top)), None):
            has_header = True
            require_distinct(names)
            for number, cells in rows:
                if not repeats_header(names, cells):
                    cells += [""] * (len(names) - len(cells))
                    record = Cells((n, cell) for n, cell in zip(names, cells, strict=False) if n)
                    yield Row(number, record, f"sheet {title!r}, row")
    if not has_header:
        raise NoHeader(columns)


def _sheets(name: str | Path) -> Iterator[tuple[str, Iterator[tuple[int, list[str]]]]]:
    from openpyxl import load_workbook  # Slow to import.

    # It warns of styles and extensions that it would lose, if we saved the file.
    warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
    try:
        book = load_workbook(name, read_only=True, data_only=True)
    except Exception as error:
        raise _unreadable(error) from None
    with closing(book):
        for sheet in book.worksheets:
            if sheet.sheet_state == "visible":
                yield sheet.title, _rows(sheet)


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some programs write a size that leaves rows out.
    try:
        for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
            cells = [unescape(_text(value)).replace("\r\n", "\n").strip() for value in values]
            if any(cells):
                yield number, cells
    except Exception as error:
        raise _unreadable(error) from None


def _text(value: object) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, int | float) and abs(value) >= _EXACT_BELOW:
        return f"{value:E}"  # As Excel shows it, so that it is refused as an id.
    return "" if value is None else str(value)


def _unreadable(error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or "it is damaged, has a password, or is no workbook"
    return InputError(f"{cause}.")
