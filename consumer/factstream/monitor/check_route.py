"""POST /v1/check over HTTP, and its OpenAPI description."""

import asyncio
from importlib.metadata import version
from typing import Any

from pydantic import ValidationError
from pydantic.json_schema import models_json_schema
from starlette.requests import Request
from starlette.responses import Response

from factstream.monitor.checking import Checking, CheckRequest, CheckResponse
from factstream.monitor.problems import Problem, Refusal

MAX_BODY_BYTES = 4_000_000
_UPLOAD_SECONDS = 60
_ERRORS = {
    400: "`invalid_request`: the body is not JSON, or a field is missing or wrong.",
    401: "`unauthorized`: the monitor has a token, and this is not it.",
    403: "`unknown_host` or `cross_site`.",
    408: "`timeout`: the body did not arrive.",
    413: "`too_large`: the body, the text or the evidence is past its limit.",
    415: "`not_json`: the Content-Type is not application/json.",
    429: "`busy`: too many checks are running. See Retry-After.",
    500: "`checker_failed`.",
    503: "`checker_loading` or `dependency_down`, with Retry-After; `checker_off`; "
    "`checker_failed`.",
    504: "`timeout`: the check took too long.",
}


async def answer_check(checking: Checking, request: Request) -> Response:
    check = asyncio.create_task(checking.check(await _parsed(request)))
    hang_up = asyncio.ensure_future(request.receive())  # After the body, nothing else can come.
    try:
        await asyncio.wait([check, hang_up], return_when=asyncio.FIRST_COMPLETED)
        if not check.done():
            return Response(status_code=204)
        return Response(check.result().model_dump_json(), media_type="application/json")
    finally:
        check.cancel()
        hang_up.cancel()


async def _parsed(request: Request) -> CheckRequest:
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
        return CheckRequest.model_validate_json(body.removeprefix("\ufeff".encode()))
    except TimeoutError:
        raise Refusal(408, "timeout", f"The body took over {_UPLOAD_SECONDS} s.") from None
    except ValidationError as error:
        raise invalid(error) from None


def invalid(error: ValidationError) -> Refusal:
    problem = error.errors()[0]
    is_blank = problem["loc"] == ("text",) and problem["type"] == "string_pattern_mismatch"
    where = ".".join(map(str, problem["loc"])) or "The body"
    cause = "There is nothing to check" if is_blank else problem["msg"]
    return Refusal(400, "invalid_request", f"{where}: {cause}.")


def openapi() -> dict[str, Any]:
    _, schemas = models_json_schema(
        [(CheckRequest, "validation"), (CheckResponse, "validation"), (Problem, "validation")],
        ref_template="#/components/schemas/{model}",
    )
    responses = {"200": {"description": "The text's results.", **_content("CheckResponse")}} | {
        str(status): {"description": meaning, **_content("Problem")}
        for status, meaning in _ERRORS.items()
    }
    operation = {
        "operationId": "check",
        "summary": "Verify a text, and correct it if it is refuted",
        "description": "Nothing is stored or published. Offsets count code points.",
        "requestBody": {"required": True, **_content("CheckRequest")},
        "responses": responses,
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "factstream", "version": version("factstream")},
        "paths": {"/v1/check": {"post": operation}},
        "security": [{}, {"token": []}],
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _content(model: str) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": {"$ref": f"#/components/schemas/{model}"}}}}
