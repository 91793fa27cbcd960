"""The stated limits on one record. Below them, reading takes linear time."""

from factstream_producers.errors import LimitExceeded

MAX_RECORD_BYTES = 10_000_000
"""Bytes in a Kafka record."""
MAX_TEXT_CHARACTERS = 100_000
"""Characters in a message's text."""
MAX_HTML_CHARACTERS = 1_000_000
"""Characters in a post's HTML."""
MAX_PROMPT_CHARACTERS = 500_000
"""Characters in a prompt."""
MAX_HISTORY_TURNS = 100
"""Turns in a history."""
MAX_HISTORY_CHARACTERS = 100_000
"""Characters in a history."""
MAX_ID_BYTES = 1024
"""Bytes in an id."""
MAX_CONTEXT_DOCUMENTS = 1000
"""Passages in a message's own evidence."""
MAX_CONTEXT_CHARACTERS = 500_000
"""Characters in a message's own evidence."""
MAX_RECORD_PASSAGES = 100_000
"""Passages that retrievers found, over all answers in one record."""
MAX_SPANS = 100_000
"""Spans or log records in one OTLP record."""
MAX_CHOICES = 128
"""Choices in a completion."""
MAX_POSTS = 1000
"""Posts in a reply of X."""
MAX_DEPTH = 64
"""Levels of nesting in JSON or HTML."""


def require_within(what: str, size: int, limit: int, unit: str, fix: str = "") -> None:
    if size > limit:
        cause = f"{what} has {size:,} {unit}, and the limit is {limit:,}"
        raise LimitExceeded(f"{cause}. {fix}" if fix else cause)


def too_deep(what: str) -> LimitExceeded:
    return LimitExceeded(f"{what} is nested more than {MAX_DEPTH} levels deep")
