"""Judges a run from the topics alone. It reads the inputs without the worker's decoder."""

import asyncio
import json
import re
import struct
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from factstream.stream.kafka.topic_ids import fetch_topic_ids
from factstream_producers import KafkaSettings
from factstream_producers.connection import close_client
from factstream_producers.subscriber import TopicReader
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

Position = tuple[str | None, int, int]
"""A topic's id, a partition and an offset."""
Inputs = dict[Position, ConsumerRecord]
_TOPIC_NOTE = re.compile(rb"topic=([\w-]{22})")
_LOSSES_SHOWN = 20


@dataclass(frozen=True)
class Audit:
    inputs: int
    keys: int
    moved_keys: int
    """Those whose versions are not all in one partition of one topic."""
    repeats: int
    violations: dict[str, int]

    @property
    def passed(self) -> bool:
        return not any(self.violations.values())


async def read_inputs(kafka: KafkaSettings, topics: set[str]) -> Inputs:
    async with TopicReader(kafka, topics) as reader:
        _, ids = await fetch_topic_ids(reader.client, topics)
        return {
            (ids[record.topic], record.partition, record.offset): record
            async for batch in reader.until(reader.ends)
            for record in batch
        }


async def audit(
    kafka: KafkaSettings, topics: Topics, earlier: Mapping[Position, ConsumerRecord] | None = None
) -> Audit:
    """`earlier` are the inputs of topics that were deleted."""
    inputs = {**(earlier or {}), **await read_inputs(kafka, topics.inputs)}
    async with TopicReader(kafka, topics.outputs) as reader:
        outputs = [
            (record.topic, parse_output(record.value))
            async for batch in reader.until(reader.ends)
            for record in batch
        ]
    copies = Counter((_position(output), topic, output.type) for topic, output in outputs)
    messages = {position: _message(record) for position, record in inputs.items()}
    calm = {position for position, record in inputs.items() if "calm" in dict(record.headers)}

    latest = LatestResults()
    for _, output in outputs:
        if not isinstance(output, DeadLetter):
            latest.apply(output)
    versions: dict[str, list[Position]] = {}
    for position in sorted(inputs, key=lambda position: _order_sent(inputs[position])):
        if message := messages[position]:
            versions.setdefault(f"{inputs[position].topic}/{message['id']}", []).append(position)
    refuted = {_position(o) for _, o in outputs if isinstance(o, Verdict) and _is_refuted(o)}

    def is_deleted_elsewhere(position: Position, message_id: str) -> bool:
        """Say whether the corrections topic has a later deletion from another partition.

        A worker that has seen one skips the text, and cannot know of a verdict still on its way.
        """
        positions = versions[f"{inputs[position].topic}/{message_id}"]
        later = positions[positions.index(position) + 1 :]
        elsewhere = (at for at in later if at[:2] != position[:2])
        return any((at, topics.corrections_topic, "deletion") in copies for at in elsewhere)

    def lost_outputs(position: Position) -> list[tuple[str, str]]:
        message = messages[position] or {}
        if message.get("deleted"):
            owed = [(topic, "deletion") for topic in topics.results]
        else:
            owed = [(topics.verdicts_topic, "verdict")] if message else []
            if message and (position, *owed[0]) not in copies:
                return [] if is_deleted_elsewhere(position, message["id"]) else owed
        if position in refuted and not is_deleted_elsewhere(position, message["id"]):
            owed.append((topics.corrections_topic, "correction"))
        if _is_poison(inputs[position]):
            owed.append((topics.dead_letters_topic, "dead_letter"))
        return [output for output in owed if (position, *output) not in copies]

    def is_stale(key: str) -> bool:
        newest = versions[key][-1]
        message, verdict = messages[newest] or {}, latest.verdict(key)
        if message.get("deleted") or verdict is None:
            return bool(message.get("deleted")) != (verdict is None)
        if (_position(verdict), verdict.text) != (newest, message["text"]):
            return True
        if verdict.label is Label.UNCHECKED:
            return not _is_poison(inputs[newest])
        correction = latest.correction(key)
        return _is_refuted(verdict) and (not correction or correction.reason == "superseded")

    def is_baseless(output: Output) -> bool:
        if (record := inputs.get(_position(output))) is None:
            return True
        message = messages[_position(output)] or {}
        if isinstance(output, Correction) and output.reason == "superseded":
            return output.text not in ("", message.get("text"))
        if isinstance(output, Verdict | Correction):
            return output.text != message.get("text")
        return (
            not message.get("deleted") if isinstance(output, Deletion) else not _is_poison(record)
        )

    lost = {position: missing for position in inputs if (missing := lost_outputs(position))}
    for position, missing in islice(lost.items(), _LOSSES_SHOWN):
        record, message = inputs[position], messages[position]
        print(f"{record.topic} {position}, with the key {record.key!r}, lacks {missing}.")
        for at in versions[f"{record.topic}/{message['id']}"] if message else [position]:
            print(f"  At {inputs[at].timestamp}, {at} was {inputs[at].value[:60]!r}.")
            for topic, output in outputs:
                if _position(output) == at:
                    made = "" if isinstance(output, DeadLetter) else f" of {output.checked_at}"
                    print(f"    {topic} has its {output.type}{made}.")

    return Audit(
        inputs=len(inputs),
        keys=len(versions),
        moved_keys=sum(len({at[:2] for at in positions}) > 1 for positions in versions.values()),
        repeats=copies.total() - len(copies),
        violations={
            "inputs with an output lost": len(lost),
            "keys that end on a stale result": sum(map(is_stale, versions)),
            "outputs that no input calls for": sum(is_baseless(output) for _, output in outputs),
            "repeats without a fault": sum(n - 1 for (p, *_), n in copies.items() if p in calm),
        },
    )


