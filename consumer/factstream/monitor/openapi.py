"""The OpenAPI description of the routes under /v1."""

from importlib.metadata import version
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from factstream.monitor.bodies import BatchRequest, BatchResponse, CheckRequest, CheckResponse
from factstream.monitor.problems import Problem

CHECK_PATH, BATCH_PATH = "/v1/check", "/v1/check/batch"

_CALL_ERRORS = {
    400: "`invalid_request`: the body is not JSON, or a field is missing or wrong.",
    401: "`unauthorized`: the server has a token, and this is not it.",
    403: "`unknown_host` or `cross_site`: the Host is not allowed, or another site sent it.",
    408: "`timeout`: the body did not arrive.",
    413: "`too_large`: the body, or a part of it, is past its limit.",
    415: "`not_json`: the Content-Type is not application/json.",
    429: "`busy`: too many calls are running. See Retry-After.",
    503: "`checker_loading`, `checker_stopping` or `dependency_down`, with Retry-After; "
    "`checker_off` or `checker_failed`, from a monitor that has no checker.",
}
_MESSAGE_ERRORS = {
    500: "`checker_failed`: this check failed.",
    504: "`timeout`: there was no verdict in time.",
}


def openapi() -> dict[str, Any]:
    models = (CheckRequest, CheckResponse, BatchRequest, BatchResponse, Problem)
    _, schemas = models_json_schema(
        [(model, "validation") for model in models], ref_template="#/components/schemas/{model}"
    )
    check = {
        "operationId": "check",
        "summary": "Verify a text, and correct it if it is refuted",
        "description": "Nothing is stored or published. Offsets count code points. If correcting "
        "fails or runs out of time, the verdict comes with a withheld correction. A caller that "
        "hangs up cancels its work.",
        **_exchange(CheckRequest, CheckResponse, _CALL_ERRORS | _MESSAGE_ERRORS),
    }
    batch = {
        "operationId": "checkBatch",
        "summary": "Check several texts",
        "description": "A message that fails has an error in its place, and the status is 200. "
        "When the batch runs out of time, the unfinished messages have the error `timeout`.",
        **_exchange(BatchRequest, BatchResponse, _CALL_ERRORS),
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "factstream", "version": version("factstream")},
        "paths": {CHECK_PATH: {"post": check}, BATCH_PATH: {"post": batch}},
        "security": [{}, {"token": []}],
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _exchange(
    request: type[BaseModel], response: type[BaseModel], errors: dict[int, str]
) -> dict[str, Any]:
    responses = {"200": {"description": "The results.", **_content(response)}} | {
        str(status): {"description": meaning, **_content(Problem)}
        for status, meaning in sorted(errors.items())
    }
    return {"requestBody": {"required": True, **_content(request)}, "responses": responses}


def _content(model: type[BaseModel]) -> dict[str, Any]:
    schema = {"$ref": f"#/components/schemas/{model.__name__}"}
    return {"content": {"application/json": {"schema": schema}}}
