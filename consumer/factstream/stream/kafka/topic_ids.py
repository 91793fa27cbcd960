"""Asks Kafka for the ids that tell a topic from an earlier one of the same name.

They are in version 10 of the metadata request, and aiokafka stops at version 5.
"""

from base64 import urlsafe_b64encode
from collections.abc import Collection
from io import BytesIO
from typing import Any, NamedTuple

from aiokafka.client import AIOKafkaClient
from aiokafka.errors import UnknownTopicOrPartitionError, for_code
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.metadata import MetadataRequest_v4
from aiokafka.protocol.types import Boolean, CompactArray, CompactString, Int16, Int32, Schema

_NO_ID = bytes(16)
_TEXT = CompactString("utf-8")


class TopicIds(NamedTuple):
    cluster: str
    topics: dict[str, str | None]
    """Those that exist. Kafka before 2.8, and some services like it, have no ids."""


async def fetch_topic_ids(client: AIOKafkaClient, topics: Collection[str]) -> TopicIds:
    """Raises KafkaError."""
    reply = await client.send(client.get_random_node(), _MetadataRequest(topics))
    ids: dict[str, str | None] = {}
    for code, name, raw, *_ in reply.topics:
        if code == 0:
            has_id = isinstance(reply, _Response) and raw != _NO_ID
            ids[name] = urlsafe_b64encode(raw).decode().rstrip("=") if has_id else None
        elif code != UnknownTopicOrPartitionError.errno:
            raise for_code(code)(name)
    return TopicIds(str(reply.cluster_id), ids)


class _Uuid:
    @staticmethod
    def encode(value: bytes) -> bytes:
        return value

    @staticmethod
    def decode(data: BytesIO) -> bytes:
        return data.read(len(_NO_ID))

    @staticmethod
    def repr(value: bytes) -> str:
        return value.hex()


def _array(**fields: Any) -> CompactArray:
    return CompactArray(*fields.items(), tagged_fields=())


class _Response(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", _array(node_id=Int32, host=_TEXT, port=Int32, rack=_TEXT)),
        ("cluster_id", _TEXT),
        ("controller_id", Int32),
        (
            "topics",
            _array(
                error_code=Int16,
                name=_TEXT,
                topic_id=_Uuid,
                is_internal=Boolean,
                partitions=_array(
                    error_code=Int16,
                    partition=Int32,
                    leader=Int32,
                    leader_epoch=Int32,
                    replicas=CompactArray(Int32),
                    isr=CompactArray(Int32),
                    offline_replicas=CompactArray(Int32),
                ),
                authorized_operations=Int32,
            ),
        ),
        ("authorized_operations", Int32),
        tagged_fields=(),
    )


class _Request(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    RESPONSE_TYPE = _Response
    SCHEMA = Schema(
        ("topics", _array(topic_id=_Uuid, name=_TEXT)),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_authorized_operations", Boolean),
        ("include_topic_authorized_operations", Boolean),
        tagged_fields=(),
    )


class _MetadataRequest(Request[MetadataRequest_v4 | _Request]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topics: Collection[str]) -> None:
        self._topics = list(topics)

    def build(self, version: type[RequestStruct]) -> RequestStruct:
        if version is _Request:
            return version([(_NO_ID, name) for name in self._topics], False, False, False)
        return version(self._topics, False)
