"""Reads the documents and fact-checks in a table or a JSON file."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

import ijson

from factstream.evidence.ingest.claim_review import (
    fact_checks_in_json,
    is_linked_data,
    is_unreviewed_claim,
)
from factstream.evidence.ingest.fact_checks import (
    CLAIM_FIELDS,
    RATING_FIELDS,
    fact_check_from,
    has_claim,
    is_fact_check,
    note_on_date,
    refuse_rated_texts,
)
from factstream.evidence.ingest.records import TEXT_FIELDS, Note, document_from, plain_fields
from factstream.evidence.ingest.spool import Spool
from factstream.evidence.protocols import Document, FactCheck
from factstream_producers.errors import GarbledText, InputError
from factstream_producers.files import read_rows
from factstream_producers.files.text import UNDECODED, open_text
from factstream_schemas import Passage

Record = tuple[str, Document | Exception]
"""Where in its file something is, and what it is or why it cannot be read."""

JSON_KINDS = (".json", ".jsonld")
TABLE_KINDS = (".csv", ".tsv", ".xlsx")

_Row = dict[str, object]
_Part = _Row | FactCheck | Exception

_COLUMNS = (*TEXT_FIELDS, *CLAIM_FIELDS)
_HEAD_CHARACTERS = 2**18


def read_records(file: Path, kind: str, encoding: str | None) -> Iterator[Record]:
    """Raise InputError or ValueError, before it returns, if none of the file can be used."""
    parts, among_checks = Spool[tuple[str, _Part]](), False
    for where, part in _parts(file, kind, encoding):
        try:
            parts.append((where, _plain(part) if isinstance(part, Exception) else part))
        except RecursionError:
            parts.append((where, InputError("it is nested too deeply")))
        is_check = is_fact_check(part) if isinstance(part, dict) else isinstance(part, FactCheck)
        among_checks |= is_check
    refuse_rated_texts(
        (part for _, part in parts if isinstance(part, dict)),
        lambda row: any(isinstance(one, Passage) for one in _read(row, among_checks)),
    )
    records = (
        (where, one)
        for where, part in parts
        for one in (_read(part, among_checks) if isinstance(part, dict) else [part])
    )
    # A failed export must not pass for a corpus whose documents were all withdrawn.
    return chain([next(records, ("", InputError("it has no records")))], records)


def _parts(file: Path, kind: str, encoding: str | None) -> Iterator[tuple[str, _Part]]:
    try:
        for where, value in _values(file, kind, encoding):
            if not isinstance(value, dict):
                advice = ValueError('it is not an object such as {"id": "d1", "text": "..."}')
                yield where, value if isinstance(value, Exception) else advice
            elif (is_linked_data(value) or not _has_words(value)) and (
                found := fact_checks_in_json(value)
            ):
                yield from ((", ".join(filter(None, (where, at))), check) for at, check in found)
            else:
                yield where, value
    except (InputError, ValueError) as error:
        yield "", error


def _plain(error: Exception) -> Exception:
    """Not every error can be pickled."""
    kind = next((kind for kind in (Note, GarbledText) if isinstance(error, kind)), InputError)
    return kind(str(error))


def _read(row: _Row, among_checks: bool) -> list[Document | Exception]:
    """Among fact-checks, a claim that lacks its rating is still no document."""
    try:
        if is_fact_check(row) or (among_checks and has_claim(row)):
            check, note = fact_check_from(row), note_on_date(row)
            return [check, Note(note)] if note else [check]
        if is_unreviewed_claim(row, among_checks):
            return [Note("left out, since it is a claim with no review")]
        if among_checks and is_linked_data(row):
            # JSON-LD describes the site and the article too, which quotes the claim.
            return [Note("left out, since it may quote a checked claim")] if _has_words(row) else []
        return [document_from(row)]
    except ValueError as error:
        return [error]


def _has_words(row: _Row) -> bool:
    return bool(plain_fields(row).keys() & _COLUMNS)


def has_fact_checks(file: Path, kind: str, encoding: str | None) -> bool:
    """Tell from its start whether a file holds ClaimReview, or claims with ratings."""
    names: set[str] = set()
    with suppress(InputError, StopIteration):
        if kind in JSON_KINDS:
            names = set(re.findall(r'"(\w++)"\s*+:', _head(file, encoding).lower()))
        elif kind in TABLE_KINDS:
            rows = read_rows(file, columns=CLAIM_FIELDS, encoding=encoding)
            names = next(set(row.value) for row in rows if isinstance(row.value, dict))
    is_rated = not (names.isdisjoint(CLAIM_FIELDS) or names.isdisjoint(RATING_FIELDS))
    return is_rated or not names.isdisjoint(("claimreview", "claimreviewed"))


def _values(file: Path, kind: str, encoding: str | None) -> Iterator[tuple[str, object]]:
    if kind in JSON_KINDS and file.is_file() and _is_data_feed(_head(file, encoding)):
        items = enumerate(_feed_items(file, encoding))
        return ((f"dataFeedElement[{number}]", item) for number, item in items)
    rows = read_rows(
        file, layout="json" if kind in JSON_KINDS else None, columns=_COLUMNS, encoding=encoding
    )
    return ((row.place, row.value) for row in rows)


def _is_data_feed(head: str) -> bool:
    with suppress(ijson.JSONError):
        if '"dataFeedElement"' in head:
            return ("dataFeedElement", "start_array", None) in ijson.parse(
                head.encode(errors="replace")
            )
    return False


def _feed_items(file: Path, encoding: str | None) -> Iterator[object]:
    """Data Commons' feed is one JSON value, far larger than a row may be."""
    with open_text(file, encoding) as (text, _):

        def pieces() -> Iterator[bytes]:
            for piece in iter(partial(text.read, _HEAD_CHARACTERS), ""):
                if UNDECODED in piece:
                    raise GarbledText(f"it is not {text.encoding.upper()} text")
                yield piece.encode()

        try:
            yield from ijson.items(ijson.from_iter(pieces()), "dataFeedElement.item")
        except ijson.JSONError as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"the rest is not valid JSON: {cause}") from None


def _head(file: Path, encoding: str | None) -> str:
    with open_text(file, encoding) as (text, _):
        return text.read(_HEAD_CHARACTERS)
