"""Finds fact-checks in schema.org's ClaimReview and in replies of Google's Fact Check Tools API."""

import html
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain, starmap
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit
from xml.etree.ElementTree import Element

from factstream.evidence.ingest.fact_checks import fact_check_from, is_number
from factstream.evidence.ingest.microdata import items_of
from factstream.evidence.ingest.pages import page_of, parse_page
from factstream.evidence.ingest.records import Note
from factstream.evidence.protocols import FactCheck
from factstream_producers.errors import InputError
from factstream_producers.readers.html import text_of
from factstream_producers.readers.json_values import parse_json
from factstream_producers.readers.llm.values import each
from factstream_schemas.dates import iso_date

_Node = Mapping[str, Any]

_TAG = re.compile(r"</?(?:a|b|i|p|em|br|div|span|strong)(?:\s[^<>]*+)?/?>", re.IGNORECASE)
_HOST_FIRST = re.compile(r"(?:[\w-]++\.)++[a-z]{2,}+/")
# Perhaps inside a string, with its quotation marks escaped.
_CLAIM_IN_SCRIPT = re.compile(r"""claimReviewed\\*+["']?\s*+:\s*+\\*+["'][^"'\\]""")
_CONTROL = re.compile(r"[\0-\x1f]")


class Found(NamedTuple):
    place: str
    """Such as `claims[3].claimReview[0]`. It is empty for the whole value."""
    check: FactCheck | ValueError
    """The fact-check, or why it cannot be read."""


def fact_checks_in_json(value: object, url: str = "", title: str = "") -> list[Found]:
    """Search parsed JSON at any depth: a list, a `@graph`, a DataFeed or a reply of the API.

    `url` and `title` are those of the page that holds it, and serve a check that gives none.
    """
    nodes = list(_nodes(value))
    by_id = {
        node["@id"]: node for _, node in nodes if isinstance(node.get("@id"), str) and len(node) > 2
    }
    found = []
    for place, review in chain.from_iterable(starmap(_reviews, nodes)):
        try:
            found += [Found(place, check) for check in _read(review, by_id, url, title)]
        except (InputError, ValueError) as error:
            found.append(
                Found(place, error if isinstance(error, ValueError) else ValueError(error))
            )
    return found


def fact_checks_in_html(source: str, url: str = "") -> list[Found]:
    """Read a page's JSON-LD, microdata and RDFa. Raise InputError if it is nested too deeply.

    If any is found, even a broken one, the page's prose is no evidence: it quotes false claims.
    """
    if "claimreview" not in source.lower():
        return []
    tree = parse_page(source)
    blocks, broken = _json_ld(tree)
    marked_up = {"JSON-LD": blocks, "microdata": items_of(tree)}
    page = page_of(tree)
    found = fact_checks_in_json(marked_up, _address(page.url, url) or url, page.title) + broken
    if not found and any(_CLAIM_IN_SCRIPT.search(one.text or "") for one in tree.iter("script")):
        return [Found("", Note("left out, since it is a fact-check whose markup a script writes"))]
    return found


def is_linked_data(record: _Node) -> bool:
    return any(name in record for name in ("@type", "@graph", "claimReview", "reviewRating"))


def is_unreviewed_claim(record: _Node, among_checks: bool) -> bool:
    """Google's API leaves out an empty `claimReview`. Elsewhere, a claimant may be anyone."""
    is_googles = among_checks and not record.keys().isdisjoint(("claimant", "claimDate"))
    return is_googles or ("@type" in record and _is_a(record, "Claim"))


def _json_ld(tree: Element) -> tuple[list[object], list[Found]]:
    blocks: list[object] = []
    broken = []
    for script in tree.iter("script"):
        if "ld+json" in script.get("type", "").lower():
            # Publishers' templates leave CDATA marks around the JSON, and line ends in its strings.
            text = _CONTROL.sub(" ", script.text or "").replace("<![CDATA[", "").replace("]]>", "")
            start = min((at for mark in "[{" if (at := text.find(mark)) >= 0), default=0)
            try:
                blocks.append(parse_json(text[start : max(map(text.rfind, "]}")) + 1]))
            except InputError as error:
                if "claimreview" in text.lower():
                    broken.append(Found(f"JSON-LD[{len(blocks)}]", ValueError(error)))
                blocks.append(None)
    return blocks, broken


