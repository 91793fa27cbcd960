"""Finds the message that a verdict is about. A verdict lacks its prompt, history and evidence."""

import asyncio
from typing import NamedTuple

from factstream.checker import results
from factstream.checker.changes import citations_of
from factstream.moderation.inputs import messages_in, record_at
from factstream.stream.reader import RecordReader
from factstream.stream.transport import Record
from factstream_producers import KafkaSettings
from factstream_schemas import Message, Source, Topics, Verdict


class Original(NamedTuple):
    message: Message
    timestamp: int
    """Its record's, in milliseconds. If that is unknown, the time of its check."""


class Originals:
    def __init__(self, kafka: KafkaSettings, topics: Topics, records: RecordReader) -> None:
        self._kafka = kafka
        self._inputs = topics.inputs
        self._records = records
        self._connections = asyncio.Semaphore(4)

    async def find(self, verdict: Verdict) -> Original | None:
        """Return None if it had more than the verdict shows, and Kafka no longer has it."""
        message, timestamp = _within(verdict), verdict.source_timestamp
        record = None if message and timestamp else await self._record_at(verdict.source)
        if record and (sent := await self._message_in(record, verdict)):
            message, timestamp = sent, timestamp or record.source_timestamp
        checked_at = int(verdict.checked_at.timestamp() * 1000)
        return Original(message, timestamp or checked_at) if message else None

    async def _record_at(self, source: Source | None) -> Record | None:
        if source is None or source.topic not in self._inputs:
            return None
        async with self._connections:
            return await record_at(self._kafka, source)

    async def _message_in(self, record: Record, verdict: Verdict) -> Message | None:
        for message in await messages_in(record, self._records):
            # Read with other settings than the worker's, it may have lost its evidence.
            is_whole = message.evidence is not None or not had_context(verdict)
            if is_whole and (message.id, message.text) == (verdict.message_id, verdict.text):
                return message
        return None


def had_context(verdict: Verdict) -> bool:
    """A verdict of factstream 0.1.0 shows that only in what it cites."""
    is_cited = any(citation.origin == "context" for citation in citations_of(verdict))
    return is_cited or bool(verdict.provenance.get("context"))


def _within(verdict: Verdict) -> Message | None:
    """The verdict's id hashes the message, so it proves when there was no more to it than this."""
    message = Message(
        id=verdict.message_id,
        text=verdict.text,
        created_at=verdict.created_at,
        metadata=verdict.metadata,
    )
    found = results.Assessment(verdict.sentences, verdict.score, verdict.fact_checks)
    again = results.verdict(message, verdict.source, found, verdict.provenance)
    return message if again.id == verdict.id else None
