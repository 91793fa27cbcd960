"""Talks to an OpenAI-compatible server, and tells its failures from a request's own."""

import logging
from typing import Any

import httpx

from factstream.engines.llm.chat import (
    Chat,
    Completion,
    GenerationFailed,
    Overflow,
    Rejected,
    read_completion,
)
from factstream.engines.llm.settings import EngineSettings
from factstream.engines.usage import record_model_inputs
from factstream.runtime.blame import RequestAtFault, send_or_blame
from factstream.runtime.errors import DependencyDown
from factstream.runtime.http import ReplyTooLarge, Service
from factstream.runtime.metrics import CheckerMetrics

logger = logging.getLogger(__name__)

# Ollama's smallest. It states none, and cuts a longer prompt without telling.
_ASSUMED_WINDOW = 4096


class LLMServer:
    def __init__(self, settings: EngineSettings, metrics: CheckerMetrics) -> None:
        address = httpx.URL(str(settings.llm_url))
        path = address.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        key = settings.llm_api_key
        self.service = Service(
            "llm",
            "the LLM server",
            str(address.copy_with(path=path, query=None)),
            metrics,
            headers={"Authorization": f"Bearer {key.get_secret_value()}"} if key else {},
            concurrency=settings.llm_concurrency,
            timeout=settings.llm_timeout,
            attempts=settings.llm_attempts,
        )
        self.metrics = metrics
        self.model = str(settings.llm_model)
        self.query = address.params
        # The handshake sets these four to what the server takes.
        self.window = settings.llm_context_tokens or _ASSUMED_WINDOW
        self.length_field = "max_tokens"
        self.options: dict[str, Any] = {}
        self.thinking_tokens = 0

    def fits(self, chat: Chat) -> bool:
        return chat.tokens + self.thinking_tokens <= self.window

    async def complete(self, step: str, chat: Chat, *, divisible: bool) -> Completion | None:
        """Return None if the server fails this chat alone. Raises Overflow or DependencyDown."""
        try:
            completion = await send_or_blame(
                lambda: self.send(step, chat),
                lambda: self.send("probe", chat.with_example()),
                lambda error: _may_be_the_chats_fault(error, divisible),
                # The parts of a divisible one are tried next, and judged on their own.
                tries=1 if divisible else 2,
            )
        except RequestAtFault as failure:
            name = self.service.description
            logger.warning("For one %s request alone, %s %s.", step, name, failure)
            return None
        except Rejected as rejection:
            # The key was revoked or the model replaced, say.
            raise DependencyDown("llm", f"{self.service.description} {rejection}.") from None
        if completion.was_clamped(chat.max_tokens + self.thinking_tokens):
            raise Overflow
        return completion

    async def send(self, step: str, chat: Chat) -> Completion:
        """Raises Overflow, Rejected or DependencyDown."""
        body = {
            "model": self.model,
            "messages": [
                {"role": "system", "content": chat.instructions},
                {"role": "user", "content": chat.data},
            ],
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": step, "strict": True, "schema": chat.schema},
            },
            self.length_field: chat.max_tokens + self.thinking_tokens,
            **self.options,
        }
        completion = await self.service.call(
            step, "POST", "chat/completions", read_completion, json=body, params=self.query
        )
        record_model_inputs("llm", 1)
        for kind, tokens in completion.usage.by_kind().items() if completion.usage else ():
            self.metrics.llm_tokens.labels(step, kind).inc(tokens)
        return completion


def _may_be_the_chats_fault(error: Exception, divisible: bool) -> bool:
    if isinstance(error, Rejected):
        # Some hosted APIs answer 403 to text that they have flagged.
        return error.blames_request or error.status == 403
    if not isinstance(error, DependencyDown):
        return False
    # A smaller call may be answered in time. Overload is never one input's fault.
    return divisible or isinstance(error.__cause__, GenerationFailed | ReplyTooLarge)
