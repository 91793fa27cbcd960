"""Records as Bluesky, Mastodon, OpenAI and CloudEvents write them."""

import json
import time

DID = "did:plc:testauthor"
V2 = "network.bsky.jetstream.subscribeEvents#"
_STARTED_US = int(time.time()) * 1_000_000


def encoded(record):
    return json.dumps(record).encode()


def time_of(seq):
    return _STARTED_US + seq


def uri(rkey):
    return f"at://{DID}/app.bsky.feed.post/{rkey}"


def commit(text=None, rkey="a", operation="create", collection="app.bsky.feed.post", **post):
    fields = {"rev": "3l3q", "operation": operation, "collection": collection, "rkey": rkey}
    if operation != "delete":
        record = {"$type": collection, "createdAt": "2026-05-01T10:00:00Z", "text": text, **post}
        fields |= {"cid": "bafy1", "record": record}
    return fields


def jetstream_v1(fields, seq=1):
    return {"did": DID, "time_us": time_of(seq), "cursor": seq, "kind": "commit", "commit": fields}


def jetstream_v2(fields, seq=1):
    seconds, micro = divmod(time_of(seq), 1_000_000)
    at = time.strftime(f"%Y-%m-%dT%H:%M:%S.{micro:06}Z", time.gmtime(seconds))
    payload = {"$type": f"{V2}commit", "seq": seq, "did": DID, "time": at, **fields}
    return {"$type": "message", "payload": payload}


def account_event(status, is_v2=False, seq=1):
    """The relay's own event is inside, with another sequence number."""
    account = {"did": DID, "seq": 9000 + seq, "time": "2026-05-01T10:00:00Z", "active": not status}
    fields = {"account": account | ({"status": status} if status else {})}
    if is_v2:
        return jetstream_v2(fields | {"$type": f"{V2}account"}, seq)
    return {"did": DID, "time_us": time_of(seq), "cursor": seq, "kind": "account", **fields}


def status(content, id="101", **fields):
    return {
        "id": id,
        "created_at": "2026-05-01T10:00:00.000Z",
        "spoiler_text": "",
        "visibility": "public",
        "language": "en",
        "uri": f"https://social.example/statuses/{id}",
        "reblogs_count": 0,
        "edited_at": None,
        "content": content,
        "reblog": None,
        "account": {"id": "7", "acct": "author@social.example"},
        **fields,
    }


def mastodon_event(event, payload):
    payload = payload if isinstance(payload, str) else json.dumps(payload)
    return {"stream": ["public"], "event": event, "payload": payload}


def completion(*answers, id="chatcmpl-1"):
    messages = [{"content": a} if isinstance(a, str) else {"content": None, **a} for a in answers]
    choices = [
        {"index": index, "finish_reason": "stop", "message": {"role": "assistant", **message}}
        for index, message in enumerate(messages)
    ]
    return {
        "id": id,
        "object": "chat.completion",
        "created": 1777629600,
        "model": "m",
        "choices": choices,
    }


def response(*output, id="resp_1"):
    return {
        "id": id,
        "object": "response",
        "status": "completed",
        "model": "m",
        "text": {"format": {"type": "text"}},
        "output": list(output),
    }


def output_message(text, **fields):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **fields}


def file_search(*texts):
    results = [{"file_id": "file-1", "filename": "a.txt", "text": text} for text in texts]
    return {"type": "file_search_call", "results": results}


def cloud_event(data, id="e1", **fields):
    return {
        "specversion": "1.0",
        "type": "post",
        "source": "/app",
        "id": id,
        "data": data,
        **fields,
    }


def cloud_headers(id="e1", content_type="application/json"):
    headers = {"ce_specversion": "1.0", "ce_id": id, "ce_source": "/app", "ce_type": "post"}
    return [(name, v.encode()) for name, v in (headers | {"content-type": content_type}).items()]


def confluent(payload):
    return b"\x00\x00\x00\x00\x2a" + payload
