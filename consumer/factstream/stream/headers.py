"""The headers of an output: CloudEvents in binary mode, and the input's trace context.

Results and dead letters are CloudEvents in binary mode, so the value is the bare JSON.

- `ce_specversion` is `1.0`, and `content-type` is `application/json`.
- `ce_type` is `factstream.` followed by the record's `type`.
- `ce_source` is `/factstream/<input topic>/<partition>/<offset>`.
- `ce_id` and `ce_time` are the result's `id` and `checked_at`. A dead letter has a hash and its
  `failed_at`, and what a review publishes has a hash too.
- `traceparent` and `tracestate` are the input's, if they are valid. No other header is passed on.

A replayed dead letter has the headers `factstream-replay-of` and `factstream-replay-version`. Other
consumers of that input topic should skip such records.
"""

import re
from collections.abc import Iterator
from datetime import datetime

from factstream.stream.transport import Headers, Record
from factstream_schemas import DeadLetter, Output, result_id

_TRACEPARENT = re.compile(rb"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}(-[!-~]{0,200})?")
_TRACESTATE_BYTES = 512


def headers_for(output: Output, record: Record) -> Headers:
    if isinstance(output, DeadLetter):
        event, time = result_id(output.failed_at), output.failed_at
    else:
        event, time = output.id, output.checked_at
    return (*event_headers(output, event, time, record.position), *_trace(record))


def event_headers(output: Output, event: str, time: datetime, position: str) -> Headers:
    attributes = {
        "ce_specversion": "1.0",
        "ce_id": event,
        # Consumers drop a repeated source and id, and an undone edit repeats the result's id.
        "ce_source": f"/factstream/{position.replace(':', '/')}",
        "ce_type": f"factstream.{output.type}",
        "ce_time": time.isoformat(),
        "content-type": "application/json",
    }
    return tuple((name, value.encode()) for name, value in attributes.items())


def _trace(record: Record) -> Iterator[tuple[str, bytes]]:
    given = {name.lower(): value or b"" for name, value in record.headers}
    if _TRACEPARENT.fullmatch(given.get("traceparent", b"")):
        yield "traceparent", given["traceparent"]
        if 0 < len(given.get("tracestate", b"")) <= _TRACESTATE_BYTES:
            yield "tracestate", given["tracestate"]
