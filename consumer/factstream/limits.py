"""Refuses a message past the stated limits, however it reached the checker."""

from factstream.errors import FactstreamError
from factstream_producers.limits import (
    MAX_CONTEXT_CHARACTERS,
    MAX_CONTEXT_DOCUMENTS,
    MAX_PROMPT_CHARACTERS,
    MAX_TEXT_CHARACTERS,
)
from factstream_schemas import Message


class PastLimit(FactstreamError):
    """The message is refused as it stands, so trying it again is of no use."""


def require_within_limits(message: Message) -> None:
    if message.deleted:
        return
    split, index = "Send it as several messages.", "Send less, or put it in an index."
    context = message.evidence or ()
    characters = sum(len(document.title) + len(document.text) for document in context)
    _require("text", len(message.text), "characters", MAX_TEXT_CHARACTERS, split)
    _require("prompt", len(message.prompt or ""), "characters", MAX_PROMPT_CHARACTERS, "Cut it.")
    _require("message's evidence", len(context), "passages", MAX_CONTEXT_DOCUMENTS, index)
    _require("message's evidence", characters, "characters", MAX_CONTEXT_CHARACTERS, index)


def _require(part: str, size: int, unit: str, limit: int, advice: str) -> None:
    if size > limit:
        raise PastLimit(f"the {part} has {size:,} {unit}, and the limit is {limit:,}. {advice}")
