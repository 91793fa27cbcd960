"""Creates the topics that are ours to create."""

import asyncio
import logging
import random
from collections.abc import Collection

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    KafkaConnectionError,
    KafkaError,
    NodeNotReadyError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
    for_code,
)
from tenacity import retry, retry_if_exception_type, wait_fixed

from factstream_producers.connection import (
    KafkaSettings,
    broker_call,
    close_client,
    why_no_connection,
)
from factstream_producers.errors import BrokerError
from factstream_schemas import Topics

logger = logging.getLogger(__name__)

PARTITIONS = 12
_REPLICAS = 3
_BROKER_DEFAULT = -1
_DAY_MILLISECONDS = str(24 * 3600 * 1000)
# Compaction never touches the open segment, so without these an erased review would stay for ever.
_COMPACTED = {
    "cleanup.policy": "compact",
    "segment.ms": _DAY_MILLISECONDS,
    "max.compaction.lag.ms": _DAY_MILLISECONDS,
}
_BROKER_AWAY = (NodeNotReadyError, KafkaConnectionError)


async def ensure_topics(
    settings: KafkaSettings,
    names: Collection[str],
    *,
    create: Collection[str] = (),
    reviews_topic: str = Topics().reviews_topic,
) -> None:
    """Create those of `names` that are missing, if they have a default name or are in `create`.

    Any other must exist, so that a typing error is not a healthy, idle process.
    """
    defaults = Topics()
    creatable = {*create, *defaults.inputs, *defaults.outputs, defaults.reviews_topic}
    async with broker_call(settings, "prepare the topics"):
        await _ensure(settings, set(names), creatable, reviews_topic)


# A request goes to any broker, which may be down, or have only just started.
@retry(retry=retry_if_exception_type(_BROKER_AWAY), wait=wait_fixed(0.5))
async def _ensure(
    settings: KafkaSettings, names: set[str], creatable: set[str], reviews_topic: str
) -> None:
    admin = AIOKafkaAdminClient(**settings.client_options())
    try:
        await admin.start()
        missing = names - set(await admin.list_topics())
        if unknown := missing - creatable:
            raise BrokerError(
                f"the topic '{min(unknown)}' does not exist at {settings.bootstrap_servers}. "
                "Check its name, or create it."
            )
        replicas = await _replicas(admin) if missing else _BROKER_DEFAULT
        for name in sorted(missing):
            await _create(admin, name, replicas, is_reviews=name == reviews_topic)
        # Brokers hear of a new topic a moment after it is made.
        while missing and not missing <= set(await admin.list_topics()):
            for topic in await admin.describe_topics(sorted(missing)):
                if topic["error_code"] == TopicAuthorizationFailedError.errno:  # It is hidden.
                    raise TopicAuthorizationFailedError(topic["topic"])
            await asyncio.sleep(0.1)
    except _BROKER_AWAY:
        if cause := await why_no_connection(settings):
            failed = f"cannot prepare the topics at {settings.bootstrap_servers}"
            raise BrokerError(f"{failed}: {cause}") from None
        raise
    finally:
        await close_client(admin.close())


async def cleanup_policies(settings: KafkaSettings, names: list[str]) -> dict[str, str]:
    """Return each topic's `cleanup.policy`, where the cluster tells it."""
    admin = AIOKafkaAdminClient(**settings.client_options())
    try:
        async with broker_call(settings, "describe the topics"):
            await admin.start()
            return await configured(admin, ConfigResourceType.TOPIC, names, "cleanup.policy")
    finally:
        await close_client(admin.close())


async def configured(
    admin: AIOKafkaAdminClient, kind: ConfigResourceType, names: list[str], setting: str
) -> dict[str, str]:
    """A worker needs no right to read any configuration, so a refusal is no failure."""
    resources = [ConfigResource(kind, name) for name in names]
    try:
        replies = await admin.describe_configs(resources) if names else []
    except _BROKER_AWAY:
        raise
    except KafkaError:
        return {}
    return {
        name: value
        for reply in replies
        for *_, name, entries in reply.resources
        for key, value, *_ in entries
        if key == setting
    }


async def _replicas(admin: AIOKafkaAdminClient) -> int:
    """Kafka's own default is one replica, with which losing one broker of many loses records."""
    brokers = [str(broker["node_id"]) for broker in (await admin.describe_cluster())["brokers"]]
    if len(brokers) > 1:
        kind, asked = ConfigResourceType.BROKER, [random.choice(brokers)]  # It may be down.
        if "1" in (await configured(admin, kind, asked, "default.replication.factor")).values():
            return min(len(brokers), _REPLICAS)
    return _BROKER_DEFAULT


async def _create(
    admin: AIOKafkaAdminClient, name: str, replicas: int, *, is_reviews: bool
) -> None:
    # Compaction keeps the last record written, which is not always the current result.
    topic = NewTopic(name, PARTITIONS, 1, topic_configs={"cleanup.policy": "delete"})
    if is_reviews:  # One partition, whose order decides between two reviewers.
        topic = NewTopic(name, 1, 1, topic_configs=_COMPACTED)
    topic.replication_factor = replicas  # The constructor refuses the default; brokers do not.
    response = await admin.create_topics([topic])
    _, code, detail = response.topic_errors[0]
    if code == 0:
        logger.info("Created the topic %s.", name)
    elif code != TopicAlreadyExistsError.errno:
        raise for_code(code)(f"cannot create '{name}': {detail}")
