"""Reads documents from the files and folders that a user names."""

import gzip
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from factstream.evidence.index.manifest import MANIFEST_FILE
from factstream.evidence.ingest.claim_review import fact_checks_in_html
from factstream.evidence.ingest.fact_checks import fact_check_from, is_fact_check, merged
from factstream.evidence.ingest.pages import (
    MAX_PAGE_CHARACTERS,
    Page,
    parse_markdown,
    read_html,
    read_markdown,
    read_plain_text,
)
from factstream.evidence.ingest.pdf import read_pdf
from factstream.evidence.ingest.records import Note, document_from
from factstream.evidence.ingest.rows import (
    JSON_KINDS,
    TABLE_KINDS,
    Record,
    has_fact_checks,
    read_records,
)
from factstream.evidence.ingest.spool import Spool
from factstream.evidence.ingest.word import read_word
from factstream.evidence.protocols import Document, FactCheck
from factstream.runtime.errors import FactstreamError
from factstream_producers.errors import GarbledText, InputError
from factstream_producers.files import read_whole

MAX_FILE_BYTES = 200_000_000
_REMARKS_KEPT = 1000

_PAGES: dict[str, Callable[[str], Page]] = {
    ".txt": read_plain_text,
    ".md": read_markdown,
    ".markdown": read_markdown,
    ".html": read_html,
    ".htm": read_html,
}
_BINARY_PAGES = {".pdf": read_pdf, ".docx": read_word}
_JSON_LINES = (".jsonl", ".ndjson")
_KINDS = (*_JSON_LINES, *JSON_KINDS, *TABLE_KINDS, ".parquet", *_PAGES, *_BINARY_PAGES)
# Among pages, a .json or .csv file is more often something else than a corpus, so it is read
# only if it holds fact-checks.
_KINDS_IN_FOLDERS = (*_JSON_LINES, *_PAGES, *_BINARY_PAGES)
_HIDDEN = (".", "~$")  # The second is the lock that Office puts beside an open file.


class Remarks(list[str]):
    """Keeps the first of them, since each row of a huge file may have one."""

    total = 0

    def append(self, remark: str) -> None:
        self.total += 1
        if len(self) < _REMARKS_KEPT:
            super().append(remark)


@dataclass
class Corpus:
    """Iterate over it for its documents, which wait in a temporary file."""

    problems: Remarks = field(default_factory=Remarks)
    """Each names the file, the line and the cause of something that could not be read."""
    notes: Remarks = field(default_factory=Remarks)
    """Like problems, but what they leave out is no reason to index nothing."""
    passed_over: list[Path] = field(default_factory=list)
    """Files in the folders that are of no kind read there."""
    is_garbled: bool = False
    """Whether a file's encoding is among the problems."""
    read_whole: set[Path] = field(default_factory=set)
    """The files that had no problem. These and the folders are absolute."""
    folders: list[Path] = field(default_factory=list)
    mount: str = ""
    """Tells these paths from the same ones with another folder mounted there."""
    _spool: Spool[tuple[Document, str, str]] = field(default_factory=Spool, repr=False)

    def __len__(self) -> int:
        return len(self._spool)

    def __iter__(self) -> Iterator[Document]:
        return (document for document, _ in self.with_files())

    @property
    def documents(self) -> list[Document]:
        """All of them, in memory."""
        return list(self)

    def with_files(self) -> Iterator[tuple[Document, Path]]:
        path = lru_cache(1)(Path)
        return ((document, path(file)) for document, _, file in self._spool)

    def add(self, document: Document, place: str, file: Path) -> None:
        """Raise ValueError if its id is something else's. Copies of a fact-check become one."""
        if (key := document.id) is None:
            self._spool.append((document, place, str(file)))
            return
        first, first_place, first_file = self._spool.get(key) or (document, place, file)
        if first != document:
            if not (
                isinstance(first, FactCheck)
                and isinstance(document, FactCheck)
                and (first.text, first.url) == (document.text, document.url)
            ):
                raise ValueError(f"the id {key!r} was already used at {first_place}")
            document = merged(first, document)
        self._spool[key] = document, first_place, str(first_file)


