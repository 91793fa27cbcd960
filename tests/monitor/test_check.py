import asyncio
from types import SimpleNamespace

import httpx
import jsonschema
import pytest
from openapi_pydantic import OpenAPI

from factstream.monitor.bodies import MAX_BODY_BYTES
from factstream.runtime.errors import DependencyDown
from monitor_rig import bytes_on_disk, running_monitor, until, verdict

JSON = {"Content-Type": "application/json"}


class Faulty:
    """Waits for `go`, and then raises `error` if there is one."""

    settings = SimpleNamespace(correct=False, remove_unsupported=False)

    def __init__(self, error=None, *, waits=False):
        self.error, self.running, self.topics, self.go = error, 0, [], asyncio.Event()
        if not waits:
            self.go.set()

    def describe_sources(self):
        return "none"

    async def verify(self, message, source):
        self.topics.append(source.topic)
        self.running += 1
        try:
            await self.go.wait()
        finally:
            self.running -= 1
        if self.error:
            raise self.error
        return verdict("a", message.text)


def check(monitor, text="It fell.", **fields):
    return monitor.client.post("/v1/check", json={"text": text, **fields})


def outcome(reply):
    return reply.status_code, reply.json().get("error")


async def test_the_real_checker_answers_as_described_and_nothing_is_stored(monitor, checker):
    monitor.checking.use(checker)
    evidence = [{"title": "Voyager 1", "text": "Voyager 1 was launched in 1977."}]
    text = "Voyager 1 was launched in 1987."
    answer = (await check(monitor, text, evidence=evidence, id=7, metadata={"a": 1})).json()
    assert answer["verdict"]["label"] == "refuted"
    assert answer["correction"]["corrected_text"] == "Voyager 1 was launched in 1977."
    for result in answer.values():
        assert (result["message_id"], result["metadata"], result["source"]) == ("7", {"a": 1}, None)
    quick = (await check(monitor, text, evidence=evidence, correct=False)).json()
    assert (quick["verdict"]["label"], quick["correction"]) == ("refuted", None)

    description = (await monitor.client.get("/openapi.json")).json()
    OpenAPI.model_validate(description)
    content = description["paths"]["/v1/check"]["post"]["responses"]["200"]["content"]
    jsonschema.validate(answer, description | content["application/json"]["schema"])
    assert b"oyager" not in bytes_on_disk(monitor.feed.store)


async def test_the_page_answers_without_a_checker(monitor):
    loading = await check(monitor)
    assert (*outcome(loading), loading.headers["retry-after"]) == (503, "checker_loading", "5")
    monitor.checking.do_without("off", "Checking is off.")
    assert outcome(await check(monitor)) == (503, "checker_off")
    assert (await monitor.client.get("/api/spreading")).status_code == 200


async def test_a_bad_request_is_told_why(monitor):
    monitor.checking.use(Faulty())
    for body, cause in {
        b"": "Invalid JSON",
        b'{"text": "\xff"}': "Invalid JSON",
        rb'{"text": "\ud83d"}': "Invalid JSON",
        b"[" * 100_000: "Invalid JSON",
        b"[]": "The body: Input should be an object",
        b"{}": "text: Field required",
        b'{"text": " "}': "nothing to check",
        b'{"text": "a", "evidence": [{}]}': "evidence.0.text",
    }.items():
        reply = await monitor.client.post("/v1/check", content=body, headers=JSON)
        assert outcome(reply) == (400, "invalid_request")
        assert cause in reply.json()["message"]
    assert outcome(await monitor.client.post("/v1/check", data={"text": "a"})) == (415, "not_json")
    assert outcome(await monitor.client.get("/v1/check")) == (405, "method_not_allowed")
    marked = '\ufeff{"text": "a", "unknown": 1}'.encode()
    assert (await monitor.client.post("/v1/check", content=marked, headers=JSON)).is_success


async def test_what_is_past_a_limit_is_refused(monitor):
    async def unannounced():
        yield b" " * (MAX_BODY_BYTES + 1)

    monitor.checking.use(Faulty())
    assert (await check(monitor, "🗼" * 20_000)).is_success
    for reply in [
        await check(monitor, "a" * 20_001),
        await check(monitor, evidence=[{"text": "a"}] * 1001),
        await check(monitor, unknown="a" * MAX_BODY_BYTES),
        await monitor.client.post("/v1/check", content=unannounced(), headers=JSON),
    ]:
        assert outcome(reply) == (413, "too_large")


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (DependencyDown("llm", "the LLM server is down."), (503, "dependency_down")),
        (KeyError("Zanzibar"), (500, "checker_failed")),
    ],
)
async def test_a_failure_is_never_a_verdict(monitor, caplog, error, expected):
    monitor.checking.use(Faulty(error))
    reply = await check(monitor, "Zanzibar sank.")
    assert outcome(reply) == expected
    assert "Zanzibar" not in caplog.text + reply.text


async def test_checks_are_limited_and_a_caller_who_leaves_frees_the_place(tmp_path):
    async with running_monitor(tmp_path / "store", monitor_check_concurrency=1) as monitor:
        monitor.checking.use(checker := Faulty(waits=True))
        leaving = asyncio.create_task(check(monitor))
        await until(lambda: checker.running)
        assert outcome(await check(monitor)) == (429, "busy")
        leaving.cancel()
        await until(lambda: not checker.running)
        checker.go.set()
        assert (await check(monitor)).status_code == httpx.codes.OK


async def test_a_check_that_takes_too_long_is_stopped(tmp_path):
    async with running_monitor(tmp_path / "store", monitor_check_timeout=0.05) as monitor:
        monitor.checking.use(checker := Faulty(waits=True))
        assert (outcome(await check(monitor)), checker.running) == ((504, "timeout"), 0)


async def test_a_text_gets_the_web_permission_of_its_kind(monitor):
    monitor.checking.use(checker := Faulty())
    await check(monitor)
    await check(monitor, prompt="Did it fall?")
    assert checker.topics == ["factstream.posts", "factstream.llm-outputs"]
