"""Publishes each kind of output to its topic, and counts it once the broker has it."""

import asyncio
import logging
import time
from collections.abc import Callable

from factstream.metrics import Metrics
from factstream.stream.dead_letters import dead_letters
from factstream.stream.transport import Record, Transport
from factstream_producers import BrokerError, RecordTooLarge
from factstream_schemas import (
    Correction,
    DeadLetterReason,
    Deletion,
    Output,
    Topics,
    Verdict,
    result_key,
    to_json,
)

logger = logging.getLogger(__name__)


class Outbox:
    """Each call returns once its output is acknowledged. Results may raise RecordTooLarge."""

    def __init__(self, transport: Transport, topics: Topics, metrics: Metrics) -> None:
        self._transport = transport
        self._topics = topics
        self._metrics = metrics

    async def verdict(self, record: Record, verdict: Verdict) -> None:
        def count() -> None:
            self._count_outcome(record, verdict.label)
            self._observe_latency(record, "verdict")
            for sentence in verdict.sentences:
                self._metrics.sentences.labels(sentence.label).inc()

        await self._send([self._topics.verdicts_topic], result_key(verdict), verdict, count)

    async def correction(self, record: Record, correction: Correction) -> None:
        def count() -> None:
            self._metrics.corrections.labels(correction.status).inc()
            self._observe_latency(record, "correction")

        topics = [self._topics.corrections_topic]
        await self._send(topics, result_key(correction), correction, count)

    async def deletion(self, record: Record, deletion: Deletion) -> None:
        def count() -> None:
            self._count_outcome(record, "deleted")

        await self._send(sorted(self._topics.results), result_key(deletion), deletion, count)

    def skip(self, record: Record) -> None:
        self._count_outcome(record, "skipped")

    async def dead_letter(self, record: Record, reason: DeadLetterReason, cause: str) -> None:
        def count() -> None:
            self._count_outcome(record, "dead_letter")
            self._metrics.dead_letters.labels(reason).inc()
            # The cause stays out of the log, since it may quote the message.
            logger.warning("Sent %s to the dead-letter topic: %s.", record.position, reason)

        for letter in dead_letters(record, reason, cause):
            try:
                await self._send([self._topics.dead_letters_topic], record.position, letter, count)
            except RecordTooLarge:
                continue
            return
        raise BrokerError(f"even an empty dead letter for {record.position} is too large.")

    async def _send(
        self, topics: list[str], key: str, output: Output, count: Callable[[], None]
    ) -> None:
        async def send_and_count() -> None:
            value = to_json(output)
            with self._metrics.checker.stage_seconds.labels("publish").time():
                for topic in topics:
                    await self._transport.publish(topic, key, value)
            count()

        # Cancelling does not call a queued record back, so it must not stop the count either.
        sending = asyncio.create_task(send_and_count())
        sending.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.shield(sending)

    def _count_outcome(self, record: Record, outcome: str) -> None:
        self._metrics.messages.labels(record.partition.topic, outcome).inc()

    def _observe_latency(self, record: Record, result: str) -> None:
        if record.timestamp > 0:  # Kafka has -1 for "none".
            seconds = max(0.0, time.time() - record.timestamp)
            self._metrics.end_to_end_seconds.labels(result).observe(seconds)