def read_corpus(paths: Iterable[Path], encoding: str | None = None, mount: str = "") -> Corpus:
    """Raise FactstreamError only for a path that is missing, or a file of an unknown kind."""
    corpus, named = Corpus(mount=mount), dict.fromkeys(paths)
    files = dict.fromkeys(file for path in named for file in _files(path, corpus, encoding))
    for file in files:
        origin, is_whole = _absolute(file), True
        # Folders are full of scans and locked files that nobody meant as evidence.
        is_optional = _kind(file) in _BINARY_PAGES and file not in named
        for where, record in _records(file, encoding):
            place = f"{file}, {where}" if where else str(file)
            try:
                if isinstance(record, Exception):
                    raise record
                corpus.add(record, place, origin)
            except Note as note:
                corpus.notes.append(f"{place}: {note}")
            except (InputError, ValueError) as error:
                is_whole = False
                (corpus.notes if is_optional else corpus.problems).append(f"{place}: {error}")
                corpus.is_garbled |= isinstance(error, GarbledText)
        if is_whole:
            corpus.read_whole.add(origin)
    return corpus


def is_page(file: Path | str) -> bool:
    """Tell whether the file is one document, which takes its id from its path."""
    return _kind(Path(file)) in (*_PAGES, *_BINARY_PAGES)


def page_id(file: Path, base: Path) -> str:
    """Return its path from `base`, or its full path if it lies outside."""
    path = _absolute(file)
    return _name((path.relative_to(base) if path.is_relative_to(base) else path).as_posix())


def _files(path: Path, corpus: Corpus, encoding: str | None) -> Iterator[Path]:
    if not path.exists():
        raise FactstreamError(f"cannot read {path}: there is no such file or folder")
    if not path.is_dir():
        if _kind(path) not in _KINDS:
            raise FactstreamError(f"cannot read {path}: its name must end in {', '.join(_KINDS)}")
        yield path
        return

    corpus.folders.append(_absolute(path))

    def unreadable(error: OSError) -> None:
        corpus.problems.append(f"{error.filename}: {error.strerror}")

    for folder, subfolders, names in os.walk(path, onerror=unreadable):
        if MANIFEST_FILE in names:
            subfolders.clear()
            continue
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for file in (Path(folder, name) for name in sorted(names) if not name.startswith(_HIDDEN)):
            kind = _kind(file)
            if file.is_file() and (
                kind in _KINDS_IN_FOLDERS or has_fact_checks(file, kind, encoding)
            ):
                yield file
            else:
                corpus.passed_over.append(file)


def _records(file: Path, encoding: str | None) -> Iterable[Record]:
    kind = _kind(file)
    try:
        if kind in _BINARY_PAGES:
            page = _BINARY_PAGES[kind](_read_bytes(file))
        elif kind in _PAGES:
            source = read_whole(file, MAX_PAGE_CHARACTERS, encoding)
            if checks := _fact_checks_in_page(source, kind):
                return checks
            page = _PAGES[kind](source)
        else:
            return read_records(file, kind, encoding)
        title = page.title or _name(Path(file.name.removesuffix(".gz")).stem)
        document = document_from(vars(page) | {"id": page_id(file, Path.cwd()), "title": title})
    except (InputError, ValueError) as error:
        return [("", error)]
    records: list[Record] = [("", document)]
    if scanned := page.scanned_pages:
        where = f"page {scanned[0]}" + f" and {len(scanned) - 1:,} more" * (len(scanned) > 1)
        records.append((where, Note("left out, since a scan or a picture has no text to read")))
    return records


def _fact_checks_in_page(source: str, kind: str) -> Sequence[Record]:
    if _PAGES[kind] is read_markdown and "claim" in source.lower():
        fields, html = parse_markdown(source)
        if is_fact_check(fields | {"text": html}):
            return [("", fact_check_from(fields))]
        return fact_checks_in_html(html)
    return fact_checks_in_html(source) if _PAGES[kind] is read_html else []


def _read_bytes(file: Path) -> bytes:
    try:
        with (gzip.open if file.suffix.lower() == ".gz" else open)(file, "rb") as opened:
            data = opened.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(getattr(error, "strerror", None) or "its gzip data is damaged") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"it is too large: the limit is {MAX_FILE_BYTES:,} bytes.")
    return data


def _kind(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz")).suffix


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def _name(file_name: str) -> str:
    """The same in any locale."""
    return os.fsencode(file_name).decode(errors="backslashreplace")
