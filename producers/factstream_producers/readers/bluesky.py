"""Events of Bluesky's Jetstream, in both of its wire formats."""

import re

from factstream_producers.errors import InputError
from factstream_producers.readers.json_values import Object, as_id, optional, required
from factstream_producers.readers.messages import build_message, delete, errors_about, without_none
from factstream_producers.readers.skips import ReadResult, Skip

POSTS = "app.bsky.feed.post"
_V2 = "network.bsky.jetstream.subscribeEvents#"
_LINK = "app.bsky.richtext.facet#link"
_MAX_LINKS = 100
_SHORTENED_ADDRESS = re.compile(rb"[^\s.]++\.\S++")


def flatten(record: Object) -> Object | None:
    """Return an event of either format with `kind` and the commit's fields side by side."""
    if record.get("$type") == "error" and "error" in record:
        return record | {"kind": "error"}
    payload = record.get("payload") if record.get("$type") == "message" else record
    if isinstance(payload, dict) and str(payload.get("$type")).startswith(_V2):
        return payload | {"kind": payload["$type"].removeprefix(_V2)}
    kind = record.get("kind")
    if "did" in record and isinstance(kind, str) and ("time_us" in record or kind in record):
        return (optional(record, "commit", dict) or {}) | record
    return None


def read_event(event: Object) -> ReadResult:
    match event:
        # An account that is deactivated, suspended or taken down may come back, with its posts.
        case {"kind": "account", "account": {"active": False, "status": "deleted"}}:
            return [delete(f"at://{required(event, 'did', str)}")]
    if event["kind"] in ("account", "identity", "sync"):
        return Skip.ACCOUNT_EVENT
    if event["kind"] != "commit" or required(event, "collection", str) != POSTS:
        return Skip.NOT_A_POST
    author = required(event, "did", str)
    uri = f"at://{author}/{POSTS}/{required(event, 'rkey', str)}"
    with errors_about(as_id(uri)):
        operation = required(event, "operation", str)
        if operation == "delete":
            return [delete(uri)]
        if operation not in ("create", "update"):
            raise InputError("'operation' is not create, update or delete")
        post = required(event, "record", dict)
        text = _with_whole_links(optional(post, "text", str) or "", post.get("facets"))
        if (title := _card_title(post)) not in text:
            text = f"{text}\n\n{title}" if text.strip() else title
        if not text.strip():
            return [delete(uri)] if operation == "update" else Skip.EMPTY
        metadata = {
            "format": "bluesky",
            "author": author,
            "cid": event.get("cid"),
            "languages": post.get("langs"),
        }
        created_at = optional(post, "createdAt", str)
        return [
            build_message(id=uri, text=text, created_at=created_at, metadata=without_none(metadata))
        ]


def is_account(message_id: str | None) -> bool:
    """A delete with such an id stands for all of the account's posts."""
    return re.fullmatch(r"at://did:[^/]+", message_id or "") is not None


def is_post(message_id: str) -> bool:
    return message_id.startswith("at://") and f"/{POSTS}/" in message_id


def _with_whole_links(text: str, facets: object) -> str:
    """Apps show `example.com/news/20...`, which would read as words. Linked words are kept."""
    data, done, pieces = text.encode(), 0, []
    for start, end, address in sorted(_links(facets))[:_MAX_LINKS]:
        if done <= start < end <= len(data) and _SHORTENED_ADDRESS.fullmatch(data, start, end):
            pieces += [data[done:start], address.encode()]
            done = end
    return b"".join([*pieces, data[done:]]).decode(errors="ignore")


def _links(facets: object) -> list[tuple[int, int, str]]:
    """Offsets count bytes of UTF-8. A malformed facet is passed over, as apps do."""
    links = []
    for facet in facets if isinstance(facets, list) else ():
        match facet:
            case {"index": {"byteStart": int(start), "byteEnd": int(end)}, "features": list(kinds)}:
                for kind in kinds:
                    match kind:
                        case {"$type": name, "uri": str(address)} if name == _LINK:
                            links.append((start, end, address))
    return [link for link in links if re.fullmatch(r"https?://\S+", link[2])]


def _card_title(post: Object) -> str:
    match post.get("embed"):
        case {"external": {"title": str(title)}} | {"media": {"external": {"title": str(title)}}}:
            return " ".join(title.split())
    return ""
