"""Checks one text for a caller that waits. Nothing of it is stored or published."""

import asyncio
import logging
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from factstream.monitor.problems import Refusal
from factstream.monitor.settings import MonitorPageSettings
from factstream.runtime.errors import DependencyDown, FactstreamError
from factstream.runtime.limits import PastLimit, require_within_limits
from factstream_schemas import Correction, Label, Message, Passage, Source, Topics, Verdict

if TYPE_CHECKING:
    from factstream.checker.checker import Checker

logger = logging.getLogger(__name__)

_RETRY = {"Retry-After": "5"}


class CheckRequest(BaseModel):
    """A message, as on the input topics. Unknown fields are ignored."""

    model_config = ConfigDict(
        coerce_numbers_to_str=True,
        json_schema_extra={"examples": [{"text": "The Eiffel Tower was completed in 1925."}]},
    )

    text: str = Field(pattern=r"\S", description="What to check.")
    prompt: str | None = Field(None, description="The question that an LLM answered.")
    evidence: list[Passage] | None = Field(
        None, description="The text's own context. If present, it replaces the index."
    )
    id: str | None = Field(None, max_length=1000, description="Repeated as `message_id`.")
    created_at: str | None = Field(None, max_length=64, description="ISO 8601. Now, if not set.")
    metadata: dict[str, Any] = Field(default_factory=dict, description="Repeated in the results.")
    correct: bool = Field(True, description="False gives the verdict alone, which is quicker.")


class CheckResponse(BaseModel):
    verdict: Verdict
    correction: Correction | None = Field(description="Null unless a refuted text was corrected.")


class Checking:
    """The server answers before the models have loaded, so the checker comes later, or never."""

    def __init__(self, settings: MonitorPageSettings, topics: Topics) -> None:
        self._settings = settings
        self._topics = topics
        self._checker: Checker | None = None
        self._state: Literal["loading", "ready", "off", "failed"] = "loading"
        self._detail = "The models are still loading."
        self._running = 0

    def use(self, checker: "Checker") -> None:
        self._checker, self._state = checker, "ready"
        self._detail = f"Evidence: {checker.describe_sources()}."

    def do_without(self, state: Literal["off", "failed"], why: str) -> None:
        self._checker, self._state, self._detail = None, state, why

    def status(self) -> dict[str, Any]:
        limit = self._settings.monitor_check_characters
        return {"state": self._state, "detail": self._detail, "max_characters": limit}

    async def check(self, request: CheckRequest) -> CheckResponse:
        message = self._message(request)
        if self._checker is None:
            retry = _RETRY if self._state == "loading" else None
            raise Refusal(503, f"checker_{self._state}", self._detail, retry)
        if self._running >= self._settings.monitor_check_concurrency:
            raise Refusal(429, "busy", "Too many checks are running. Try again shortly.", _RETRY)
        seconds = self._settings.monitor_check_timeout
        self._running += 1
        try:
            async with asyncio.timeout(seconds):
                return await self._results(self._checker, message, request.correct)
        except TimeoutError:
            advice = "Send less text, or raise --monitor-check-timeout."
            raise Refusal(504, "timeout", f"The check took over {seconds:g} s. {advice}") from None
        except DependencyDown as error:
            raise Refusal(503, "dependency_down", _sentence(error), _RETRY) from None
        except Exception as error:
            logger.error("A check failed with %s.", type(error).__name__)  # It may quote the text.
            cause = _sentence(error) if isinstance(error, FactstreamError) else "The check failed."
            raise Refusal(500, "checker_failed", cause) from None
        finally:
            self._running -= 1

    def _message(self, request: CheckRequest) -> Message:
        size, limit = len(request.text), self._settings.monitor_check_characters
        if size > limit:
            cause = f"The text has {size:,} characters, and the limit is {limit:,}."
            raise Refusal(413, "too_large", f"{cause} Send it in parts.")
        message = Message(**request.model_dump(exclude={"correct"}))
        try:
            require_within_limits(message)
        except PastLimit as error:
            raise Refusal(413, "too_large", _sentence(error)) from None
        return message

    async def _results(self, checker: "Checker", message: Message, correct: bool) -> CheckResponse:
        # Web search is allowed by topic, so the text counts as one of the topic it would go to.
        topic = self._topics.llm_outputs_topic if message.prompt else self._topics.posts_topic
        verdict = await checker.verify(message, Source(topic=topic, partition=0, offset=0))
        correction = None
        if verdict.label is Label.REFUTED and correct and checker.settings.correct:
            correction = await checker.correct(message, verdict)
            correction.source = None
        verdict.source = None
        return CheckResponse(verdict=verdict, correction=correction)


def _sentence(error: Exception) -> str:
    return str(error)[:1].upper() + str(error)[1:]
