"""Reads CSV and TSV as spreadsheets save them."""

import csv
import re
from collections import Counter, deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

from factstream_producers.errors import InputError
from factstream_producers.files.lines import MAX_ROW_CHARACTERS, Row, TextFile
from factstream_producers.readers.messages import plain_name

ROWS_ABOVE_HEADER = 20
SPLIT_ROW = "The row is probably split at a comma: put its text in quotes."
_LINES_IN_A_SECOND_READING = 30


class Cells(dict[str, str]):
    """A row of a table: its stripped cells, by their columns' plain names."""

    def with_whole_numbers(self, *names: str) -> "Cells":
        """A column of whole numbers with a gap in it is often saved as 12.0."""
        numbers = (name for name in names if re.fullmatch(r"\d{1,15}\.0", self.get(name, "")))
        return Cells(self | {name: self[name].removesuffix(".0") for name in numbers})


class NoHeader(InputError):
    """No line near the top names a column that is needed."""

    def __init__(self, columns: Collection[str]) -> None:
        super().__init__(f"it has no header row with a {' or '.join(map(repr, columns))} column.")


@dataclass(frozen=True)
class Header:
    delimiter: str
    names: list[str]


def find_header(line: str, columns: Collection[str]) -> Header | None:
    """A header is a line that names one of `columns`. That also shows its delimiter."""
    csv.field_size_limit(MAX_ROW_CHARACTERS)
    for delimiter in ",;\t|":
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        if names := header_names(cells, columns):
            if len(names) == 1:
                return Header("\t", names)  # With no second column, a comma needs no quotes.
            while not names[-1]:
                names.pop()
            return Header(delimiter, names)
    return None


def header_names(cells: Collection[str], columns: Collection[str]) -> list[str]:
    """Return the cells' plain names, or none if they are not a header."""
    names = _names(cells)
    return [] if set(names).isdisjoint(_names(columns)) else names


def require_distinct(names: list[str]) -> None:
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"its header has the column {twice[0][:40]!r} twice.")


def table_rows(file: TextFile, columns: Collection[str]) -> Iterator[Row]:
    unread = file.unchecked_lines()
    header = _read_header(unread, columns)
    if header is None:
        return
    lines = _Lines(unread)
    wanted = set(_names(columns))
    rows = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    while True:
        lines.start_row()
        try:
            cells = next(rows, None)
        except csv.Error as error:
            if header.delimiter != "\t":
                cause = f"not valid CSV ({error}). Check its quotes."
                yield Row(lines.taken[0].line, InputError(cause))
                lines.read_again()
                continue
            cells = lines.taken[0].value.split("\t")  # In much TSV, a quote is only a quote.
            lines.read_again()
        if cells is None:
            return
        first = lines.taken[0]
        if problem := file.problem("".join(row.value for row in lines.taken)):
            yield Row(first.line, problem)
        elif "".join(cells).strip() and not repeats_header(header.names, cells):
            yield Row(first.line, _record(cells, header, wanted, lines.is_second_reading(first)))


def _read_header(lines: Iterator[Row], columns: Collection[str]) -> Header | None:
    """Return None for an empty file."""
    is_empty = True
    for line in islice((row.value for row in lines if row.value.strip()), ROWS_ABOVE_HEADER + 1):
        is_empty = False
        if header := find_header(line[:MAX_ROW_CHARACTERS], columns):
            require_distinct(header.names)
            return header
    if is_empty:
        return None
    raise NoHeader(columns)


def _record(
    cells: list[str], header: Header, wanted: set[str], must_be_whole: bool
) -> Cells | InputError:
    # A row may leave out empty cells at its end, but not its text.
    record = {name: cell.strip() for name, cell in zip(header.names, cells, strict=False) if name}
    is_short = wanted.isdisjoint(record) or (must_be_whole and len(cells) < len(header.names))
    if is_short or "".join(cells[len(header.names) :]).strip():
        cause = f"the header has {len(header.names)} cells, and this row has {len(cells)}"
        return InputError(f"{cause}. Put text that holds {header.delimiter!r} in quotes.")
    return Cells(record)


def repeats_header(names: list[str], cells: list[str]) -> bool:
    """Files joined end to end keep their headers."""
    pairs = zip(cells, names, strict=False)
    return len(cells) >= len(names) and all(plain_name(a) == b for a, b in pairs)


def _names(cells: Collection[str]) -> list[str]:
    return list(map(plain_name, cells))


class _Lines(Iterator[str]):
    """Feeds the CSV reader, and takes back the lines that a quote left open has swallowed."""

    def __init__(self, lines: Iterator[Row]) -> None:
        self._lines = lines
        self._again: deque[Row] = deque()
        self._read_again_to = 0
        self.start_row()

    def start_row(self) -> None:
        self.taken: list[Row] = []
        self._size = 0

    def __next__(self) -> str:
        if self._size > MAX_ROW_CHARACTERS:
            raise csv.Error(f"a row is longer than {MAX_ROW_CHARACTERS:,} characters")
        # Without this, each line of a hostile file could be read as often as there are lines.
        if len(self.taken) > _LINES_IN_A_SECOND_READING and self._again:
            raise csv.Error("a quote is never closed")
        row = self._again.popleft() if self._again else next(self._lines)
        self.taken.append(row)
        self._size += len(row.value)
        return str(row.value)

    def read_again(self) -> None:
        self._again.extendleft(reversed(self.taken[1:]))
        self._read_again_to = max(self._read_again_to, self.taken[-1].line)
        del self.taken[1:]

    def is_second_reading(self, row: Row) -> bool:
        return row.line <= self._read_again_to
