import asyncio
import json
import re
import signal
import socket
import sys
from pathlib import Path
from unittest.mock import Mock

import jsonschema
import pytest
from openapi_pydantic import OpenAPI

from factstream.cli.main import main
from factstream.runtime.errors import FactstreamError
from factstream.runtime.watchdog import watched
from factstream_schemas import Message
from fake_checker import FakeChecker
from monitor_rig import until
from serve_rig import client_for, faked_process, running_service

JSON = {"Content-Type": "application/json"}
TOKEN = "correct-horse-battery-staple"
DOCS = (Path(__file__).parents[2] / "docs/answers.md").read_text()
SERVE = """
import sys
from factstream.cli.main import main
sys.argv[1:] = ["serve", "--port=0", "--drain-timeout=0.2", "--score-labels=model"]
sys.exit(main())
"""


@pytest.fixture
async def service():
    async with running_service() as running:
        yield running


def outcomes(reply):
    return [result.get("error") or result["verdict"]["label"] for result in reply.json()["results"]]


async def test_the_documented_calls_work_with_the_real_checker(checker):
    calls = re.findall(r"(?s)curl http://[\d.:]+(/\S+) .*?-d '(.*?)'", DOCS)
    async with running_service(checker) as service:
        one, batch = [await service.client.post(p, content=body, headers=JSON) for p, body in calls]
    assert one.json()["verdict"]["label"] == "refuted"
    assert "1977" in one.json()["correction"]["corrected_text"]
    assert outcomes(batch) == ["supported", "invalid_request"]


async def test_the_checker_gets_the_message_that_python_would_make(service):
    fields = {
        "prompt": "And the second?",
        "history": [{"role": "user", "content": "Name a moon."}],
        "evidence": ["Mars has moons.", {"page_content": "Deimos.", "metadata": {}}],
    }
    await service.check("Deimos.", correct=False, deleted=True, **fields)
    await service.batch({"text": "Deimos.", **fields})
    expected = Message(text="Deimos.", **fields).model_dump_json()
    assert [message.model_dump_json() for message in service.checker.messages] == [expected] * 2


async def test_a_bad_message_of_a_batch_fails_alone(service, caplog):
    expected = [
        ({"text": "false", "id": "first"}, "refuted"),
        ({"text": " "}, "invalid_request"),
        (None, "invalid_request"),
        ({"text": "Half an emoji: \ud83d"}, "invalid_request"),
        ({"text": "a", "evidence": 5}, "invalid_request"),
        ({"text": "a" * 20_001}, "too_large"),
        ({"text": "a", "contexts": ["a"] + [None] * 1000}, "too_large"),
        ({"text": "Zanzibar: broken verdict"}, "checker_failed"),
        ({"text": "no server for the verdict"}, "dependency_down"),
        ({"text": "false", "correct": False}, "refuted"),
    ]
    body = {"messages": [message for message, _ in expected]}
    reply = await service.client.post("/v1/check/batch", content=json.dumps(body), headers=JSON)

    assert (reply.status_code, outcomes(reply)) == (200, [outcome for _, outcome in expected])
    first, *_, last = reply.json()["results"]
    assert (first["correction"]["message_id"], last["correction"]) == ("first", None)
    assert "Zanzibar" not in caplog.text + reply.text
    assert service.metric("http_errors_total", error="invalid_request") == 4
    assert service.metric("http_verdicts_total", label="refuted") == 2

    description = (await service.client.get("/openapi.json")).json()
    OpenAPI.model_validate(description)
    operation = description["paths"]["/v1/check/batch"]["post"]
    sent, answered = (
        description | part["content"]["application/json"]["schema"]
        for part in (operation["requestBody"], operation["responses"]["200"])
    )
    jsonschema.validate(reply.json(), answered)
    jsonschema.validate({"messages": [{"text": "a", "history": []}]}, sent)
    with pytest.raises(jsonschema.ValidationError, match="'text' is a required"):
        jsonschema.validate({"messages": [{}]}, sent)


async def test_a_body_that_is_no_batch_is_told_why(service):
    for body, status, cause in [
        (b"", 400, "Invalid JSON"),
        (b'{"messages": ["\xff"]}', 400, "Invalid JSON"),
        (b"[" * 100_000, 400, "Invalid JSON"),
        (b'[{"text": "a"}]', 400, '{"messages": [...]}'),
        (b'{"text": "a"}', 400, '{"messages": [...]}'),
        (json.dumps({"messages": [{"text": "a"}] * 101}), 413, "limit is 100"),
    ]:
        reply = await service.client.post("/v1/check/batch", content=body, headers=JSON)
        assert reply.status_code == status and cause in reply.json()["message"]
    assert service.checker.messages == []
    assert outcomes(await service.batch()) == []
    assert outcomes(await service.batch(*[{"text": "a"}] * 100)) == ["supported"] * 100


async def test_a_batch_overlaps_a_limited_number_and_gives_verdicts_first():
    async with running_service(monitor_check_concurrency=2, max_in_flight=2) as service:
        batch = asyncio.create_task(service.batch(*[{"text": "false, slow verdict"}] * 5))
        await until(lambda: service.checker.waiting)
        assert (service.checker.waiting, service.metric("http_running_calls")) == (2, 1)
        second = asyncio.create_task(service.check("slow verdict"))
        await until(lambda: service.checker.waiting == 3)
        busy = await service.batch({"text": "a"})
        assert (busy.status_code, busy.headers["retry-after"]) == (429, "5")
        service.checker.go.set()
        assert outcomes(await batch) == ["refuted"] * 5 and (await second).is_success
    assert service.checker.steps == ["verdict"] * 6 + ["correction"] * 5


