"""The one shape of every error that the server answers with."""

from collections.abc import Mapping

from pydantic import BaseModel, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response


class Problem(BaseModel):
    error: str = Field(description="A short code, such as `too_large`.")
    message: str = Field(description="The cause and the fix, for a person.")


class Refusal(Exception):
    def __init__(
        self,
        status: int,
        error: str,
        message: str,
        headers: Mapping[str, str] | None = None,
        **more: object,
    ) -> None:
        super().__init__(message)
        self.problem = Problem(error=error, message=message)
        self.response = JSONResponse(self.problem.model_dump() | more, status, headers)


def sentence(error: Exception) -> str:
    return str(error)[:1].upper() + str(error)[1:]


def invalid(error: ValidationError, what: str = "The request") -> Refusal:
    problem = error.errors()[0]
    is_blank = problem["loc"] == ("text",) and problem["type"] == "string_pattern_mismatch"
    where = ".".join(map(str, problem["loc"])) or what
    cause = "There is nothing to check" if is_blank else problem["msg"]
    cause = cause.removeprefix("Value error, ").rstrip(".")
    return Refusal(400, "invalid_request", f"{where}: {cause}.")


def explain(_: Request, error: Exception) -> Response:
    match error:
        case Refusal():
            return error.response
        case ValidationError():
            return invalid(error).response
        case HTTPException():
            code = error.detail.lower().replace(" ", "_")
            return Refusal(error.status_code, code, f"{error.detail}.", error.headers).response
    return Refusal(500, "server_error", "The server failed. Its log says where.").response
