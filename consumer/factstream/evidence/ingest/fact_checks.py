"""Reads a fact-check from a row or JSON object that has a `claim`.

Fact-checks are read from these inputs:

- Rows or objects with a `claim`, in `.csv`, `.tsv`, `.xlsx`, `.parquet`, `.json` or `.jsonl`.
- ClaimReview in `.json`, `.jsonld` or `.jsonl`: alone, in a list or a `@graph`, inside another
  object, or as Data Commons' feed of any size.
- Replies of Google's Fact Check Tools API, or their `claims`.
- HTML with ClaimReview as JSON-LD, microdata or RDFa, but not markup that a script writes.
- Markdown with ClaimReview, or with a `claim` and a `rating` in its front matter.

The `claim` or `claimReviewed` may have 10,000 characters. The `rating` may be named `verdict`,
`ruling` or `label`, and in ClaimReview it is `reviewRating.alternateName`. The `title`
(`headline`), `url`, `date` (`datePublished`) and `publisher` are optional, and an unclear date is
reported and left out.

The default `id` is a hash of the claim and its `url`, or else of the claim, publisher and date, so
a changed rating replaces the old one. If one run reads the same check twice, it keeps the copy with
the later date, or else the one with more fields. If their ratings conflict and neither is later,
the check keeps both ratings and decides no label. A check and a document of different files may not
share an id.

A file with a `text` column and ratings of truth is refused, because its false claims would become
evidence. Rename that column `claim`. A record with both `claim` and `text` is a fact-check if its
rating is a word and not a number, or if its file has other fact-checks. In a folder, a JSON file or
a table is read only if its start shows ClaimReview, or both claims and ratings, so name any other
file by itself.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from hashlib import sha256
from typing import Any

import orjson

from factstream.evidence.ingest.records import (
    TEXT_FIELDS,
    Note,
    document_from,
    first_text,
    plain_fields,
)
from factstream.evidence.protocols import FactCheck
from factstream.evidence.ratings import Truth, listed_truth, truth_of
from factstream_schemas.dates import iso_date

CLAIM_FIELDS = ("claim", "claimreviewed")
MAX_CLAIM_CHARACTERS = 10_000
RATING_FIELDS = (
    *("rating", "textualrating", "textual_rating", "truth_rating", "review_rating"),
    *("reviewrating.alternatename", "verdict", "ruling", "veracity", "label"),
)
# Wider than the above: such a field may rate something else, but it is a reason for doubt.
_LIKE_A_RATING = re.compile(
    r"(?:(?:^|[._]|textual|review|truth)rating|verdict|ruling|veracity|^truth|^(?:metadata\.)?label)"
    r"(?:[._]?(?:alternate_?)?name|[._]text|[._]label|[._]value)?$"
)
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")


def is_number(rating: str) -> bool:
    return _NUMBER.fullmatch(rating) is not None


def has_claim(record: Mapping[str, object]) -> bool:
    return any(map(plain_fields(record).get, CLAIM_FIELDS))


def is_fact_check(record: Mapping[str, object]) -> bool:
    """A record with a text too is a document, unless its claim is rated in words."""
    fields = plain_fields(record)
    if not fields.keys() & CLAIM_FIELDS:
        return False
    if not fields.keys() & TEXT_FIELDS:
        return True
    if not listed_truth(_as_text(fields.get("label")), {}):
        fields["label"] = None  # A label may be anything.
    rating = _rating(fields)
    return bool(rating) and not is_number(rating) and has_claim(record)


def fact_check_from(record: Mapping[str, object]) -> FactCheck:
    """Raise ValueError with the cause if the record is no fact-check.

    An unclear date is left out, and `note_on_date` says so.
    """
    fields = plain_fields(record)
    # The id comes from the claim, and must not depend on how the file was saved.
    claim = unicodedata.normalize("NFC", " ".join(first_text(fields, *CLAIM_FIELDS).split()))
    if not claim:
        raise ValueError("its claim is empty")
    if claim.lower().rstrip(":") == "claim":
        # A publisher left its template unfilled, which no user can mend.
        raise Note(f"left out, since its claim is only the word {claim!r}")
    if len(claim) > MAX_CLAIM_CHARACTERS:
        raise ValueError(f"its claim is longer than {MAX_CLAIM_CHARACTERS:,} characters")
    if isinstance(fields.get("rating"), list | dict):
        raise ValueError("its 'rating' is not text")
    document = document_from(record, dated=not note_on_date(record), text=claim)
    check = FactCheck(
        id=document.id or "",
        title=document.title,
        text=claim,
        url=document.url,
        date=document.date,
        rating=_rating(fields) or None,
        publisher=" ".join(first_text(fields, "publisher").split()) or None,
    )
    return replace(check, id=fact_check_id(check))


def note_on_date(record: Mapping[str, object]) -> str:
    """Published exports have a few dates that are junk, and a check is of use without one."""
    try:
        iso_date(first_text(plain_fields(record), "date"))
    except ValueError as error:
        return f"indexed without a date, as {error}"
    return ""


def fact_check_id(check: FactCheck) -> str:
    """One without an id is known by its page and its claim, so a new rating replaces the old."""
    identity = (check.url or (check.publisher, check.date), check.text)
    return check.id or sha256(orjson.dumps(identity)).hexdigest()[:16]


def merged(first: FactCheck, second: FactCheck) -> FactCheck:
    """Return the later or else the fuller of two copies. Pages repeat checks, and feeds revise.

    If their ratings disagree and neither is later, it has both, and so decides nothing.
    """
    are_dated_apart = first.date and second.date and first.date != second.date

    def rank(copy: FactCheck) -> tuple[object, ...]:
        date = copy.date if are_dated_apart else ""
        return bool(copy.rating), date, sum(map(bool, vars(copy).values())), repr(copy)

    better = max(first, second, key=rank)
    by_truth = {truth_of(copy.rating, {}): copy.rating for copy in (first, second) if copy.rating}
    if len(by_truth) < 2 or are_dated_apart:
        return better
    # "False; Unproven" would read as a rating and its explanation.
    order: tuple[Truth, ...] = ("unknown", "mixed", "false", "true")
    return replace(better, rating="; ".join(filter(None, map(by_truth.get, order))))


def refuse_rated_texts(
    records: Iterable[Mapping[str, object]], is_document: Callable[[Any], bool]
) -> None:
    """Raise ValueError if the documents among these are rated claims: hoaxes would be evidence."""
    given, listed = Counter[str](), Counter[str]()
    examples: dict[str, str] = {}
    for record in records:
        fields = [(name, value) for name, value in _flattened(record) if _is_suspect(name)]
        for name, value in fields if fields and is_document(record) else ():
            if name.startswith("claimreview") and value:
                raise _refusal(name, "shows reviews of claims")
            if _LIKE_A_RATING.search(name) and (rating := _as_text(value)):
                given[name] += 1
                # Reviews of products are "mixed" too, and a `label` may be anything.
                if rating.lower() != "mixed" and listed_truth(rating, {}):
                    listed[name] += 1
                    examples.setdefault(name, rating)
    for name, example in sorted(examples.items()):
        if "rating" in name or listed[name] * 2 >= given[name]:
            raise _refusal(name, f"has ratings such as {example[:40]!r}")


def _is_suspect(name: str) -> bool:
    return name.startswith("claimreview") or _LIKE_A_RATING.search(name) is not None


def _refusal(name: str, sign: str) -> ValueError:
    return ValueError(
        f"its {name[:40]!r} {sign}, so its texts look like checked claims, which must not be "
        "taken for true. Name the column of claims 'claim'. If they are documents to be believed, "
        f"rename {name[:40]!r} instead."
    )


def _flattened(record: Mapping[str, object]) -> Iterator[tuple[str, object]]:
    """Yield its fields, and those of the objects in it under names such as `metadata.rating`."""
    for name, value in plain_fields(record).items():
        yield name, value
        if isinstance(value, dict):
            yield from ((f"{name}.{inner}", one) for inner, one in plain_fields(value).items())


def _rating(fields: Mapping[str, object]) -> str:
    """Words are preferred, since a number's scale is not known."""
    given = (_as_text(fields.get(name)) for name in RATING_FIELDS)
    return min(filter(None, given), key=is_number, default="")


def _as_text(rating: object) -> str:
    """In JSON, the rating "False" is often a boolean."""
    if isinstance(rating, bool | list | dict):
        return str(rating) if isinstance(rating, bool) else ""
    return " ".join(first_text({"rating": rating}, "rating").split())
