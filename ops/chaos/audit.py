"""Judges a run from the topics alone. It reads the inputs without the worker's decoder."""

import asyncio
import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from factstream_producers import KafkaSettings
from factstream_producers.subscriber import read_records
from factstream_schemas import (
    Correction,
    DeadLetter,
    Deletion,
    Label,
    LatestResults,
    Output,
    Topics,
    Verdict,
    parse_output,
)


@dataclass(frozen=True)
class Audit:
    inputs: int
    keys: int
    repeats: int
    violations: dict[str, int]

    @property
    def passed(self) -> bool:
        return not any(self.violations.values())


async def audit(kafka: KafkaSettings, topics: Topics) -> Audit:
    inputs = {
        f"{record.topic}:{record.partition}:{record.offset}": record
        async for record in read_records(kafka, topics.inputs, follow=False)
    }
    outputs = [
        (record.topic, parse_output(record.value))
        async for record in read_records(kafka, topics.outputs, follow=False)
    ]
    copies = Counter((_position(output), topic, output.type) for topic, output in outputs)
    messages = {position: _message(record) for position, record in inputs.items()}
    calm = {position for position, record in inputs.items() if "calm" in dict(record.headers)}

    latest = LatestResults()
    for _, output in outputs:
        if not isinstance(output, DeadLetter):
            latest.apply(output)
    newest = {
        f"{inputs[position].topic}/{message['id']}": position
        for position, message in sorted(messages.items(), key=lambda item: inputs[item[0]].offset)
        if message
    }
    refuted = {_position(o) for _, o in outputs if isinstance(o, Verdict) and _is_refuted(o)}

    def is_lost(position: str) -> bool:
        message = messages[position] or {}
        if message.get("deleted"):
            owed = [(topic, "deletion") for topic in topics.results]
        else:
            owed = [(topics.verdicts_topic, "verdict")] if message else []
        if position in refuted:
            owed.append((topics.corrections_topic, "correction"))
        if _is_poison(inputs[position]):
            owed.append((topics.dead_letters_topic, "dead_letter"))
        return not all((position, *output) in copies for output in owed)

    def is_stale(key: str) -> bool:
        message, verdict = messages[newest[key]] or {}, latest.verdict(key)
        if message.get("deleted") or verdict is None:
            return bool(message.get("deleted")) != (verdict is None)
        if (_position(verdict), verdict.text) != (newest[key], message["text"]):
            return True
        if verdict.label is Label.UNCHECKED:
            return not _is_poison(inputs[newest[key]])
        correction = latest.correction(key)
        return _is_refuted(verdict) and (not correction or correction.reason == "superseded")

    def is_baseless(output: Output) -> bool:
        if (record := inputs.get(_position(output))) is None:
            return True
        message = messages[_position(output)] or {}
        if isinstance(output, Verdict | Correction):
            return output.text != message.get("text")
        return (
            not message.get("deleted") if isinstance(output, Deletion) else not _is_poison(record)
        )

    return Audit(
        inputs=len(inputs),
        keys=len(newest),
        repeats=copies.total() - len(copies),
        violations={
            "inputs with an output lost": sum(map(is_lost, inputs)),
            "keys that end on a stale result": sum(map(is_stale, newest)),
            "outputs that no input calls for": sum(is_baseless(output) for _, output in outputs),
            "repeats without a fault": sum(n - 1 for (p, *_), n in copies.items() if p in calm),
        },
    )


async def committed_offsets(kafka: KafkaSettings, group: str) -> dict[TopicPartition, int]:
    """Return none while the broker cannot tell."""
    admin = AIOKafkaAdminClient(**kafka.client_options(), request_timeout_ms=5000)
    try:
        await admin.start()
        stored = await admin.list_consumer_group_offsets(group)
    except (KafkaError, TimeoutError):
        return {}
    finally:
        await admin.close()
    return {partition: checkpoint.offset for partition, checkpoint in stored.items()}


async def until_drained(kafka: KafkaSettings, topics: Topics, group: str) -> None:
    async with AIOKafkaConsumer(*topics.inputs, **kafka.client_options()) as consumer:
        ends = await consumer.end_offsets(list(consumer.assignment()))
    while await committed_offsets(kafka, group) != ends:  # noqa: ASYNC110
        await asyncio.sleep(0.3)


def _message(record: ConsumerRecord) -> dict[str, Any] | None:
    return json.loads(record.value) if record.value.startswith(b"{") else None


def _is_poison(record: ConsumerRecord) -> bool:
    return bool(record.value.startswith(b"\xff") or b'"text":"crash' in record.value)


def _is_refuted(verdict: Verdict) -> bool:
    return verdict.label is Label.REFUTED


def _position(output: Output) -> str:
    return output.source.position if output.source else ""
