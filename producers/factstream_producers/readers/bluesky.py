"""Events of Bluesky's Jetstream, in both of its wire formats."""

from factstream_producers.errors import InputError
from factstream_producers.readers.json_values import Object, as_id, optional, required
from factstream_producers.readers.messages import build_message, delete, present, reading
from factstream_producers.readers.outcome import Reading, Skip

POSTS = "app.bsky.feed.post"
_V2 = "network.bsky.jetstream.subscribeEvents#"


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


def read_event(event: Object) -> Reading:
    if event["kind"] in ("account", "identity", "sync"):
        return Skip.ACCOUNT_EVENT
    if event["kind"] != "commit" or required(event, "collection", str) != POSTS:
        return Skip.NOT_A_POST
    author = required(event, "did", str)
    uri = f"at://{author}/{POSTS}/{required(event, 'rkey', str)}"
    with reading(as_id(uri)):
        operation = required(event, "operation", str)
        if operation == "delete":
            return [delete(uri)]
        if operation not in ("create", "update"):
            raise InputError("'operation' is not create, update or delete")
        post = required(event, "record", dict)
        text = optional(post, "text", str) or ""
        if not text.strip():
            return [delete(uri)] if operation == "update" else Skip.EMPTY
        metadata = {
            "format": "bluesky",
            "author": author,
            "cid": event.get("cid"),
            "languages": post.get("langs"),
        }
        created_at = optional(post, "createdAt", str)
        return [build_message(id=uri, text=text, created_at=created_at, metadata=present(metadata))]
