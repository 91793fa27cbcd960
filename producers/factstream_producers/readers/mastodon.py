"""Mastodon's statuses, and the events of its streaming API.

A delete carries only the id that the post has on the server being read, so that is its identity.
"""

from typing import Any

from factstream_producers.errors import InputError
from factstream_producers.readers.html import html_to_text
from factstream_producers.readers.json_values import Object, as_id, optional, parse_json, required
from factstream_producers.readers.messages import build_message, delete, errors_about, without_none
from factstream_producers.readers.privacy import is_private
from factstream_producers.readers.skips import ReadResult, Skip

FORMAT = "mastodon"
_POST_EVENTS = ("update", "status.update", "delete")
_OTHER_EVENTS = ("notification", "conversation", "filters_changed", "announcement", "encrypted_")


def is_status(record: Object) -> bool:
    if "visibility" in record and isinstance(record.get("account"), dict):
        return "content" in record or "reblog" in record or "spoiler_text" in record
    # Many an application has a `content` and a `visibility`, and its text is not HTML.
    is_html = "visibility" in record and str(record.get("content")).startswith("<")
    is_marked = is_html or "spoiler_text" in record or "reblog" in record
    return is_marked and "content" in record and record.get("text") is None


def is_event(record: Object) -> bool:
    event = record.get("event")
    if not isinstance(event, str) or "text" in record:
        return False
    return isinstance(record.get("stream"), list) or (
        "payload" in record and (event in _POST_EVENTS or event.startswith(_OTHER_EVENTS))
    )


def read_event(record: Object, instance: str | None) -> ReadResult:
    event, payload = record["event"], record.get("payload")
    if event not in _POST_EVENTS:
        return Skip.NOT_A_POST
    if event == "delete":
        bare = payload.strip().strip('"') if isinstance(payload, str) else payload
        return [delete(_post_id(bare, instance))]
    status = parse_json(payload) if isinstance(payload, str) else payload
    if not isinstance(status, dict):
        raise InputError("'payload' is not a Mastodon status")
    return read_status(status, instance, edited=event == "status.update")


def read_status(status: Object, instance: str | None, *, edited: bool = False) -> ReadResult:
    if boosted := optional(status, "reblog", dict):
        # The boost's own id is never used, so undoing a boost does not delete the post.
        if not (_is_public(status) and _is_public(boosted)):
            return Skip.PRIVATE
        status = boosted
    post_id = _post_id(status.get("id"), instance)
    edited = edited or bool(status.get("edited_at"))
    with errors_about(post_id):
        if not _is_public(status):
            return [delete(post_id)] if edited else Skip.PRIVATE
        warning = (optional(status, "spoiler_text", str) or "").strip()
        content = html_to_text(required(status, "content", str))
        if not (text := "\n\n".join(filter(None, [warning, content]))):
            return [delete(post_id)] if edited else Skip.EMPTY
        # No counts of likes or boosts: the same post must give the same message.
        metadata = {
            "format": FORMAT,
            "author": (optional(status, "account", dict) or {}).get("acct"),
            "url": status.get("url") or status.get("uri"),
            "languages": [status["language"]] if status.get("language") else None,
        }
        created_at = optional(status, "created_at", str)
        return [
            build_message(
                id=post_id, text=text, created_at=created_at, metadata=without_none(metadata)
            )
        ]


def _is_public(status: Object) -> bool:
    # Other servers add audiences of their own, all of them narrower.
    return not is_private(status) and required(status, "visibility", str) in ("public", "unlisted")


def _post_id(value: Any, instance: str | None) -> str:
    if (bare := as_id(value)) is None:
        raise InputError("the Mastodon post has no id")
    return str(as_id(f"{instance}/{bare}" if instance else bare))