async def commits_that_moved_back(kafka: KafkaSettings) -> int:
    """Go through every commit in Kafka's own log of them."""
    last: dict[tuple[bytes, bytes], int] = {}
    count = 0
    async with TopicReader(kafka, ["__consumer_offsets"]) as reader:
        async for batch in reader.until(reader.ends):
            for record in batch:
                if note := _TOPIC_NOTE.search(record.value or b""):
                    _, offset = struct.unpack_from(">hq", record.value)
                    if offset < (before := last.get((record.key, note[1]), 0)):
                        print(f"At {record.timestamp}, {record.key!r}: {before} became {offset}.")
                        count += 1
                    last[record.key, note[1]] = offset
    return count


async def until_drained(kafka: KafkaSettings, topics: set[str], group: str) -> None:
    async with TopicReader(kafka, topics) as reader:
        ends = reader.ends
    while True:
        committed = await _committed_offsets(kafka, group)
        if all(committed.get(partition) == end for partition, end in ends.items()):
            return
        await asyncio.sleep(0.3)


async def _committed_offsets(kafka: KafkaSettings, group: str) -> dict[TopicPartition, int]:
    """Return none while Kafka cannot tell."""
    admin = AIOKafkaAdminClient(**kafka.client_options(), request_timeout_ms=5000)
    try:
        await admin.start()
        stored = await admin.list_consumer_group_offsets(group)
    except (KafkaError, TimeoutError):
        return {}
    finally:
        await close_client(admin.close())
    return {partition: checkpoint.offset for partition, checkpoint in stored.items()}


def _order_sent(record: ConsumerRecord) -> tuple[int, int]:
    """The workload numbers its records, so that the truth does not rest on the rule under test."""
    return int(dict(record.headers).get("number", 0)), record.offset


def _message(record: ConsumerRecord) -> dict[str, Any] | None:
    return json.loads(record.value) if record.value.startswith(b"{") else None


def _is_poison(record: ConsumerRecord) -> bool:
    return bool(record.value.startswith(b"\xff") or b'"text":"crash' in record.value)


def _is_refuted(verdict: Verdict) -> bool:
    return verdict.label is Label.REFUTED


def _position(output: Output) -> Position:
    assert output.source is not None
    return output.source_topic_id, output.source.partition, output.source.offset
