"""Reads documents from the files and folders that a user names."""

import csv
import io
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import orjson

from factstream.errors import FactstreamError
from factstream.evidence.manifest import MANIFEST_FILE
from factstream.evidence.pages import Page, read_html, read_markdown
from factstream.evidence.records import TEXT_FIELDS, document_from, field_name
from factstream_producers.decoding import decode_text
from factstream_schemas import Passage

MAX_TABLE_BYTES = 1_000_000_000
MAX_PAGE_BYTES = 20_000_000

_PAGES: dict[str, Callable[[str], Page]] = {
    ".txt": Page,
    ".md": read_markdown,
    ".markdown": read_markdown,
    ".html": read_html,
    ".htm": read_html,
}
_JSON_LINES = (".jsonl", ".ndjson")
_CSV = (".csv", ".tsv")
_KINDS = (*_JSON_LINES, ".json", *_CSV, *_PAGES)
# Among pages, a .json or .csv file is more often something else than a corpus.
_KINDS_IN_FOLDERS = (*_JSON_LINES, *_PAGES)
_ROWS_ABOVE_HEADER = 20

# Where in its file a record is, and the record or why it cannot be read.
_Records = Iterator[tuple[str, object]]


@dataclass
class Corpus:
    documents: list[Passage] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Each names the file, the line and the cause of something that could not be read."""
    passed_over: list[Path] = field(default_factory=list)
    """Files in the folders that are of no kind read there."""


def read_corpus(paths: Iterable[Path]) -> Corpus:
    """Raise FactstreamError only for a path that is missing, or a file of an unknown kind."""
    corpus = Corpus()
    files = dict.fromkeys(file for path in paths for file in _files(path, corpus))
    by_id: dict[str, tuple[str, Passage]] = {}
    for file in files:
        for where, record in _records(file):
            place = f"{file}{where}"
            try:
                document = _document(record)
            except ValueError as error:
                corpus.problems.append(f"{place}: {error}")
                continue
            if document.id is not None:
                first_place, first = by_id.setdefault(document.id, (place, document))
                if first != document:
                    corpus.problems.append(
                        f"{place}: the id {document.id!r} was already used at {first_place}"
                    )
                    continue
            corpus.documents.append(document)
    return corpus


def _document(record: object) -> Passage:
    if isinstance(record, ValueError):
        raise record
    if not isinstance(record, dict):
        raise ValueError('it is not an object such as {"id": "d1", "text": "..."}')
    return document_from(record)


def _files(path: Path, corpus: Corpus) -> Iterator[Path]:
    if not path.exists():
        raise FactstreamError(f"cannot read {path}: there is no such file or folder")
    if not path.is_dir():
        if path.suffix.lower() not in _KINDS:
            raise FactstreamError(f"cannot read {path}: its name must end in {', '.join(_KINDS)}")
        yield path
        return

    def unreadable(error: OSError) -> None:
        corpus.problems.append(f"{error.filename}: {error.strerror}")

    for folder, subfolders, names in os.walk(path, onerror=unreadable):
        if MANIFEST_FILE in names:
            subfolders.clear()
            continue
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for file in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            if file.suffix.lower() in _KINDS_IN_FOLDERS and file.is_file():
                yield file
            else:
                corpus.passed_over.append(file)


def _records(file: Path) -> _Records:
    kind = file.suffix.lower()
    try:
        text = _read(file, MAX_PAGE_BYTES if kind in _PAGES else MAX_TABLE_BYTES)
        if kind in _PAGES:
            page = _PAGES[kind](text)
            yield "", vars(page) | {"id": _page_id(file), "title": page.title or _name(file.stem)}
        else:
            records = _csv_rows(text) if kind in _CSV else _json_records(text)
            # A failed export must not pass for a corpus whose documents were all withdrawn.
            yield next(records, ("", ValueError("it has no records")))
            yield from records
    except OSError as error:
        yield "", ValueError(error.strerror)
    except ValueError as error:
        yield "", error


def _read(file: Path, limit: int) -> str:
    if (size := file.stat().st_size) > limit:
        raise ValueError(f"it has {size:,} bytes, and the limit is {limit:,}. Split it.")
    # An old DOS end-of-file mark is no part of the text.
    text = decode_text(file.read_bytes()).replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    if "\0" in text:
        raise ValueError("it is not text. If it should be, save it as UTF-8.")
    return text


def _page_id(file: Path) -> str:
    """The same page has one id, whether it is named itself or found in its folder."""
    path, here = Path(os.path.normpath(file.absolute())), Path.cwd()
    return _name((path.relative_to(here) if path.is_relative_to(here) else path).as_posix())


def _name(file_name: str) -> str:
    return decode_text(os.fsencode(file_name))


def _json_records(text: str) -> _Records:
    try:
        whole = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        if text.lstrip().startswith("["):
            yield f", line {error.lineno}", ValueError(f"it is not valid JSON ({error.msg})")
            return
    else:
        items = whole if isinstance(whole, list) else [whole]
        yield from ((f", record {number}", item) for number, item in enumerate(items, start=1))
        return
    for number, line in enumerate(text.split("\n"), start=1):
        # Files that were joined end to end keep their byte-order marks.
        if line := line.lstrip("\ufeff").strip():
            try:
                yield f", line {number}", orjson.loads(line)
            except orjson.JSONDecodeError as error:
                yield f", line {number}", ValueError(f"it is not valid JSON ({error.msg})")


def _csv_rows(text: str) -> _Records:
    csv.field_size_limit(MAX_PAGE_BYTES)
    lines = io.StringIO(text)
    header_line, delimiter, header = _csv_header(lines)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        where = f", line {header_line + rows.line_num + 1}"
        try:
            cells = next(rows, None)
        except csv.Error as error:
            yield where, ValueError(f"it is not valid CSV ({error}). Check its quotes.")
            continue
        if cells is None:
            return
        if not "".join(cells).strip() or list(map(field_name, cells)) == header:
            continue
        # A row may leave out empty cells at its end, but not its text.
        record = dict(zip(header, cells, strict=False))
        if "".join(cells[len(header) :]).strip() or not record.keys() & TEXT_FIELDS:
            cause = f"the header has {len(header)} cells, and this row has {len(cells)}"
            yield where, ValueError(f"{cause}. Put text that holds {delimiter!r} in quotes.")
        else:
            yield where, record


def _csv_header(lines: io.StringIO) -> tuple[int, str, list[str]]:
    """Read up to the first row that names a text column. That row also shows the delimiter."""
    for number in range(1, _ROWS_ABOVE_HEADER + 2):
        line = lines.readline()
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = list(map(field_name, cells))
            if set(header) & set(TEXT_FIELDS):
                while not header[-1]:
                    header.pop()
                if twice := {name for name in header if name and header.count(name) > 1}:
                    raise ValueError(f"its header has the column {min(twice)!r} twice")
                return number, delimiter, header
    raise ValueError("it has no header row with a 'text' or 'contents' column")
