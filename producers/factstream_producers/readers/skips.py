"""Why a record may hold nothing to check, and what reading one gives."""

from enum import StrEnum

from factstream_producers.errors import InputError
from factstream_schemas import Message


class Skip(StrEnum):
    """Why a record holds nothing to check. Few enough to be a metric's label."""

    EMPTY = "empty"
    """It has no text, like a new post that is only a picture."""
    TOMBSTONE = "tombstone"
    """It has neither a value nor a key."""
    PRIVATE = "private"
    """It is a private post."""
    NOT_A_POST = "not_a_post"
    """It is a like, a follow or a notification."""
    ACCOUNT_EVENT = "account_event"
    """It is a change to an account, other than its deletion."""
    REFUSAL = "refusal"
    """The LLM refused to answer."""
    TOOL_CALL = "tool_call"
    """The LLM only called a tool."""
    STREAMED_CHUNK = "streamed_chunk"
    """It is one chunk of a streamed answer."""
    TRUNCATED = "truncated"
    """The post or answer was cut off in its first sentence."""
    REPEAT = "repeat"
    """It repeats a recent Mastodon post, an answer in its own record, or a row's unchanged text."""
    FAILED_CALL = "failed_call"
    """The call to the LLM ended in an error."""
    NOT_LOGGED = "not_logged"
    """The answer is redacted, stored elsewhere or not recorded."""
    NOT_AN_ANSWER = "not_an_answer"
    """It is an embedding, another kind of span, or JSON output with no sentence in it."""


class Batch(list[Message]):
    """The messages of a record that logs many calls. There may be none."""

    def __init__(self) -> None:
        super().__init__()
        self.left_out: list[Skip | InputError] = []
        """Why each other call gave no message."""


ReadResult = list[Message] | Skip
"""At least one message, of which any may be a delete; a Batch; or a skip."""
