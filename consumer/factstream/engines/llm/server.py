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
        # The handshake sets these three to what the server takes.
        self.window = settings.llm_context_tokens or _ASSUMED_WINDOW
        self.length_field = "max_tokens"
        self.options: dict[str, Any] = {}

    async def complete(self, step: str, chat: Chat, *, divisible: bool) -> Completion | None:
        """Return None if the server fails this chat alone. Raises Overflow or DependencyDown."""
        try:
            return await self._complete_or_blame(step, chat, divisible)
        except Rejected as rejection:
            # The key was revoked or the model replaced, say.
            raise DependencyDown("llm", f"{self.service.description} {rejection}.") from None

    async def _complete_or_blame(self, step: str, chat: Chat, divisible: bool) -> Completion | None:
        # A chat is at fault only if it fails both before and after the prompt's own example passes.
        # Otherwise one such message would pass for an outage, and stop its worker for good.
        for _ in range(1 if divisible else 2):
            try:
                completion = await self.send(step, chat)
            except Rejected as rejection:
                # Some hosted APIs answer 403 to text that they have flagged.
                if not rejection.blames_request and rejection.status != 403:
                    raise
                failure: BaseException | None = rejection
            except DependencyDown as outage:
                # A smaller call may be answered in time. Overload is never one input's fault.
                failure = outage.__cause__
                if not divisible and not isinstance(failure, GenerationFailed | ReplyTooLarge):
                    raise
            else:
                if completion.was_clamped(chat.max_tokens):
                    raise Overflow
                return completion
            await self.send("probe", chat.with_example())
        logger.warning("For one %s request alone, %s %s.", step, self.service.description, failure)
        return None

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
            self.length_field: chat.max_tokens,
            **self.options,
        }
        completion = await self.service.call(
            step, "POST", "chat/completions", read_completion, json=body, params=self.query
        )
        record_model_inputs("llm", 1)
        for kind, tokens in completion.usage.by_kind().items() if completion.usage else ():
            self.metrics.llm_tokens.labels(step, kind).inc(tokens)
        return completion
