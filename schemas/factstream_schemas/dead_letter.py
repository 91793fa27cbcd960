"""A record that could not be checked, kept as it arrived."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, Field

from factstream_schemas.results import Source, SourceTimestamp, SourceTopicId


class DeadLetterReason(StrEnum):
    UNREADABLE = "unreadable"
    REFUSED = "refused"
    CHECKER_FAILED = "checker_failed"
    TIMED_OUT = "timed_out"
    WORKER_DIED = "worker_died"
    RESULT_TOO_LARGE = "result_too_large"


class Header(BaseModel):
    name: str
    value_base64: str | None


class DeadLetter(BaseModel):
    """A record that could not be checked, with the cause."""

    type: Literal["dead_letter"] = "dead_letter"
    schema_version: Literal[1] = 1
    source: Source
    source_timestamp: SourceTimestamp = None
    source_topic_id: SourceTopicId = None
    key: str | None = Field(description="For reading: its first 256 bytes, as text.")
    key_base64: str | None
    headers: list[Header]
    value_base64: str | None = Field(description="The record as it arrived.")
    truncated: bool = Field(
        description="True if the original did not fit, may be private or is past the size limit. "
        "A replay then takes it from its input topic."
    )
    reason: DeadLetterReason
    cause: str = Field(description="What went wrong, for a person.")
    failed_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
