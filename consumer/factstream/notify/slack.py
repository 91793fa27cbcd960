"""An event as a Slack message. Words that are not ours go only into escaped `plain_text`."""

import html
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import regex
from pydantic import HttpUrl

from factstream_schemas import Label
from factstream_schemas.events import (
    Case,
    CaseEvent,
    CitedReview,
    CitedSource,
    ClaimEvent,
    Event,
    SpreadingClaim,
)

Block = dict[str, Any]

# Slack takes 3,000 characters in a text, and in practice about 12,000 in a message. These count
# bytes after escaping, and together stay under that.
_LONG, _SHORT, _URL = 1000, 450, 600
_SENTENCES = 3
_CONTROL = regex.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_NOW = {
    Label.REFUTED: "refuted",
    Label.UNCHECKED: "unchecked",
    Label.NOT_ENOUGH_INFO: "unverified",
    Label.SUPPORTED: "supported",
    Label.NOT_CHECKWORTHY: "not a factual claim",
}
_WHY = {
    "edited": "the post was edited",
    "rechecked": "it was checked again",
    "reviewed": "a review has changed",
    "corrected": "its correction has changed",
    "deleted": "the post was deleted",
}


def slack_message(event: Event) -> dict[str, Any]:
    match event:
        case CaseEvent():
            title, blocks = _case_title(event), list(_case(event.data))
        case ClaimEvent():
            title, blocks = _claim_title(event), list(_claim(event.data))
        case _:
            title, blocks = "factstream can post here", []
    return {
        "text": title,  # Slack reads mentions in it, so it has only our words.
        "blocks": [{"type": "section", "text": _markup(f"*{title}*")}, *blocks],
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _case_title(event: CaseEvent) -> str:
    case = event.data
    if event.type == "case.opened":
        return f"Refuted by {'a reviewer' if event.reason == 'reviewed' else 'an automatic check'}"
    why = _WHY[event.reason]
    if event.reason == "reviewed" and case.review:
        why = "it was reviewed"
    elif event.reason == "corrected" and (case.suggestion or case.note):
        why = "there is a correction"
    if event.type == "case.updated":
        return f"Case updated: {why}"
    return f"Case withdrawn: {why}" + (f", and is now {_NOW[case.label]}" if case.label else "")


def _claim_title(event: ClaimEvent) -> str:
    claim = event.data
    if event.reason == "relabelled":
        return f"A claim that was spreading is now {_NOW[claim.label]}"
    period = f"{claim.hours * 60:.0f} minutes" if claim.hours < 2 else f"{claim.hours:g} hours"
    what = "Spreading" if event.reason == "started" else "Spreading further"
    counts = f"{claim.authors} authors and {claim.posts} posts in {period}"
    return f"{what}, and {_NOW[claim.label]}: {counts}"


def _case(case: Case) -> Iterator[Block]:
    if case.text:
        yield _section("Post", case.text, _LONG)
    for sentence in case.false_sentences[:_SENTENCES]:
        if sentence.text != case.text:
            yield _section("Refuted sentence", sentence.text)
        for source in sentence.sources[:1]:
            yield from _source(source)
    if (more := len(case.false_sentences) - _SENTENCES) > 0:
        yield _context(_plain(f"Further refuted sentences: {more}"))
    if case.suggestion:
        yield _section("Suggested correction", case.suggestion, _LONG)
    elif case.note:
        yield _section("Suggested note", case.note, _LONG)
    if case.review:
        yield from _review(case.review)
    yield _post(case.author, case.url, case.key)


def _claim(claim: SpreadingClaim) -> Iterator[Block]:
    example = claim.example
    yield _section("Claim", example.claim if example else "(its post was deleted)", _LONG)
    if claim.source:
        yield from _source(claim.source)
    if claim.review:
        yield from _review(claim.review)
    if example:
        yield _post(example.author, example.url, example.key)


def _source(source: CitedSource) -> Iterator[Block]:
    yield _section("Source", source.quote)
    about = ", ".join(filter(None, [source.title, source.date]))
    if (link := _link("Source", source.url)) or about:
        yield _context(link, about and _plain(about, 200))


def _review(review: CitedReview) -> Iterator[Block]:
    yield _section("Review", ": ".join(filter(None, [review.reviewer, review.note])))
    if link := _link("Reviewer's source", review.url):
        yield _context(link)


def _post(author: str | None, url: str | None, key: str) -> Block:
    return _context(author and _plain(f"By {author}", 200), _link("Post", url), _plain(key, 300))


def _section(name: str, text: str, limit: int = _SHORT) -> Block:
    # On one line, a post cannot pass off its words as the next section.
    return {"type": "section", "text": _plain(f"{name}: {text}", limit)}


def _context(*elements: Block | str | None) -> Block:
    return {"type": "context", "elements": [element for element in elements if element]}


def _plain(text: str, limit: int = _SHORT) -> Block:
    def size(length: int) -> int:
        return len(html.escape(text[:length], quote=False).encode())

    text = _CONTROL.sub("\ufffd", " ".join(text.split())) or "(blank)"
    if size(limit + 1) > limit:
        text = text[: bisect_right(range(limit), limit - len("…".encode()), key=size) - 1] + "…"
    return {"type": "plain_text", "text": html.escape(text, quote=False), "emoji": False}


def _link(name: str, address: str | None) -> Block | None:
    """The label shows where it leads, since a post's server chooses the address."""
    try:
        url = HttpUrl(address or "")
    except ValueError:
        return None
    link = f"<{html.escape(quote(str(url), safe=':/?#[]@!$&()*+,;=%'))}|{name} on {url.host}>"
    is_usable = regex.fullmatch(r"[a-z0-9.-]+", url.host or "") and len(link) <= _URL
    return _markup(link) if is_usable else None


def _markup(text: str) -> Block:
    return {"type": "mrkdwn", "text": text, "verbatim": True}
