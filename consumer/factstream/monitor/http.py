"""Reads request bodies, and makes responses."""

import asyncio
from typing import Any

from pydantic import TypeAdapter
from starlette.requests import Request
from starlette.responses import Response

from factstream.monitor.bodies import MAX_BODY_BYTES
from factstream.monitor.problems import Refusal

_UPLOAD_SECONDS = 60
_ANY: TypeAdapter[Any] = TypeAdapter(Any)


async def json_body(request: Request) -> bytes:
    # Another site's form cannot send this type, and its scripts would have to ask first.
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type != "application/json":
        raise Refusal(415, "not_json", "Send the header Content-Type: application/json.")
    too_large = Refusal(413, "too_large", f"The body's limit is {MAX_BODY_BYTES:,} bytes.")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise too_large
    except TimeoutError:
        raise Refusal(408, "timeout", f"The body took over {_UPLOAD_SECONDS} s.") from None
    return bytes(body.removeprefix("\ufeff".encode()))


def json_response(value: Any) -> Response:
    return Response(_ANY.dump_json(value), media_type="application/json")


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}
