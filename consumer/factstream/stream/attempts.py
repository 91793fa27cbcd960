"""Runs the checker with deadlines and retries, and tells a bad message from a broken checker."""

import logging
import traceback
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Protocol, TypeVar

from tenacity import (
    AsyncRetrying,
    retry_if_exception_type,
    retry_if_not_exception_type,
    stop_after_attempt,
    wait_random_exponential,
)

from factstream import records
from factstream.runtime.deadlines import deadline
from factstream.runtime.errors import DependencyDown, FactstreamError
from factstream.runtime.limits import PastLimit
from factstream.runtime.overlap import Overlap, is_long, sentences_of_work
from factstream.stream.metrics import Metrics
from factstream.stream.outages import Outages
from factstream.stream.retries import retried
from factstream.stream.reviews import Reviews
from factstream.stream.settings import WorkerSettings
from factstream.stream.transport import Record
from factstream_schemas import (
    Correction,
    DeadLetterReason,
    Label,
    Message,
    Source,
    Verdict,
    to_json,
)

Result = TypeVar("Result", Verdict, Correction)

logger = logging.getLogger(__name__)

_FROM_MODELS = {Label.REFUTED, Label.SUPPORTED, Label.NOT_ENOUGH_INFO}


class Checker(Protocol):
    """Either call may raise DependencyDown, and is then repeated until it passes."""

    async def verify(self, message: Message, source: Source) -> Verdict: ...

    async def correct(self, message: Message, verdict: Verdict) -> Correction: ...


class CheckFailed(Exception):
    """The message gets no verdict from the checker."""

    def __init__(self, reason: DeadLetterReason, cause: str) -> None:
        super().__init__(cause)
        self.reason = reason


class Attempts:
    def __init__(
        self, checker: Checker, settings: WorkerSettings, metrics: Metrics, reviews: Reviews
    ) -> None:
        self.reviews = reviews
        self.outages = Outages(metrics)
        self._checker = checker
        self._settings = settings
        self._metrics = metrics
        self._overlap = Overlap(settings.max_in_flight)
        self._successes = 0
        self._failure_run: set[int] = set()
        self._retries = {
            "verdict": _retries(settings.attempts, PastLimit),
            # An overrun correction has held up the commit for long enough.
            "correction": _retries(settings.attempts, PastLimit, TimeoutError),
        }

    async def verify(self, record: Record, message: Message) -> Verdict:
        """Raises CheckFailed, or FactstreamError if the checker seems broken for every message."""
        async with self._overlap.turn(is_long=is_long(message)):
            return await self._verify(record, message)

    async def _verify(self, record: Record, message: Message) -> Verdict:
        settings, successes = self._settings, self._successes
        seconds = settings.verdict_timeout + settings.sentence_timeout * sentences_of_work(message)

        async def call() -> Verdict:
            return await self.reviews.apply(await self._checker.verify(message, record.source))

        try:
            verdict = await self._retrying("verdict", record, call, seconds)
        except PastLimit as error:
            raise CheckFailed(DeadLetterReason.REFUSED, str(error)) from None
        except Exception as error:
            # Retries end later than successes, so failures bunch up even while the checker works.
            if self._successes == successes:
                self._extend_run(message, error)
            if isinstance(error, TimeoutError):
                cause = f"the verdict overran its deadline of {seconds:g} s"
                raise CheckFailed(DeadLetterReason.TIMED_OUT, cause) from None
            cause = f"{type(error).__name__}: {error}"
            raise CheckFailed(DeadLetterReason.CHECKER_FAILED, cause) from None
        # Chatter, or a post in another language, never reaches the models that may be broken.
        if _FROM_MODELS.intersection(verdict.without_review().counts):
            self._successes += 1
            self._failure_run.clear()
        return verdict

    async def correct(
        self, record: Record, message: Message, verdict: Verdict, sentences: int
    ) -> Correction:
        seconds = self._settings.correction_timeout * sentences
        call = partial(self._checker.correct, message, verdict)
        try:
            return await self._retrying("correction", record, call, seconds)
        except TimeoutError:
            return records.withheld(message, verdict, "timed_out")
        except Exception:
            return records.withheld(message, verdict, "corrector_failed")

    async def _retrying(
        self, step: str, record: Record, call: Callable[[], Awaitable[Result]], seconds: float
    ) -> Result:
        async def attempt() -> Result:
            try:
                async with deadline(seconds):
                    result = await call()
                to_json(result)  # One that cannot be written, such as a lone surrogate, failed.
            except (DependencyDown, PastLimit):
                raise
            except Exception as error:
                self._note_failure(step, record, error)
                raise
            return result

        waiting_call = partial(self.outages.retry_while_down, attempt, record.position)
        return await retried(waiting_call, self._retries[step])

    def _note_failure(self, step: str, record: Record, error: Exception) -> None:
        if isinstance(error, TimeoutError):
            self._metrics.failed_attempts.labels(step, "timed_out").inc()
            logger.warning("The %s of %s overran its deadline.", step, record.position)
            return
        self._metrics.failed_attempts.labels(step, "error").inc()
        # Only the type and the frames: the error's own words may quote the message.
        frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
        name = type(error).__name__
        logger.error("The %s of %s failed with %s:\n%s", step, record.position, name, frames)

    def _extend_run(self, message: Message, error: Exception) -> None:
        self._failure_run.add(hash(message.text))
        if len(self._failure_run) >= self._settings.max_failure_run:
            raise FactstreamError(
                f"the checker failed on {len(self._failure_run)} different messages in a row, "
                f"last with {type(error).__name__}. Stopped, to leave the rest on their topics. "
                "'factstream dead-letters' shows the causes."
            ) from None


def _retries(attempts: int, *final: type[Exception]) -> AsyncRetrying:
    return AsyncRetrying(
        retry=retry_if_exception_type() & retry_if_not_exception_type(final),
        stop=stop_after_attempt(attempts),
        wait=wait_random_exponential(multiplier=0.2, max=5),
        reraise=True,
    )
