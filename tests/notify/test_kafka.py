import asyncio
import signal
import sys
import time
from contextlib import aclosing, asynccontextmanager
from functools import partial

import httpx
from aiokafka import AIOKafkaProducer

from broker import free_port
from factstream.cli.settings import variable_name
from factstream.monitor.kafka import read_kafka
from factstream.notify.notifier import Notifier
from factstream.notify.settings import NotifySettings
from factstream.notify.store import NotifyStore
from factstream.notify.webhook import Webhook
from factstream_producers import Publisher
from factstream_schemas import Message, to_json
from harness import KafkaCluster, ScriptedChecker
from monitor_rig import HOUR, deletion, in_background, until, verdict
from notify_rig import SECRET

OPENED, DELETED = ("case.opened", "checked"), ("case.withdrawn", "deleted")
CASES = ["case.opened", "case.updated", "case.withdrawn"]


async def test_the_command_loses_nothing_to_a_kill_or_an_outage(
    kafka, kafka_topics, receiver, tmp_path, monkeypatch
):
    port, path, log = free_port(), tmp_path / "store", tmp_path / "log"
    settings = dict(kafka_topics, bootstrap_servers=kafka.bootstrap_servers, log_level="debug")
    settings |= {"webhook": receiver.url, "webhook_secret": SECRET, "notify_store": path}
    for name, value in (settings | {"webhook_events": ",".join(CASES)}).items():
        monkeypatch.setenv(variable_name(name), str(value))

    @asynccontextmanager
    async def command(stop):
        with log.open("ab") as file:
            arguments = ["-m", "factstream", "notify", f"--metrics-port={port}"]
            process = await asyncio.create_subprocess_exec(sys.executable, *arguments, stderr=file)
        try:
            yield
        finally:
            process.send_signal(stop)
            assert await process.wait() == (0 if stop == signal.SIGTERM else -stop)

    async def post(name, text="", **fields):
        await publisher.publish(Message(id=name, text=text, **fields), kafka_topics.posts_topic)

    async def hang(event):
        await asyncio.sleep(600)

    cluster = KafkaCluster(kafka_topics, kafka)
    async with Publisher(kafka) as publisher, cluster.worker(ScriptedChecker()):
        receiver.answer = hang
        async with command(signal.SIGKILL):
            await until(lambda: b"The store is" in log.read_bytes())
            await post("kept", "false Eiffel", metadata={"author": "ann"})
            await until(lambda: receiver.attempts)
            await post("erased", "false Zanzibar")
        await post("later", "false again")
        receiver.answer = lambda event: 503 if "Zanzibar" in str(event) else 200
        async with command(signal.SIGTERM), httpx.AsyncClient(trust_env=False) as client:
            await until(lambda: "Zanzibar" in str(receiver.attempts))
            await post("erased", deleted=True)
            await until(lambda: receiver.story("erased") and receiver.story("later"))
            await until(lambda: "'suggestion': 'true'" in str(receiver.accepted))
            pages = [
                await client.get(f"http://127.0.0.1:{port}/{p}") for p in ("healthz", "metrics")
            ]
            assert pages[0].is_success and "factstream_notify_waiting_events" in pages[1].text

    assert receiver.attempts[0] in receiver.accepted
    assert receiver.attempts[0]["data"]["author"] == "ann"
    assert (receiver.story("later")[0], receiver.story("erased")) == (OPENED, [DELETED])
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("store*"))
    assert (
        b"Eiffel" in stored and b"Zanzibar" not in stored and b"Traceback" not in log.read_bytes()
    )
    for secret in ("a-secret", f":{receiver.port}", SECRET.removeprefix("whsec_")):
        assert secret.encode() not in log.read_bytes() + stored + pages[1].content


async def test_old_cases_are_sent_only_when_asked_for_and_only_once(
    kafka, kafka_topics, receiver, tmp_path
):
    settings = NotifySettings(webhook=receiver.url, webhook_secret=SECRET, webhook_events=CASES)

    @asynccontextmanager
    async def notifying(earlier=None):
        with NotifyStore.start(tmp_path / "store", settings) as store:
            read = partial(read_kafka, kafka, kafka_topics, since=store.since(earlier))
            webhook = Webhook(settings)
            async with aclosing(webhook), in_background(Notifier(store, webhook).run(read)):
                yield

    async def send(result, hours_ago=0):
        at = int((time.time() - hours_ago * HOUR) * 1000) + 1
        topic = kafka_topics.verdicts_topic
        await producer.send_and_wait(topic, to_json(result), partition=0, timestamp_ms=at)

    async def after_sending(name):
        await send(verdict(name, "False."))
        await until(lambda: receiver.story(name))
        return [event["data"]["message_id"] for event in receiver.accepted]

    async with AIOKafkaProducer(**kafka.client_options()) as producer:
        await send(verdict("ancient", "False."), hours_ago=9)
        for result in (verdict("old", "False."), verdict("gone", "False."), deletion("gone", 1)):
            await send(result, hours_ago=2)
        async with notifying():
            assert await after_sending("new") == ["new"]
            await after_sending("last")
        async with notifying(time.time() - 3 * HOUR):
            await after_sending("newer")
    sent = {event["id"]: event["data"]["message_id"] for event in receiver.accepted}
    assert list(sent.values()) == ["new", "last", "old", "newer"]
