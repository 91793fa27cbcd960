"""Logging is set up for a whole process, so each test has one of its own."""

import json
import subprocess
import sys

import pytest

from broker import free_port
from generate import ROOT

NOISY = """
import asyncio, gc, logging, sys, threading, warnings
from factstream.cli.logs import configure_logging
from factstream_schemas import Topics
from harness import MemoryCluster, ScriptedChecker

configure_logging("info", service=True, as_json=sys.argv[1] == "json")
TEXT = "".join(reversed("rabiznaZ"))

def fail():
    raise ValueError(TEXT)

async def work():
    cluster = MemoryCluster(Topics())
    sent = [await cluster.post(f"crash {TEXT}", "a\\n\\x1b[2J"), await cluster.post("false", "b")]
    async with cluster.worker(ScriptedChecker(), attempts=1):
        await cluster.committed_past(*sent)
    async def forgotten():
        fail()
    asyncio.create_task(forgotten())
    await asyncio.sleep(0)
    gc.collect()

asyncio.run(work())
library = logging.getLogger("library")
library.addHandler(logging.StreamHandler())
library.propagate = False
library.warning("cannot parse %s", TEXT)
library.error(f"cannot parse {TEXT}")
warnings.warn(TEXT)
thread = threading.Thread(target=fail)
thread.start()
thread.join()
fail()
"""


def log_of(*arguments):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=ROOT / "tests/support", capture_output=True, text=True)
    return done.returncode, done.stderr


def test_json_lines_name_their_message_and_leave_out_words_that_may_quote_it():
    status, log = log_of("-c", NOISY, "json")
    lines = [json.loads(line) for line in log.splitlines()]

    assert status == 1
    assert "Zanzibar" not in log
    assert all({"time", "level", "logger", "message"} <= line.keys() for line in lines)
    about = [line for line in lines if "position" in line]
    assert [(line["level"], line["message_id"]) for line in about] == [
        ("error", "a\n\x1b[2J"),
        ("warning", "a\n\x1b[2J"),
    ]
    assert [line["message"] for line in lines if line["logger"] == "library"] == [
        "cannot parse %s",
        "(its words are left out)",
    ]
    assert sum(line["message"].startswith("UserWarning at") for line in lines) == 1
    raised = [
        (line["exception"], "in fail" in line["traceback"]) for line in lines if "exception" in line
    ]
    assert raised == [("ValueError", True)] * 3


def test_a_services_text_log_leaves_them_out_too():
    _, log = log_of("-c", NOISY, "text")
    assert "Zanzibar" not in log
    assert "\x1b" not in log
    assert r"dead-letter topic: checker_failed. [message 'a\n\x1b[2J']" in log
    assert log.count("in fail\n") == 3


@pytest.mark.parametrize("command", [["worker"], ["produce", __file__]])
def test_the_error_that_stops_a_command_is_json_too(command):
    flags = ["--log-format=json", f"--bootstrap-servers=127.0.0.1:{free_port()}"]
    status, log = log_of("-m", "factstream", *command, *flags, "--broker-timeout=5")
    *_, last = (json.loads(line) for line in log.splitlines())
    assert (status, last["level"]) == (2, "error")
    assert "Kafka" in last["message"]
