"""Why a record may hold nothing to check, and what reading one gives."""

from enum import StrEnum

from factstream_schemas import Message


class Skip(StrEnum):
    """Why a record holds nothing to check. Few enough to be a metric's label."""

    EMPTY = "empty"
    TOMBSTONE = "tombstone"
    PRIVATE = "private"
    NOT_A_POST = "not_a_post"
    ACCOUNT_EVENT = "account_event"
    REFUSAL = "refusal"
    TOOL_CALL = "tool_call"
    STREAMED_CHUNK = "streamed_chunk"
    TRUNCATED = "truncated"
    REPEAT = "repeat"


ReadResult = list[Message] | Skip
"""At least one message, of which any may be a delete; or a skip."""
