from contextlib import aclosing

import pytest
from aiokafka import AIOKafkaConsumer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from broker import free_port
from factstream_producers import BrokerError, KafkaSettings, Publisher, connection, read_outputs
from factstream_producers.topics import ensure_topics
from factstream_schemas import Deletion, Message, to_json
from harness import eventually


async def send(publisher, topic, key, value):
    await publisher.confirm([await publisher.enqueue_raw(topic, key, value)])


async def test_a_message_is_keyed_by_its_id_and_keeps_an_empty_context(kafka, kafka_topics):
    topic = kafka_topics.posts_topic
    async with Publisher(kafka) as publisher:
        message_id = await publisher.publish(Message(text="a", evidence=[]), topic)
    options = kafka.client_options()
    async with AIOKafkaConsumer(topic, **options, auto_offset_reset="earliest") as consumer:
        record = await consumer.getone()
        assert len(consumer.partitions_for_topic(topic)) == 12
    assert record.key.decode() == message_id
    assert Message.model_validate_json(record.value) == Message(
        id=message_id, text="a", evidence=[]
    )


async def test_idle_connections_are_closed_and_opened_again(kafka, kafka_topics, monkeypatch):
    assert kafka.client_options()["connections_max_idle_ms"] < 240_000  # Azure's limit.
    monkeypatch.setattr(connection, "_IDLE_MILLISECONDS", 200)
    async with Publisher(kafka) as publisher:
        await publisher.publish(Message(text="a"), kafka_topics.posts_topic)
        connections = list(publisher._producer.client._conns.values())
        await eventually(lambda: connections and not any(c.connected() for c in connections))
        await publisher.publish(Message(text="b"), kafka_topics.posts_topic)


async def test_a_topic_that_the_user_named_is_not_created(kafka, topics):
    for _ in range(2):
        with pytest.raises(BrokerError, match=f"'{topics.posts_topic}' does not exist"):
            await ensure_topics(kafka, [topics.posts_topic])


async def test_a_topics_own_lower_size_limit_is_explained(kafka, topics):
    admin = AIOKafkaAdminClient(**kafka.client_options())
    await admin.start()
    limit = {"max.message.bytes": "20000"}
    await admin.create_topics([NewTopic(topics.posts_topic, 1, 1, topic_configs=limit)])
    await admin.close()
    async with Publisher(kafka) as publisher:
        with pytest.raises(BrokerError, match="Lower --max-record-bytes"):
            await send(publisher, topics.posts_topic, "k", b"x" * 30_000)


async def test_a_missing_broker_is_named():
    nobody = KafkaSettings(bootstrap_servers=f"127.0.0.1:{free_port()}")
    with pytest.raises(BrokerError, match=f"{nobody.bootstrap_servers}: no connection"):
        await Publisher(nobody).__aenter__()


async def test_reading_starts_at_the_last_records_skips_strangers_and_follows(kafka, kafka_topics):
    topic = kafka_topics.verdicts_topic
    async with Publisher(kafka) as publisher:

        async def publish(id):
            await send(publisher, topic, "key", to_json(Deletion(id=id, message_id=id)))

        for id in "abc":
            await publish(id)
        async with aclosing(read_outputs(kafka, [topic], last=2, follow=True)) as outputs:
            assert [(await anext(outputs)).id for _ in range(2)] == ["b", "c"]
            await send(publisher, topic, "key", b"not ours")
            await publish("d")
            assert (await anext(outputs)).id == "d"
