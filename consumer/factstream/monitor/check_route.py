"""The routes under /v1, which the monitor and `serve` share."""

import json
import time
from collections.abc import Awaitable, Callable
from functools import partial

from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from factstream.monitor.bodies import (
    MAX_BATCH_MESSAGES,
    BatchRequest,
    BatchResponse,
    CheckRequest,
    CheckResponse,
)
from factstream.monitor.checking import Checking
from factstream.monitor.http import json_body
from factstream.monitor.openapi import BATCH_PATH, CHECK_PATH, openapi
from factstream.monitor.problems import Refusal, invalid, sentence
from factstream.runtime.tasks import until
from factstream_producers.errors import LimitExceeded

_Work = Callable[[Checking, bytes], Awaitable[BaseModel]]


def check_routes(checking: Checking) -> list[Route]:
    return [
        Route(CHECK_PATH, partial(_answer, _check_one, checking), methods=["POST"]),
        Route(BATCH_PATH, partial(_answer, _check_batch, checking), methods=["POST"]),
        Route("/openapi.json", lambda _: JSONResponse(openapi())),
    ]


async def _answer(work: _Work, checking: Checking, request: Request) -> Response:
    started = time.monotonic()
    try:
        body = await json_body(request)
        results = await until(request.receive(), work(checking, body))  # Only a hang-up can come.
    except Refusal as refusal:
        checking.metrics.refusals.labels(refusal.problem.error).inc()
        raise
    if results is None:
        return Response(status_code=204)
    checking.metrics.seconds.labels(request.scope["path"]).observe(time.monotonic() - started)
    return Response(results.model_dump_json(), media_type="application/json")


async def _check_one(checking: Checking, body: bytes) -> CheckResponse:
    if isinstance(request := _read_message(body), Refusal):
        raise request
    return await checking.check(request)


async def _check_batch(checking: Checking, body: bytes) -> BatchResponse:
    try:
        # Unlike pydantic's parser, this one leaves half an emoji to fail only its own message.
        batch = BatchRequest.model_validate(json.loads(body))
        items = [_read_message(json.dumps(item), "The message") for item in batch.messages]
    except ValidationError as error:
        if error.errors()[0]["type"] == "too_long":
            cause = f"A batch's limit is {MAX_BATCH_MESSAGES} messages. Send several."
            raise Refusal(413, "too_large", cause) from None
        raise Refusal(400, "invalid_request", 'The body must be {"messages": [...]}.') from None
    except (ValueError, RecursionError) as error:
        raise Refusal(400, "invalid_request", f"The body: Invalid JSON: {error}.") from None
    return await checking.check_batch(items)


def _read_message(text: bytes | str, what: str = "The body") -> CheckRequest | Refusal:
    try:
        return CheckRequest.model_validate_json(text)
    except ValidationError as error:
        return invalid(error, what)
    except LimitExceeded as error:
        return Refusal(413, "too_large", sentence(error))
