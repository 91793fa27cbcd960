"""Checks texts for a caller that waits. Nothing of them is stored or published."""

import asyncio
import logging
import math
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from factstream import records
from factstream.correct.settings import calls_for_correction
from factstream.monitor.bodies import BatchResponse, CheckRequest, CheckResponse
from factstream.monitor.metrics import ServeMetrics
from factstream.monitor.problems import Problem, Refusal, sentence
from factstream.monitor.settings import HttpCheckSettings
from factstream.runtime.errors import DependencyDown, FactstreamError
from factstream.runtime.limits import PastLimit, require_within_limits
from factstream.runtime.overlap import Overlap, is_long
from factstream.runtime.tasks import concurrently
from factstream_schemas import Correction, Label, Message, Source, Topics, Verdict

if TYPE_CHECKING:
    from factstream.checker.checker import Checker
    from factstream.moderation import Moderation

logger = logging.getLogger(__name__)

_RETRY = {"Retry-After": "5"}


@dataclass(frozen=True)
class _Call:
    checker: "Checker"
    ends_at: float
    overlap: Overlap
    """First come, first served, so a batch's corrections start after the verdicts that wait."""


class Checking:
    """The server answers before the models have loaded, so the checker comes later, or never."""

    def __init__(
        self,
        settings: HttpCheckSettings,
        topics: Topics,
        metrics: ServeMetrics | None = None,
        reviews: "Moderation | None" = None,
    ) -> None:
        self.metrics = metrics or ServeMetrics()
        self.state: Literal["loading", "ready", "off", "failed", "stopping"] = "loading"
        self._settings = settings
        self._topics = topics
        self._reviews = reviews
        self._checker: Checker | None = None
        self._detail = "The models are still loading."
        self._running = 0
        self._timeouts: set[asyncio.Timeout] = set()
        self._stops_at = math.inf
        self.metrics.running.set_function(lambda: self._running)

    def use(self, checker: "Checker") -> None:
        self._checker, self.state = checker, "ready"
        if self._reviews:
            self._reviews.matcher = checker
        self._detail = f"Evidence: {checker.describe_sources()}."

    def do_without(self, state: Literal["off", "failed", "stopping"], why: str) -> None:
        self._checker, self.state, self._detail = None, state, why

    def stop(self, seconds: float) -> None:
        """Take no more calls, and answer the running ones within this time, with what they have."""
        self.do_without("stopping", "The server is stopping. Try again.")
        self._stops_at = asyncio.get_running_loop().time() + seconds
        for timeout in self._timeouts:
            if not timeout.expired():
                timeout.reschedule(min(timeout.when() or 0, self._stops_at))

    def status(self) -> dict[str, Any]:
        limit = self._settings.monitor_check_characters
        return {"state": self.state, "detail": self._detail, "max_characters": limit}

    async def check(self, request: CheckRequest) -> CheckResponse:
        """Raises Refusal."""
        self._require_within_limits(request)
        with self._admitted() as call:
            return await self._check(call, request)

    async def check_batch(self, items: Sequence[CheckRequest | Refusal]) -> BatchResponse:
        """Raises Refusal only if none was tried. An item that could not be read is a Refusal."""

        async def result(item: CheckRequest | Refusal) -> CheckResponse | Problem:
            try:
                if isinstance(item, Refusal):
                    raise item
                self._require_within_limits(item)
                return await self._check(call, item)
            except Refusal as refusal:
                self.metrics.refusals.labels(refusal.problem.error).inc()
                return refusal.problem

        with self._admitted() as call:
            return BatchResponse(results=await concurrently(map(result, items)))

    def _require_within_limits(self, message: Message) -> None:
        size, limit = len(message.text), self._settings.monitor_check_characters
        if size > limit:
            cause = f"The text has {size:,} characters, and the limit is {limit:,}."
            raise Refusal(413, "too_large", f"{cause} Send it in parts.")
        try:
            require_within_limits(message)
        except PastLimit as error:
            raise Refusal(413, "too_large", sentence(error)) from None

    @contextmanager
    def _admitted(self) -> Iterator[_Call]:
        if self._checker is None:
            raise self._unavailable()
        if self._running >= self._settings.monitor_check_concurrency:
            raise Refusal(429, "busy", "Too many checks are running. Try again shortly.", _RETRY)
        ends_at = asyncio.get_running_loop().time() + self._settings.monitor_check_timeout
        self._running += 1
        try:
            yield _Call(self._checker, ends_at, Overlap(self._settings.max_in_flight))
        finally:
            self._running -= 1

    def _unavailable(self) -> Refusal:
        retry = _RETRY if self.state in ("loading", "stopping") else None
        return Refusal(503, f"checker_{self.state}", self._detail, retry)

    async def _check(self, call: _Call, request: CheckRequest) -> CheckResponse:
        verdict, correction = await self._verify(call, request), None
        settings, machine = call.checker.settings, verdict.without_review()
        corrects = calls_for_correction(settings, machine)
        is_due = verdict.label is Label.REFUTED or (corrects and verdict.label is machine.label)
        if is_due and request.correct and settings.correct:
            if corrects:
                correction = await self._correct(call, request, machine)
            *_, correction = records.corrections_for(verdict, correction, is_final=True)
            correction.source = None
        verdict.source = None
        self.metrics.count(verdict, correction)
        return CheckResponse(verdict=verdict, correction=correction)

    async def _verify(self, call: _Call, message: Message) -> Verdict:
        # Web search is allowed by topic, so the text counts as one of the topic it would go to.
        is_answer = message.prompt or message.history
        topic = self._topics.llm_outputs_topic if is_answer else self._topics.posts_topic
        try:
            async with self._turn(call, is_long=is_long(message)):
                source = Source(topic=topic, partition=0, offset=0)
                verdict = await call.checker.verify(message, source)
                # As last read, so that a text can still be checked while Kafka is down.
                return await self._reviews.overlay(verdict) if self._reviews else verdict
        except TimeoutError:
            if self.state == "stopping":
                raise self._unavailable() from None
            cause = f"The call took over {self._settings.monitor_check_timeout:g} s."
            advice = "Send less text, or raise --monitor-check-timeout."
            raise Refusal(504, "timeout", f"{cause} {advice}") from None
        except DependencyDown as error:
            raise Refusal(503, "dependency_down", sentence(error), _RETRY) from None
        except Exception as error:
            logger.error("A check failed with %s.", type(error).__name__)  # It may quote the text.
            cause = sentence(error) if isinstance(error, FactstreamError) else "The check failed."
            raise Refusal(500, "checker_failed", cause) from None

    async def _correct(self, call: _Call, message: Message, verdict: Verdict) -> Correction:
        """The verdict stands, whatever becomes of its correction."""
        try:
            async with self._turn(call, is_long=True):
                return await call.checker.correct(message, verdict)
        except TimeoutError:
            return records.withheld(message, verdict, "timed_out")
        except Exception as error:
            logger.error("A correction failed with %s.", type(error).__name__)
            return records.withheld(message, verdict, "corrector_failed")

    @asynccontextmanager
    async def _turn(self, call: _Call, *, is_long: bool) -> AsyncIterator[None]:
        async with asyncio.timeout_at(min(call.ends_at, self._stops_at)) as timeout:
            self._timeouts.add(timeout)
            try:
                async with call.overlap.turn(is_long=is_long):
                    yield
            finally:
                self._timeouts.remove(timeout)
