"""Asks Kafka for a group's stable offsets.

A broker that has just become the coordinator may answer a plain request with older offsets than
were committed. Version 7 can make it wait for the newest, and aiokafka stops at version 3.
"""

from collections.abc import Collection

from aiokafka import TopicPartition
from aiokafka.client import AIOKafkaClient
from aiokafka.errors import for_code
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.commit import OffsetFetchRequest_v3
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
)

_TEXT = CompactString("utf-8")


async def fetch_offsets(
    client: AIOKafkaClient, coordinator: int, group: str, partitions: Collection[TopicPartition]
) -> dict[TopicPartition, tuple[int, str]]:
    """Return the offset and the note of those that have a commit. Raises KafkaError."""
    reply = await client.send(coordinator, _OffsetFetchRequest(group, partitions))
    if reply.error_code:
        raise for_code(reply.error_code)(group)
    offsets = {}
    for topic, rows, *_ in reply.topics:
        for number, offset, *rest in rows:
            note, code, *_ = rest[1:] if isinstance(reply, _Response) else rest
            if code:
                raise for_code(code)(topic)
            if offset >= 0:
                offsets[TopicPartition(topic, number)] = offset, note or ""
    return offsets


class _Response(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 9, 7
    _PARTITIONS = CompactArray(
        ("partition", Int32),
        ("offset", Int64),
        ("leader_epoch", Int32),
        ("metadata", _TEXT),
        ("error_code", Int16),
        tagged_fields=(),
    )
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("topics", CompactArray(("name", _TEXT), ("partitions", _PARTITIONS), tagged_fields=())),
        ("error_code", Int16),
        tagged_fields=(),
    )


class _Request(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION = 9, 7
    RESPONSE_TYPE = _Response
    _TOPICS = CompactArray(("name", _TEXT), ("partitions", CompactArray(Int32)), tagged_fields=())
    SCHEMA = Schema(
        ("group", _TEXT), ("topics", _TOPICS), ("require_stable", Boolean), tagged_fields=()
    )


class _OffsetFetchRequest(Request[OffsetFetchRequest_v3 | _Request]):  # type: ignore[misc]
    API_KEY = 9

    def __init__(self, group: str, partitions: Collection[TopicPartition]) -> None:
        self._group = group
        self._topics: dict[str, list[int]] = {}
        for topic, number in partitions:
            self._topics.setdefault(topic, []).append(number)

    def build(self, version: type[RequestStruct]) -> RequestStruct:
        stable = [True] if version is _Request else []
        return version(self._group, list(self._topics.items()), *stable)