@pytest.mark.parametrize(("text", "at_once"), [("slow verdict", 64), ("A slow verdict. " * 9, 16)])
async def test_a_batch_overlaps_more_posts_than_long_answers(text, at_once):
    async with running_service() as service:
        batch = asyncio.create_task(service.batch(*[{"text": text}] * 100))
        await until(lambda: service.checker.waiting)
        assert service.checker.waiting == at_once
        service.checker.go.set()
        assert outcomes(await batch) == ["supported"] * 100


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("slow correction", "timed_out"),
        ("broken correction", "corrector_failed"),
        ("no server for the correction", "corrector_failed"),
    ],
)
async def test_a_verdict_outlives_its_correction(text, reason):
    seconds = 1 if reason == "timed_out" else 240
    async with running_service(monitor_check_timeout=seconds) as service:
        verdict, correction = (await service.check(f"false, {text}")).json().values()
    assert (verdict["label"], correction["verdict_id"]) == ("refuted", verdict["id"])
    assert (correction["status"], correction["reason"]) == ("withheld", reason)
    assert (verdict["source"], correction["source"], service.checker.waiting) == (None, None, 0)
    assert service.metric("http_corrections_total", outcome=reason) == 1


async def test_a_batch_out_of_time_keeps_what_it_has():
    async with running_service(monitor_check_timeout=1) as service:
        texts = ("quick", "slow verdict", "false, slow correction")
        reply = await service.batch(*({"text": text} for text in texts))
    assert outcomes(reply) == ["supported", "timeout", "refuted"]


async def test_a_stop_lets_running_calls_finish_and_takes_no_more(service):
    running = asyncio.create_task(service.check("false, slow verdict"))
    await until(lambda: service.checker.waiting)
    service.checking.stop(240)
    refused = await service.check("a")
    assert (refused.json()["error"], refused.headers["retry-after"]) == ("checker_stopping", "5")
    assert (await service.client.get("/readyz")).status_code == 503
    service.checker.go.set()
    assert (await running).json()["correction"]["status"] == "corrected"


async def test_only_health_needs_no_token_and_it_sees_a_stuck_model():
    async with running_service(monitor_token=TOKEN, stall_timeout=1e-9) as service:
        get, post = service.client.get, service.client.post
        for call, path in [(get, "/metrics"), (post, "/v1/check"), (post, "/v1/check/batch")]:
            assert (await call(path, auth=None)).status_code == 401
            assert (await call(path, headers={"Host": "rebound.test"})).status_code == 403
        assert (await get("/api/messages")).json()["error"] == "not_found"
        for path in ("/healthz", "/readyz"):
            assert (await get(path, auth=None)).text == "ok\n"
            with watched():
                assert (await get(path, auth=None)).status_code == 503


def test_it_names_its_own_flags_when_it_cannot_listen(capsys):
    assert main(["serve", "--host=0.0.0.0", "--port=0"]) == 2
    assert re.search("--host .*FACTSTREAM_MONITOR_TOKEN", capsys.readouterr().err)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", f"--port={taken.getsockname()[1]}"]) == 2
    assert "another --port or --host" in capsys.readouterr().err


def test_it_exits_with_the_cause_if_the_checker_cannot_start(monkeypatch, capsys):
    class Failing(FakeChecker):
        def load(self):
            raise FactstreamError("there is no index in 'evidence'")

    monkeypatch.setitem(sys.modules, "factstream.checker.checker", Mock(Checker=Failing))
    assert main(["serve", "--port=0"]) == 2
    assert "there is no index" in capsys.readouterr().err


async def test_the_command_answers_every_running_call_before_it_exits():
    async with faked_process(SERVE) as process:
        client = client_for((await process.line("Listening at")).split()[-1])
        await process.line("Ready.")
        message = {"text": "false 0.2", "evidence": ["a"], "metadata": {"model": "m"}}
        await client.post("/v1/check", json=message)
        page = (await client.get("/metrics")).text
        assert 'factstream_ungrounded_total{context="true",model="m",variant="model=m"} 1' in page
        calls = []
        for text in ("slow verdict", "false, slow correction"):
            calls.append(asyncio.create_task(client.post("/v1/check", json={"text": text})))
            await process.line("waiting")
        process.send_signal(signal.SIGTERM)
        unchecked, uncorrected = [(await call).json() for call in calls]
        await process.line("Stopped.")
        assert await process.wait() == 0
    assert unchecked["error"] == "checker_stopping"
    assert uncorrected["correction"]["reason"] == "timed_out"


async def test_the_command_is_alive_but_not_ready_while_it_loads_and_can_be_stopped():
    async with faked_process(f"fake_checker.FakeChecker.load_seconds = 999{SERVE}") as process:
        client = client_for((await process.line("Listening at")).split()[-1])
        await process.line("loading")
        health, readiness = [await client.get(path) for path in ("/healthz", "/readyz")]
        assert (health.status_code, readiness.status_code, readiness.text) == (
            200,
            503,
            "loading\n",
        )
        process.send_signal(signal.SIGTERM)
        assert await process.wait() == 0
