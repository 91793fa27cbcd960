"""Gives a new consumer group its first offsets."""

import logging
from collections.abc import Collection

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import CommitFailedError

from factstream_producers import KafkaSettings
from factstream_producers.connection import broker_call, close_client
from factstream_schemas.dates import exact_time

logger = logging.getLogger(__name__)


async def place_new_group(
    settings: KafkaSettings, group: str, topics: Collection[str], start_from: str
) -> None:
    """Commit the start for all partitions at once, before joining.

    After that, a partition with no offset is one that was added later. It is read from its
    beginning, like every partition of a group that starts at the earliest.
    """
    if start_from == "earliest":
        return
    options = settings.client_options() | {"isolation_level": "read_committed"}
    reader = AIOKafkaConsumer(*topics, **options)
    writer = AIOKafkaConsumer(**options, group_id=group, enable_auto_commit=False)
    try:
        async with broker_call(settings, "set the group's start"):
            await reader.start()
            partitions = list(reader.assignment())
            reader.pause(*partitions)
            offsets = await _offsets_at(reader, partitions, start_from)
            await writer.start()
            writer.assign(partitions)
            writer.pause(*partitions)
            placed = await _commit_if_new(writer, offsets)
    finally:
        await close_client(reader.stop())
        await close_client(writer.stop())
    if placed:
        logger.info("The group '%s' is new, and starts from %s.", group, start_from)
    else:
        logger.info("The group '%s' has offsets already, so --start-from does not apply.", group)


async def _offsets_at(
    reader: AIOKafkaConsumer, partitions: list[TopicPartition], start_from: str
) -> dict[TopicPartition, int]:
    # The ends come first, so that a record written between the two calls is not passed over.
    offsets: dict[TopicPartition, int] = await reader.end_offsets(partitions)
    if start_from != "latest":
        milliseconds = max(0, int(exact_time(start_from).timestamp() * 1000))
        found = await reader.offsets_for_times(dict.fromkeys(partitions, milliseconds))
        offsets |= {partition: first.offset for partition, first in found.items() if first}
    return offsets


async def _commit_if_new(writer: AIOKafkaConsumer, offsets: dict[TopicPartition, int]) -> bool:
    for partition in offsets:
        if await writer.committed(partition) is not None:
            return False
    try:
        await writer.commit(offsets)
    except CommitFailedError:
        return False  # Kafka takes an outsider's commit only while the group has no member.
    return True
