"""Start-up against each kind of server, and with each wrong setting."""

import pytest
from pydantic import ValidationError

from factstream import Checker
from factstream.checker.settings import CheckerSettings
from factstream.engines.llm.handshake import handshake
from factstream.engines.llm.server import LLMServer
from factstream.runtime.errors import DependencyDown, FactstreamError
from factstream.runtime.metrics import CheckerMetrics
from llm_server import KEY, MODEL, completion, error


@pytest.fixture
def connect(llm):
    async def run(**changes):
        settings = CheckerSettings(**llm.settings(llm_attempts=1, **changes))
        server = LLMServer(settings, CheckerMetrics())
        try:
            await handshake(server, settings)
        finally:
            await server.service.close()
        return server

    return run


async def refusal(attempt):
    with pytest.raises(FactstreamError) as raised:
        await attempt
    assert not isinstance(raised.value, DependencyDown), "a worker would wait for ever"
    return str(raised.value)


@pytest.mark.parametrize("path", ["", "/", "/v1/", "/v1/chat/completions", "/v1?api-version=1"])
async def test_the_url_may_be_written_in_any_usual_way(connect, llm, path):
    assert (await connect(llm_url=llm.url + path)).window == 8192


@pytest.mark.parametrize(
    ("models", "setting", "window"),
    [
        ([{"id": MODEL, "max_model_len": 8192}], 2048, 2048),
        ([{"id": MODEL, "max_model_len": 2048}], 8192, 2048),
        ([{"id": f"/models/{MODEL}.gguf", "meta": {"n_ctx": 2048}}], None, 2048),
        ([{"id": f"{MODEL}:latest"}, {"id": "other"}], None, 4096),
        (None, 128_000, 128_000),
    ],
)
async def test_the_window_is_the_smallest_that_anyone_states(connect, llm, models, setting, window):
    llm.models = models
    assert (await connect(llm_context_tokens=setting)).window == window


async def test_a_hosted_api_gets_only_the_fields_that_it_takes(connect, llm):
    unknown = {"chat_template_kwargs", "max_tokens", "logprobs"}
    llm.interfere = lambda _, body: error(400, "Unsupported") if unknown & set(body) else None
    server = await connect()
    assert server.length_field == "max_completion_tokens"
    assert server.options == {"temperature": 0, "reasoning_effort": "none"}


async def test_log_probabilities_are_kept_where_they_need_thinking_off(connect, llm, caplog):
    def like_gpt_5_1(_, body):
        sampling = {"logprobs", "temperature"} & set(body) and "reasoning_effort" not in body
        refused = sampling or {"chat_template_kwargs", "max_tokens"} & set(body)
        return error(400, "Unsupported") if refused else None

    llm.interfere = like_gpt_5_1
    server = await connect()
    assert server.options == {"reasoning_effort": "none", "logprobs": True, "temperature": 0}
    assert server.thinking_tokens == 0 and "log-probabilities" not in caplog.text


async def test_missing_log_probabilities_are_pointed_out(connect, llm, caplog):
    llm.fail("any", lambda: completion('{"ready": true}'))
    await connect(llm_steps=["filling"])
    assert "log-probabilities" not in caplog.text
    await connect()
    assert "gives no log-probabilities" in caplog.text


@pytest.mark.parametrize(("shown", "takes_none"), [(True, True), (False, False)])
async def test_a_model_that_cannot_stop_thinking_is_asked_once_and_answers(
    llm, message, shown, takes_none
):
    llm.think_first(1500, shown=shown)
    think = llm.interfere
    llm.interfere = lambda step, body: (
        think(step, body)
        if takes_none or body.get("reasoning_effort") != "none"
        else error(400, "Unsupported value")
    )
    async with Checker(**llm.settings(correct=False)) as checker:
        verdict = await checker.verify(message("The Eiffel Tower is in Rome."))
    assert verdict.label == "refuted" and set(llm.calls.values()) == {1}
    assert llm.requests[-1][1]["reasoning_effort"] == "low"


async def test_a_window_with_no_room_to_think_is_refused(connect, llm):
    llm.think_first(1500, shown=True)
    assert (await connect(llm_thinking_tokens=2000)).thinking_tokens == 2000
    assert "--llm-thinking-tokens" in await refusal(connect(llm_context_tokens=1500))


@pytest.mark.parametrize(("key", "advice"), [("sk-wrong", "key is wrong"), (None, "needs a key")])
async def test_a_wrong_key_is_named_and_not_shown(connect, key, advice):
    message = await refusal(connect(llm_api_key=key))
    assert advice in message
    assert "sk-wrong" not in message


@pytest.mark.parametrize("checks_names", [True, False], ids=["vLLM", "llama.cpp"])
async def test_a_wrong_model_is_told_the_right_ones(connect, llm, checks_names):
    if checks_names:
        llm.fail("any", lambda: error(404, "The model does not exist."))
    assert f"has no model 'Qwen'. It has '{MODEL}'." in await refusal(connect(llm_model="Qwen"))


async def test_a_wrong_path_is_explained(connect, llm):
    assert "usually ends in /v1" in await refusal(connect(llm_url=f"{llm.url}/api"))


async def test_the_servers_own_words_are_shown_without_the_key(connect, llm):
    llm.fail("any", lambda: error(400, f"json_schema is not supported for {KEY}"))
    assert "'json_schema is not supported for ***'" in await refusal(connect())


async def test_a_server_that_is_still_loading_is_an_outage(connect, llm):
    llm.fail("any", lambda: error(503, "Loading model"))
    with pytest.raises(DependencyDown, match="503"):
        await connect()


async def test_a_password_in_the_url_is_not_shown(connect, llm):
    url = llm.url.replace("//", "//user:hunter2@") + "/hunter2/v1?key=hunter2"
    assert "hunter2" not in await refusal(connect(llm_url=url))


async def test_a_server_that_ignores_the_schema_is_pointed_out(connect, llm, caplog):
    llm.fail("any", lambda: completion("<think>The user asks"))
    await connect()
    assert "did not answer a test in JSON" in caplog.text


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"engine": "llm", "llm_api_key": KEY}, "needs --llm-url and --llm-model"),
        ({"llm_api_key": f"{KEY}\nX: y"}, "line break"),
        ({"llm_url": "localhost:8000"}, "scheme"),
    ],
)
def test_wrong_settings_are_refused_without_showing_the_key(settings, cause):
    with pytest.raises(ValidationError, match=cause) as raised:
        CheckerSettings(**settings)
    assert KEY[-8:] not in str(raised.value)
