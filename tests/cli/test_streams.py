"""`check` and `produce` on inputs that are still arriving."""

import asyncio
import json
import os
import threading
from contextlib import asynccontextmanager, contextmanager

import pytest

from factstream.cli import check, produce
from factstream.cli.main import build_parser
from factstream.runtime.errors import DependencyDown, FactstreamError
from factstream_producers import BrokerError, Publisher
from factstream_schemas import Source
from feed_records import completion, status
from harness import HANG_SECONDS, KafkaCluster, ScriptedChecker, eventually


class Checker(ScriptedChecker):
    async def check(self, message):
        if "outage" in message.text:
            raise DependencyDown("llm", "the LLM server is down.")
        return [await self.verify(message, Source(topic="t", partition=0, offset=0))]


@pytest.fixture
def run_check(monkeypatch):
    @asynccontextmanager
    async def loaded(_settings):
        yield Checker()

    monkeypatch.setattr(check, "loaded_checker", loaded)
    parse = build_parser().parse_args
    return lambda *files: check.run(check.Settings(), parse(["check", "--json", *map(str, files)]))


@pytest.fixture
def run_produce(kafka, kafka_topics):
    settings = produce.Settings(**dict(kafka_topics), bootstrap_servers=kafka.bootstrap_servers)
    parse = build_parser().parse_args
    return lambda *flags: produce.run(settings, parse(["produce", *map(str, flags)]))


@contextmanager
def piped_input(monkeypatch):
    reading_end, writing_end = os.pipe()
    with os.fdopen(reading_end) as stdin, os.fdopen(writing_end, "wb", buffering=0) as pipe:
        monkeypatch.setattr("sys.stdin", stdin)
        yield pipe
        pipe.close()
        # A reader that outlived its descriptor could read whatever gets that number next.
        for thread in threading.enumerate():
            if thread.name == "input":
                thread.join(HANG_SECONDS)


async def test_check_prints_as_lines_arrive_and_stops_at_an_outage(run_check, monkeypatch, capsys):
    with piped_input(monkeypatch) as pipe:
        checking = asyncio.create_task(run_check("-"))
        pipe.write(b"first\n")
        assert json.loads(await eventually(lambda: capsys.readouterr().out))["text"] == "first"
        pipe.write(b"slow, and never done\noutage\n")
        with pytest.raises(DependencyDown, match=r"server is down\. Stopped at .*line 3"):
            await checking
    assert capsys.readouterr().out == ""


async def test_check_accounts_for_every_line_and_file(run_check, tmp_path, capsys):
    lines = [completion("a", "b"), status("c", visibility="direct"), {"text": "crash"}, {}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, lines)))
    (tmp_path / "b.csv").write_text("id,body\n1,d\n")
    assert await run_check(tmp_path / "a.jsonl") == 1
    out, err = capsys.readouterr()
    assert [json.loads(line)["text"] for line in out.splitlines()] == ["a", "b"]
    assert err.endswith(
        "Checked 2 messages: 2 supported. Skipped 1: 1 private. Left out 2 lines.\n"
    )
    assert await run_check(tmp_path / "b.csv", tmp_path / "a.jsonl") == 2
    assert "Checked 2 messages" in capsys.readouterr().err


async def test_produce_sends_a_pipes_lines_at_once_and_notices_a_failure_while_it_is_silent(
    run_produce, kafka, kafka_topics, monkeypatch
):
    async def down(_self, _receipts):
        raise BrokerError("Kafka did not answer.")

    with piped_input(monkeypatch) as pipe:
        producing = asyncio.create_task(run_produce("-"))
        pipe.write(b"first\n")
        await eventually(
            lambda: KafkaCluster(kafka_topics, kafka).records(kafka_topics.posts_topic)
        )
        monkeypatch.setattr(Publisher, "confirm", down)
        pipe.write(b"second\n")
        with pytest.raises(BrokerError, match="Nothing is confirmed after standard input, line 1"):
            await producing


async def test_a_rate_spaces_the_messages_out(run_produce, kafka, kafka_topics, tmp_path):
    (tmp_path / "a.txt").write_text("a\n" * 6)
    assert await run_produce(tmp_path / "a.txt", "--rate", 5) == 0
    sent = await KafkaCluster(kafka_topics, kafka).records(kafka_topics.posts_topic)
    times = [record.timestamp for record in sent]
    assert len(times) == 6
    assert max(times) - min(times) >= 600  # Only a lower bound, which load cannot break.


async def test_a_filter_that_would_be_ignored_is_refused(run_produce):
    with pytest.raises(FactstreamError, match="--keywords is for 'produce jetstream' only"):
        await run_produce("-", "--keywords", "a")
