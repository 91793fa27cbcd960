import asyncio
import signal
import sys
from contextlib import asynccontextmanager
from functools import partial

import httpx
import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, NewPartitions, RecordsToDelete
from aiokafka.structs import TopicPartition

from factstream.monitor import kafka as reader
from factstream.monitor.feed import Feed
from factstream.monitor.settings import MonitorStoreSettings
from factstream.monitor.store import ResultStore
from factstream.stream.transport import Partition
from factstream_producers import KafkaSettings
from factstream_schemas import to_json
from monitor_rig import (
    correction,
    deletion,
    in_background,
    names,
    records,
    stored,
    until,
    verdict,
)

CLAIM = "The Eiffel Tower was completed in 1925."


@pytest.fixture(autouse=True)
def _quickly(monkeypatch):
    for name in ("_RETRY_SECONDS", "_PROBE_SECONDS"):
        monkeypatch.setattr(reader, name, 0.2)
    monkeypatch.setattr("factstream_producers.subscriber._METADATA_SECONDS", 0.2)


@pytest.fixture
async def send(kafka, kafka_topics):
    async def send(*results, topic=kafka_topics.verdicts_topic, partition=0):
        async with AIOKafkaProducer(**kafka.client_options()) as producer:
            for result in results:
                value = result if isinstance(result, bytes) else to_json(result)
                await producer.send_and_wait(topic, value, partition=partition)

    return send


@pytest.fixture
async def admin(kafka):
    client = AIOKafkaAdminClient(**kafka.client_options())
    await client.start()
    yield client
    await client.close()


@asynccontextmanager
async def following(store, kafka, topics):
    feed = Feed(store)
    async with in_background(feed.run(partial(reader.read_kafka, kafka, topics))) as task:
        await until(lambda: feed.lag == 0 or task.done())
        yield feed


async def test_it_fills_from_kafka_resumes_and_joins_no_group(store, kafka, topics, send, admin):
    groups = set(await admin.list_consumer_groups())
    first = verdict("a", CLAIM)
    await send(correction(first, "1925", "1889"), deletion("b", 2), topic=topics.corrections_topic)
    await send(first, first, b"junk", verdict("b", CLAIM, offset=1), partition=5)
    async with following(store, kafka, topics):
        assert [(m.verdict, m.correction.status) for m in stored(store)] == [(first, "corrected")]
        await send(verdict("c", CLAIM))
        await until(lambda: names(store) == ["c", "a"])
    assert store.positions()[Partition(topics.verdicts_topic, 5)] == 4

    store.add(records([verdict("only-here", CLAIM)]), {})
    await send(deletion("a", 3))
    async with following(store, kafka, topics):
        assert names(store) == ["only-here", "c"]
        await admin.create_partitions({topics.verdicts_topic: NewPartitions(13)})
        await until(lambda: len(store.positions()) == 25)
        await send(verdict("d", CLAIM), partition=12)
        await until(lambda: "d" in names(store))
    assert set(await admin.list_consumer_groups()) <= groups


@pytest.mark.parametrize("because", ["dropped results", "created anew", "another cluster"])
async def test_a_store_that_may_have_missed_a_deletion_is_rebuilt(
    store, kafka, topics, send, admin, because
):
    async with following(store, kafka, topics):
        pass
    if because == "another cluster":
        store.set_origin("another", "")
    position = 99 if because == "created anew" else 0
    store.add(records([verdict("a", CLAIM)]), {Partition(topics.verdicts_topic, 0): position})
    await send(deletion("a", 1), verdict("b", CLAIM))
    await admin.delete_records({TopicPartition(topics.verdicts_topic, 0): RecordsToDelete(1)})
    async with following(store, kafka, topics) as feed:
        assert names(store) == ["b"]
        assert because in feed.status()["rebuilt"]["cause"]


async def test_a_result_topic_created_again_is_noticed_though_it_is_longer(
    store, kafka, topics, send, admin
):
    await send(verdict("old", CLAIM))
    async with following(store, kafka, topics):
        assert names(store) == ["old"]
    await admin.delete_topics([topics.verdicts_topic])
    while topics.verdicts_topic in await admin.list_topics():  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    await reader.ensure_topics(kafka, topics.results, create=topics.results)
    await send(verdict("a", CLAIM), verdict("b", CLAIM))
    async with following(store, kafka, topics):
        assert names(store) == ["b", "a"]


async def test_an_outage_is_reported_and_waited_out(store, own_broker, topics):
    kafka = KafkaSettings(bootstrap_servers=own_broker.address)
    await reader.ensure_topics(kafka, topics.results, create=topics.results)
    async with following(store, kafka.model_copy(update={"broker_timeout": 3}), topics) as feed:
        own_broker.process.send_signal(signal.SIGSTOP)
        try:
            await until(lambda: feed.status()["problem"])
        finally:
            own_broker.process.send_signal(signal.SIGCONT)
        assert own_broker.address in feed.status()["problem"]["cause"]
        async with AIOKafkaProducer(**kafka.client_options()) as producer:
            await producer.send_and_wait(topics.verdicts_topic, to_json(verdict("a", CLAIM)))
        await until(lambda: names(store) == ["a"] and not feed.status()["problem"])


async def test_the_command_rebuilds_serves_and_stops(tmp_path, kafka, topics, send):

    await send(verdict("a", CLAIM))
    with ResultStore.open(tmp_path / "store", MonitorStoreSettings()) as store:
        async with following(store, kafka, topics):
            pass
        store.add(records([verdict("only-here", "Stale.")]), {})
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-X", "importtime", "-m", "factstream", "monitor", "--rebuild"),
        *("--no-monitor-check", "--no-monitor-group"),
        *("--monitor-port=0", f"--monitor-store={store.path}"),
        f"--bootstrap-servers={kafka.bootstrap_servers}",
        f"--verdicts-topic={topics.verdicts_topic}",
        f"--corrections-topic={topics.corrections_topic}",
        stderr=asyncio.subprocess.PIPE,
        limit=2**22,
    )
    try:
        log = await process.stderr.readuntil(b"The monitor is at ")
        url = (await process.stderr.readuntil(b"/\n")).decode().strip()
        rest = asyncio.create_task(process.stderr.read())
        await until(lambda: names(store) == ["a"])
        async with httpx.AsyncClient(base_url=url, timeout=120, trust_env=False) as client:
            status = (await client.get("/api/status")).json()
        assert (status["messages"], status["checker"]["state"]) == (1, "off")
    finally:
        process.terminate()
    assert await process.wait() == 0
    log += await rest
    assert b"Traceback" not in log and b" torch\n" not in log
