"""The largest message that is checked. Below these limits, time and memory grow linearly."""

from factstream.errors import FactstreamError
from factstream_schemas import Message

MAX_TEXT_CHARACTERS = 100_000
MAX_PROMPT_CHARACTERS = 500_000
MAX_CONTEXT_DOCUMENTS = 1000
MAX_CONTEXT_CHARACTERS = 500_000
MAX_ID_BYTES = 1024


class PastLimit(FactstreamError):
    """The message is refused as it stands, so trying it again is of no use."""


def require_within_limits(message: Message) -> None:
    _require("id", _bytes(message.id or ""), "bytes", MAX_ID_BYTES, "Send a hash of it.")
    if message.deleted:
        return
    split, index = "Send it as several messages.", "Send less, or put it in an index."
    context = message.evidence or ()
    characters = sum(len(document.title) + len(document.text) for document in context)
    _require("text", len(message.text), "characters", MAX_TEXT_CHARACTERS, split)
    _require("prompt", len(message.prompt or ""), "characters", MAX_PROMPT_CHARACTERS, "Cut it.")
    _require("message's evidence", len(context), "passages", MAX_CONTEXT_DOCUMENTS, index)
    _require("message's evidence", characters, "characters", MAX_CONTEXT_CHARACTERS, index)


def is_usable_id(message_id: str) -> bool:
    return _bytes(message_id) <= MAX_ID_BYTES


def _bytes(text: str) -> int:
    return len(text.encode(errors="replace"))


def _require(part: str, size: int, unit: str, limit: int, advice: str) -> None:
    if size > limit:
        raise PastLimit(f"the {part} has {size:,} {unit}, and the limit is {limit:,}. {advice}")
