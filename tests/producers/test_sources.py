"""Every format, and every example in docs/inputs.md, through real Kafka and the real models."""

import asyncio
import os
import signal
import sys
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

import factstream_producers
import feed_records as records
from factstream.cli.settings import variable_name
from feed_records import encoded
from harness import HANG_SECONDS, KafkaCluster, eventually
from jetstream_server import JetstreamServer
from manual import examples

PAGE = "docs/inputs.md"
FALSE = "The Eiffel Tower is in Rome."
SECRET = "Only for you"


@pytest.fixture
async def cluster(kafka, kafka_topics):
    async with KafkaCluster(kafka_topics, kafka) as cluster:
        yield cluster


async def test_each_format_reaches_a_verdict(cluster, indexed_checker):
    html = f"<p>{FALSE}</p>"
    context = records.file_search("The Eiffel Tower is in Paris.")
    by_id = {
        "ours": encoded({"id": "ours", "text": FALSE}),
        records.uri("v1"): encoded(records.jetstream_v1(records.commit(FALSE, "v1"))),
        records.uri("v2"): encoded(records.jetstream_v2(records.commit(FALSE, "v2"))),
        "1": encoded(records.status(html, id="1")),
        "2": encoded(records.mastodon_event("update", records.status(html, id="2"))),
        "3": encoded(records.status("", id="4", reblog=records.status(html, id="3"))),
        "chatcmpl-1:0": encoded(records.completion(FALSE, FALSE)),
        "resp_1": encoded(records.response(context, records.output_message(FALSE))),
        "/app#structured": encoded(records.cloud_event({"text": FALSE}, id="structured")),
        "framed": records.confluent(encoded({"id": "framed", "text": FALSE})),
        str(10**24 + 1): encoded({"post": {"n": 10**24 + 1, "body": FALSE}}),
    }
    sent = [await cluster.send(value, id.encode()) for id, value in by_id.items()]
    sent.append(plain := await cluster.send(FALSE.encode()))
    sent.append(
        await cluster.send(FALSE.encode(), headers=records.cloud_headers("b", "text/plain"))
    )

    private = encoded(records.status(f"<p>{SECRET}</p>", id="5", visibility="direct"))
    for value, key in [
        (encoded(records.status(html, id="6")), b"6"),
        (encoded(records.mastodon_event("delete", "6")), b"6"),
        (encoded(records.jetstream_v1(records.commit(collection="app.bsky.feed.like"))), None),
        (private, None),
        (private[:-5], b"bad"),
        (records.confluent(b"\x38" + FALSE.encode()), b"bad"),
    ]:
        sent.append(await cluster.send(value, key))

    paths = {"text_field": "post.body", "id_field": "post.n"}
    async with cluster.worker(indexed_checker, correct=False, **paths):
        await cluster.committed_past(*sent)

    latest = await cluster.latest()
    verdicts = {latest.verdict(key).message_id: latest.verdict(key) for key in latest}
    assert verdicts.keys() == {*by_id, "chatcmpl-1:1", "/app#b", plain.source.position}
    assert {(verdict.text, verdict.label) for verdict in verdicts.values()} == {(FALSE, "refuted")}
    assert verdicts["resp_1"].sentences[0].evidence[0].origin == "context"
    dead_letters = await cluster.outputs(cluster.topics.dead_letters_topic)
    cut, avro = sorted(dead_letters, key=lambda letter: letter.source.offset)
    assert ("not valid JSON" in cut.cause, cut.value_base64) == (True, None)
    assert "Avro" in avro.cause


async def mastodon_stream(request):
    assert request.headers["Authorization"] == "Bearer token"
    posts = [records.status(f"<p>{FALSE}</p>"), records.status(SECRET, "5", visibility="direct")]
    events = "".join(f"event: update\ndata: {encoded(post).decode()}\n\n" for post in posts)
    return web.Response(text=f":)\n{events}", content_type="text/event-stream")


async def test_the_commands_on_the_page_work(cluster, indexed_checker, tmp_path):
    mastodon = web.Application()
    mastodon.router.add_get("/api/v1/streaming/public", mastodon_stream)
    async with JetstreamServer() as jetstream, TestServer(mastodon, host="127.0.0.1") as server:
        settings = dict(cluster.topics) | {
            "bootstrap_servers": cluster.settings.bootstrap_servers,
            "jetstream_url": jetstream.address,
        }
        environment = os.environ | {variable_name(name): value for name, value in settings.items()}
        environment |= {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "MASTODON": f"http://127.0.0.1:{server.port}",
            "TOKEN": "token",
            "no_proxy": "127.0.0.1",
        }
        for example in examples(PAGE, "sh"):
            is_live = "produce jetstream" in example
            command = ["bash", "-eo", "pipefail", "-c", f"exec {example}" if is_live else example]
            shell = await asyncio.create_subprocess_exec(*command, cwd=tmp_path, env=environment)
            try:
                if is_live:
                    await stop_after_one_post(shell, jetstream, tmp_path / "jetstream-cursor.json")
                assert await asyncio.wait_for(shell.wait(), HANG_SECONDS) == 0, example
            finally:
                if shell.returncode is None:
                    shell.kill()

    sent = [record for topic in cluster.topics.inputs for record in await cluster.records(topic)]
    assert not any(SECRET.encode() in record.value for record in sent)
    async with cluster.worker(indexed_checker, correct=False):
        verdicts = await cluster.outputs_once(cluster.topics.verdicts_topic, len(sent))
    refuted = {verdict.message_id for verdict in verdicts if verdict.label == "refuted"}
    ids = {"1", "1846357201938475021", records.uri("a"), "social.example/101", "chatcmpl-1"}
    assert refuted == ids
    assert [verdict.label for verdict in verdicts if verdict.message_id not in ids] == ["supported"]


async def stop_after_one_post(feed, jetstream, cursor_file):
    await eventually(lambda: jetstream.connected or feed.returncode is not None)
    jetstream.emit(records.commit("Hello.", "filtered"), records.commit(FALSE, langs=["en"]))
    await eventually(lambda: cursor_file.exists() and '"seq":2' in cursor_file.read_text())
    feed.send_signal(signal.SIGTERM)


async def test_the_application_on_the_page_gets_its_verdict(cluster, checker, monkeypatch, capsys):
    client = factstream_producers.Client
    monkeypatch.setattr(
        factstream_producers, "Client", lambda _: client(cluster.settings, cluster.topics)
    )
    (example,) = examples(PAGE, "python")
    async with cluster.worker(checker):
        await asyncio.to_thread(exec, example, {})
    assert capsys.readouterr().out == example.rpartition("# ")[2]
