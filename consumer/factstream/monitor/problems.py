"""The one shape of every error that the server answers with."""

from collections.abc import Mapping

from pydantic import BaseModel, Field
from starlette.responses import JSONResponse


class Problem(BaseModel):
    error: str = Field(description="A short code, such as `too_large`.")
    message: str = Field(description="The cause and the fix, for a person.")


class Refusal(Exception):
    def __init__(
        self, status: int, error: str, message: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(message)
        body = Problem(error=error, message=message).model_dump()
        self.response = JSONResponse(body, status, headers)
