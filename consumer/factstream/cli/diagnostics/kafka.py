"""Can the brokers be reached, and are the topics fit for use?"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResourceType
from aiokafka.conn import create_conn
from aiokafka.errors import KafkaConnectionError, KafkaError
from aiokafka.protocol.metadata import MetadataRequest

from factstream.cli.diagnostics.diagnosis import Diagnosis
from factstream_producers import BrokerError, KafkaSettings
from factstream_producers.connection import broker_call, close_client, why_no_connection
from factstream_producers.topics import configured
from factstream_schemas import Topics

_SECONDS = 10
_NO_LEADER = -1
_ADVICE = "Check --bootstrap-servers, --security-protocol and the brokers' advertised.listeners."


async def check_kafka(settings: KafkaSettings, topics: Topics) -> AsyncIterator[Diagnosis]:
    seconds = min(_SECONDS, settings.broker_timeout)
    admin = None
    try:
        admin = AIOKafkaAdminClient(**settings.client_options())
        async with broker_call(settings, "connect", seconds):
            await admin.start()
        async with broker_call(settings, "list the topics", seconds):
            brokers = await _advertised(settings)
            await asyncio.gather(*(_require_reachable(settings, broker) for broker in brokers))
            # Asking for a topic by name can create it.
            found = {topic["topic"]: topic for topic in await admin.describe_topics()}
            names = [getattr(topics, setting) for setting in Topics.model_fields]
            existing = [name for name in names if name in found]
            policies = await configured(admin, ConfigResourceType.TOPIC, existing, "cleanup.policy")
    except BrokerError as error:
        has_advice = "--" in str(error) or "Check" in str(error)
        yield Diagnosis("FAIL", "broker", str(error) if has_advice else f"{error} {_ADVICE}")
        yield Diagnosis("skip", "topics", "They need the broker.")
        return
    finally:
        if admin:
            await close_client(admin.close())
    size = f"{len(brokers)} broker{'s' * (len(brokers) != 1)}"
    yield Diagnosis("ok", "broker", f"{settings.bootstrap_servers}, with {size}.")
    for name in names:
        diagnosis = _judge(name, found.get(name), policies.get(name, ""), topics)
        if diagnosis.status != "FAIL" and len(brokers) > 1:
            diagnosis = _unreplicated(name, found.get(name), len(brokers)) or diagnosis
        yield diagnosis


async def _advertised(settings: KafkaSettings) -> list[str]:
    """Return the brokers' addresses. The admin client asks only at these."""
    for server in settings.bootstrap_servers.split(","):
        host, _, port = server.rpartition(":")
        with suppress(OSError, KafkaError):
            options = settings.security_options()
            connection = await create_conn(host.strip("[]"), int(port), **options)
            try:
                reply = await connection.send(MetadataRequest([]))
            finally:
                connection.close()
            return [f"{host}:{port}" for _, host, port, *_ in reply.brokers]
    raise KafkaConnectionError


async def _require_reachable(settings: KafkaSettings, address: str) -> None:
    if await why_no_connection(settings.model_copy(update={"bootstrap_servers": address})):
        raise BrokerError(
            f"{settings.bootstrap_servers} answers, but sends clients to {address}, which does "
            "not. Check that broker, and its advertised.listeners."
        )


def _unreplicated(name: str, topic: dict[str, Any] | None, brokers: int) -> Diagnosis | None:
    if topic and any(len(partition["replicas"]) == 1 for partition in topic["partitions"]):
        risk = f"one replica on {brokers} brokers, so losing one broker can lose its records"
        fix = "Add replicas with kafka-reassign-partitions."
        return Diagnosis("FAIL", "topic", f"{name} has {risk}. {fix}")
    return None


def _judge(name: str, topic: dict[str, Any] | None, policy: str, topics: Topics) -> Diagnosis:
    if topic is None:
        if name in topics.inputs - Topics().inputs:
            return Diagnosis(
                "FAIL", "topic", f"{name} does not exist. Check its name, or create it."
            )
        return Diagnosis("note", "topic", f"{name} does not exist yet. A worker creates it.")
    partitions = topic["partitions"]
    if any(partition["leader"] == _NO_LEADER for partition in partitions):
        cause = "has a partition with no leader. Start the brokers that hold it."
        return Diagnosis("FAIL", "topic", f"{name} {cause}")
    if name == topics.reviews_topic and policy not in ("", "compact"):
        cause = "is not only compacted, so Kafka drops old reviews. Set cleanup.policy=compact."
        return Diagnosis("FAIL", "topic", f"{name} {cause}")
    compacted = "compact" in policy and name != topics.reviews_topic
    if compacted and name in topics.results:
        cause = "is compacted, which can remove a current result. Set cleanup.policy=delete."
        return Diagnosis("FAIL", "topic", f"{name} {cause}")
    if compacted:
        return Diagnosis("note", "topic", f"{name} is compacted, so do not replay dead letters.")
    size = f"{len(partitions)} partition{'s' * (len(partitions) != 1)}"
    return Diagnosis("ok", "topic", f"{name} has {size}.")
