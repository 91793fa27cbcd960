"""A record that could not be checked, kept as it arrived."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, Field

from factstream_schemas.results import Source


class DeadLetterReason(StrEnum):
    UNREADABLE = "unreadable"
    REFUSED = "refused"
    CHECKER_FAILED = "checker_failed"
    RESULT_TOO_LARGE = "result_too_large"


class Header(BaseModel):
    name: str
    value_base64: str | None


class DeadLetter(BaseModel):
    """A record that could not be checked, with the cause."""

    type: Literal["dead_letter"] = "dead_letter"
    schema_version: Literal[1] = 1
    source: Source
    key: str | None = Field(description="For reading: bytes that are not UTF-8 are replaced.")
    key_base64: str | None
    headers: list[Header]
    value_base64: str | None
    truncated: bool = Field(description="True if the original was cut to fit in a record.")
    reason: DeadLetterReason
    cause: str = Field(description="What went wrong, for a person.")
    failed_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