def _nodes(value: object) -> Iterator[tuple[str, _Node]]:
    """Yield every object with its path, in the order of the text."""
    to_visit = [("", value)]
    while to_visit:
        place, node = to_visit.pop()
        inner: list[tuple[str, object]] = []
        if isinstance(node, dict):
            yield place, node
            inner = [
                (f"{place}.{name[:40]}".lstrip("."), child)
                for name, child in node.items()
                if isinstance(child, dict | list)
            ]
        elif isinstance(node, list):
            inner = [(f"{place}[{number}]", child) for number, child in enumerate(node)]
        to_visit += reversed(inner)


def _reviews(place: str, node: _Node) -> Iterator[tuple[str, _Node]]:
    if _is_a(node, "ClaimReview") or node.keys() >= {"claimReviewed", "reviewRating"}:
        if node.keys() - {"@id", "@type"} or "@id" not in node:  # Else it points to one elsewhere.
            yield place, node
    elif "claimReview" in node:  # Google's API puts the reviews inside their claim.
        for number, review in enumerate(each(node["claimReview"]) or [{}]):
            if isinstance(review, dict) and "claimReviewed" not in review:
                renamed = {
                    "claimReviewed": node.get("text"),
                    "reviewRating": review.get("textualRating"),
                    "datePublished": review.get("reviewDate"),
                }
                yield f"{place}.claimReview[{number}]".lstrip("."), review | renamed


def _read(review: _Node, by_id: Mapping[str, _Node], url: str, title: str) -> list[FactCheck]:
    def linked(name: str) -> list[Any]:
        return [
            {**by_id.get(str(value.get("@id")), {}), **value} if isinstance(value, dict) else value
            for value in each(review.get(name))
        ]

    claims = _texts(review.get("claimReviewed")) or [
        text
        for item in linked("itemReviewed")
        if isinstance(item, dict) and _is_a(item, "Claim")
        for text in _texts(item.get("text"))
    ]
    if not claims:
        raise ValueError("it does not say which claim it reviews")
    ratings = list(dict.fromkeys(filter(None, map(_rating, linked("reviewRating")))))
    if len(claims) > 1 and len(ratings) > 1:
        raise ValueError("it has several claims and several ratings, and does not pair them")
    address = _address(next(map(str, each(review.get("url"))), ""), url) or url
    organisations = [
        *(one for one in linked("author") if isinstance(one, dict) and not _is_a(one, "Person")),
        *(one for one in linked("publisher") if isinstance(one, dict)),
    ]
    names = [name for one in organisations for name in _texts(one.get("name"))]
    fields = {
        "rating": "; ".join(ratings),
        "title": _first(review, "headline", "name", "title") or title,
        "url": address,
        "date": _date(review),
        "publisher": names[0] if names else (urlsplit(address).hostname or "").removeprefix("www."),
    }
    return [fact_check_from(fields | {"claim": claim}) for claim in claims]


def _rating(rating: object) -> str:
    """A number is shown, but not interpreted: one publisher's "False" is 4 on a scale up to 6."""
    if not isinstance(rating, dict):
        return next(iter(_texts(rating)), "")
    value = _first(rating, "alternateName", "name", "ratingValue")
    if is_number(value) and (best := _first(rating, "bestRating")):
        return f"{value} on a scale of {_first(rating, 'worstRating') or 1} to {best}"
    return value


def _date(review: _Node) -> str | None:
    """An unclear date is the publisher's to fix, and no reason to lose the check."""
    for name in ("datePublished", "dateCreated", "dateModified"):
        with suppress(ValueError):
            if date := iso_date(_first(review, name)):
                return date
    return None


def _address(given: str, base: str) -> str:
    """Return a web address, or nothing."""
    given = given.strip().replace("&amp;", "&")
    with suppress(ValueError):
        address = urljoin(base, f"https://{given}" if _HOST_FIRST.match(given) else given)
        if given and urlsplit(address).scheme in ("http", "https"):
            return address
    return ""


def _is_a(node: _Node, kind: str) -> bool:
    names = each(node.get("@type") or node.get("type"))
    return any(re.split("[/:]", str(name))[-1].lower() == kind.lower() for name in names)


def _first(node: _Node, *names: str) -> str:
    return next((text for name in names for text in _texts(node.get(name))), "")


def _texts(values: object) -> list[str]:
    """In JSON-LD, any value can be a list, or an object that also gives its language."""
    plain = (one.get("@value") if isinstance(one, dict) else one for one in each(values))
    texts = (str(value) for value in plain if not isinstance(value, dict | list | None))
    shown = (text_of(parse_page(t)) if _TAG.search(t) else html.unescape(t) for t in texts)
    return list(filter(None, (" ".join(text.split()) for text in shown)))
