"""Publishes one record's outputs, and counts each once the broker has it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from pydantic import BaseModel

from factstream.stream.dead_letters import dead_letters
from factstream.stream.headers import headers_for
from factstream.stream.metrics import Metrics
from factstream.stream.transport import Record, Transport
from factstream.stream.trimming import fallback_forms
from factstream_producers import BrokerError, RecordTooLarge
from factstream_schemas import (
    Correction,
    DeadLetter,
    DeadLetterReason,
    Deletion,
    Output,
    Topics,
    Verdict,
    result_key,
    to_json,
)

_Output = TypeVar("_Output", bound=BaseModel)

logger = logging.getLogger(__name__)


class Outbox:
    """Each call returns once its output is acknowledged. RecordTooLarge means that no form fit."""

    def __init__(
        self,
        record: Record,
        transport: Transport,
        topics: Topics,
        metrics: Metrics,
        until_owner: Callable[[], Awaitable[None]],
    ) -> None:
        self._record = record
        self._transport = transport
        self._topics = topics
        self._metrics = metrics
        self._until_owner = until_owner
        self._is_dead_lettered = False

    async def verdict(self, forms: Iterable[Verdict]) -> None:
        await self._send(self._topics.verdicts_topic, forms, self._count)

    async def correction(self, forms: Iterable[Correction]) -> None:
        await self._send(self._topics.corrections_topic, forms, self._count)

    async def deletion(self, deletion: Deletion) -> None:
        for topic in self._topics.results - {self._topics.verdicts_topic}:
            await self._send(topic, fallback_forms(deletion), lambda _: None)
        await self._send(self._topics.verdicts_topic, fallback_forms(deletion), self._count)

    async def dead_letter(self, reason: DeadLetterReason, cause: str) -> None:
        """A record has one letter, however many of its messages fail."""
        if not self._is_dead_lettered:
            letters = dead_letters(self._record, reason, cause)
            try:
                await self._send(self._topics.dead_letters_topic, letters, self._count)
            except RecordTooLarge as error:
                raise BrokerError(f"cannot publish even an empty dead letter: {error}.") from None
            self._is_dead_lettered = True

    def stamped(self, output: _Output) -> _Output:
        """Return it with what ranks the record among its message's versions."""
        record = self._record
        version = {"source_timestamp": record.source_timestamp, "source_topic_id": record.topic_id}
        return output.model_copy(update=version)

    def skip(self, reason: str) -> None:
        self._count_outcome("skipped")
        self._metrics.skips.labels(reason).inc()

    async def _send(
        self, topic: str, forms: Iterable[Output], count: Callable[[Output], None]
    ) -> None:
        limit = self._transport.max_record_bytes
        for form in forms:
            output = self.stamped(form)
            value = to_json(output)
            # Passed over at once, so that only one job at a time holds such a form.
            if len(value) > limit:
                too_large = RecordTooLarge(len(value), limit)
                continue
            await self._until_owner()
            # Cancelling does not call a queued record back, so it must not stop the count either.
            sending = asyncio.create_task(self._publish(topic, output, value, count))
            sending.add_done_callback(lambda done: done.cancelled() or done.exception())
            try:
                return await asyncio.shield(sending)
            except RecordTooLarge as error:
                too_large = error
        raise too_large

    async def _publish(
        self, topic: str, output: Output, value: bytes, count: Callable[[Output], None]
    ) -> None:
        key = self._record.position if isinstance(output, DeadLetter) else result_key(output)
        headers = headers_for(output, self._record)
        with self._metrics.checker.stage_seconds.labels("publish").time():
            await self._transport.publish(topic, key, value, headers)
        count(output)

    def _count(self, output: Output) -> None:
        metrics, position = self._metrics, self._record.position
        match output:
            case Verdict():
                self._count_outcome(output.label)
                self._observe_latency("verdict")
                metrics.scores.report(output)
                for sentence in output.sentences:
                    metrics.sentences.labels(sentence.label).inc()
                    if sentence.reason:
                        metrics.reasons.labels(sentence.label, sentence.reason).inc()
                    if sentence.route:
                        metrics.routes.labels(sentence.route).inc()
            case Correction():
                metrics.corrections.labels(output.status).inc()
                if output.status == "withheld" and output.reason:
                    metrics.withheld.labels(output.reason).inc()
                self._observe_latency("correction")
                logger.debug("The correction of %s: %s.", position, output.status)
            case Deletion():
                self._count_outcome("deleted")
            case DeadLetter():
                self._count_outcome("dead_letter")
                metrics.dead_letters.labels(output.reason).inc()
                # The cause stays out of the log, since it may quote the message.
                logger.warning("Sent %s to the dead-letter topic: %s.", position, output.reason)
        if _was_too_large(output):
            metrics.trimmed.labels(output.type).inc()
            logger.warning("Trimmed the %s of %s to fit in a record.", output.type, position)

    def _count_outcome(self, outcome: str) -> None:
        self._metrics.messages.labels(self._record.partition.topic, outcome).inc()
        logger.debug("The outcome of %s: %s.", self._record.position, outcome)

    def _observe_latency(self, result: str) -> None:
        if self._record.timestamp > 0:  # Kafka has -1 for "none".
            seconds = max(0.0, time.time() - self._record.timestamp)
            self._metrics.end_to_end_seconds.labels(result).observe(seconds)


def _was_too_large(output: Output) -> bool:
    """A dead letter with no value is truncated for privacy, whatever its size."""
    if isinstance(output, DeadLetter):
        return output.truncated and output.value_base64 is not None
    return output.trimmed
