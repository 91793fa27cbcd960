"""Says which message a task is working on, so that its log lines can name it."""

from contextvars import ContextVar

subject: ContextVar[dict[str, str] | None] = ContextVar("subject", default=None)


def log_about(position: str, message_id: str | None = None) -> None:
    """It holds for the rest of this task, and for the tasks that it starts."""
    subject.set({"position": position} | ({"message_id": message_id} if message_id else {}))
