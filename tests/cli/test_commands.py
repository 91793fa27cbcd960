"""The commands as a user runs them: real processes, real models and real Kafka."""

import asyncio
import json
import re
import signal
import subprocess
import sys
from collections import Counter
from urllib.request import ProxyHandler, build_opener

from prometheus_client.parser import text_string_to_metric_families

from broker import free_port
from factstream.cli.settings import flag_name
from factstream_schemas import parse_output
from harness import KafkaCluster, eventually
from manual import examples

FACTSTREAM = [sys.executable, "-m", "factstream"]
CONTEXT = [{"title": "Voyager 1", "text": "Voyager 1 was launched in 1977."}]
MESSAGES = (
    json.dumps({"id": "false", "text": "Voyager 1 was launched in 1987.", "evidence": CONTEXT})
    + '\n{"text": "cut off\n'
    + json.dumps({"id": "true", "text": "Voyager 1 was launched in 1977.", "evidence": CONTEXT})
)


def factstream(*arguments, **options):
    return subprocess.run([*FACTSTREAM, *arguments], capture_output=True, text=True, **options)


def records(done):
    return [parse_output(line) for line in done.stdout.splitlines()]


def scrape(port):
    text = build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics").read().decode()
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def test_the_demo_shows_each_kind_of_result(tmp_path):
    done = factstream("demo", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    for heading in (
        "REFUTED  post-1",
        "SUPPORTED  post-2",
        "NOT ENOUGH INFO  post-4",
        "NOTHING TO CHECK  post-5",
        "DEAD LETTER  factstream.posts:0:5",
        "REFUTED  answer-2",
    ):
        assert heading in done.stdout.splitlines()
    assert "+ The Eiffel Tower was completed in 1889." in done.stdout
    assert "+ Penicillin was discovered by Alexander Fleming." in done.stdout
    # The confidence may differ by a point from one processor to another.
    in_readme, shown = (
        re.sub(r"\s|\d+%", "", text) for text in (examples("README.md", "")[0], done.stdout)
    )
    assert in_readme in shown


def test_check_reports_bad_lines_and_checks_the_rest_in_order():
    too_long = json.dumps({"text": "a" * 100_001})
    done = factstream("check", "-", "--json", "--no-correct", input=f"{MESSAGES}\n{too_long}")
    assert [(r.message_id, r.label) for r in records(done)] == [
        ("false", "refuted"),
        ("true", "supported"),
    ]
    assert "standard input, line 2: not valid JSON" in done.stderr
    assert "standard input, line 4: " in done.stderr
    assert done.returncode == 1


def test_check_names_a_missing_file(tmp_path):
    done = factstream("check", "absent.jsonl", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "factstream: cannot read absent.jsonl: No such file or directory.\n"


async def test_produce_worker_and_tail_agree_with_the_metrics(kafka, kafka_topics):
    flags = [f"{flag_name(name)}={topic}" for name, topic in kafka_topics]
    flags.append(f"--bootstrap-servers={kafka.bootstrap_servers}")
    produced = factstream("produce", "-", *flags, input=MESSAGES)
    assert produced.returncode == 1
    assert "Sent 2 messages" in produced.stderr

    port = free_port()
    async with KafkaCluster(kafka_topics, kafka) as cluster:
        await cluster.send(b"\x00 not a message", key=None)
        command = [*FACTSTREAM, "worker", *flags, f"--group={cluster.group}"]
        worker = await asyncio.create_subprocess_exec(*command, f"--metrics-port={port}")
        try:

            async def all_committed():
                assert worker.returncode is None
                return sum((await cluster.committed()).values()) == 3

            await eventually(all_committed)
            samples = scrape(port)
            worker.send_signal(signal.SIGTERM)
            assert await asyncio.wait_for(worker.wait(), 60) == 0
        finally:
            if worker.returncode is None:
                worker.kill()

    published = records(factstream("tail", "--json", "--no-follow", "--from-beginning", *flags))
    outcomes = Counter(getattr(record, "label", record.type) for record in published)
    assert outcomes == {"refuted": 1, "supported": 1, "correction": 1, "dead_letter": 1}
    counted = Counter()
    for sample in samples:
        if sample.name == "factstream_messages_total":
            counted[sample.labels["outcome"]] += sample.value
        elif sample.name == "factstream_corrections_total":
            counted["correction"] += sample.value
    assert +counted == outcomes
    stages = {s.labels["stage"] for s in samples if s.name == "factstream_stage_seconds_count"}
    assert stages > {"publish"}
