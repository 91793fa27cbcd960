"""Each way in which a server fails: none is a verdict, and none is blamed on the message."""

import asyncio
import logging

import pytest
from aiohttp import web

from factstream import Checker
from factstream.engines.llm.chat import Chat, Completion
from factstream.runtime.errors import DependencyDown
from factstream_schemas import Label, Passage
from llm_server import KEY, MODEL, ScriptedLLM, completion, error, stall

FALSE = "The Eiffel Tower is in Rome."
VERIFY = "direct_verification"
OUTAGES = {
    "queue full": (lambda: error(503, FALSE), "503"),
    "rate limit": (lambda: error(429, FALSE), "429"),
    "generation failed": (lambda: error(500, FALSE), "500"),
    "gateway": (lambda: web.Response(status=502, text="<html>Bad Gateway</html>"), "502"),
    "a page with 200": (lambda: web.Response(text="<html>Sign in</html>"), "no chat completion"),
    "an error with 200": (lambda: error(200, FALSE), "no chat completion"),
    "no choices": (lambda: web.json_response({"choices": []}), "no chat completion"),
    "aborted": (lambda: completion('{"1": {"evi', "abort"), "aborted"),
    "engine error": (lambda: completion("", "error"), "failed while"),
}
CHANGES = {
    "key revoked": (lambda: error(401, KEY), "401"),
    "out of credit": (lambda: error(402, "Insufficient balance"), "402"),
    "model replaced": (lambda: error(404, "The model does not exist"), "404"),
    "refuses every request": (lambda: error(400, FALSE), "400"),
    "redirects": (lambda: web.Response(status=307, headers={"Location": "/elsewhere"}), "307"),
}


@pytest.mark.parametrize(("reply", "cause"), (OUTAGES | CHANGES).values(), ids=OUTAGES | CHANGES)
async def test_an_outage_raises_and_names_its_cause(verify, llm, caplog, reply, cause):
    caplog.set_level(logging.DEBUG)
    llm.fail("any", reply)
    with pytest.raises(DependencyDown, match=f"the LLM server at {llm.url}/v1 .*{cause}") as down:
        await verify(FALSE)
    assert not any(secret in f"{down.value} {caplog.text}" for secret in (KEY, "Eiffel"))


@pytest.mark.parametrize("reply", [reply for reply, _ in OUTAGES.values()], ids=OUTAGES)
async def test_a_passing_failure_is_retried(verify, llm, reply):
    llm.fail(VERIFY, reply, times=1)
    assert (await verify(FALSE))[0].label is Label.REFUTED


async def test_no_credit_is_named_and_not_retried(verify, llm):
    llm.fail("any", lambda: error(429, "You exceeded your quota.", code="insufficient_quota"))
    with pytest.raises(DependencyDown, match="has no credit left"):
        await verify(FALSE)
    assert len(llm.requests) == 1


async def test_eos_is_a_normal_end(verify, llm):
    llm.fail(VERIFY, lambda: completion('{"1": {"evidence": ["e1"], "label": "refuted"}}', "eos"))
    assert (await verify(FALSE))[0].label is Label.REFUTED and llm.calls[VERIFY] == 1


def test_a_draft_among_the_thoughts_does_not_lend_its_confidence():
    tokens = {'Perhaps "label": "': 0, "refuted": 0, '"? {"label": "': 0, "refuted ": -2}
    logprobs = {"content": [{"token": token, "logprob": p} for token, p in tokens.items()]}
    reply = Completion.model_validate_json(completion("", logprobs=logprobs).body)
    assert reply.probability(r'"label": "(\w+)') == pytest.approx(0.135, abs=0.001)


async def test_a_server_that_recovers_after_the_last_retry_costs_no_evidence(verify, llm):
    llm.fail(VERIFY, lambda: error(500, "Internal error"), times=2)
    assert (await verify(FALSE))[0].label is Label.REFUTED
    first, _, last = llm.data_of(VERIFY)
    assert first == last


async def test_a_stalled_server_is_an_outage(llm, message):
    async with Checker(**llm.settings(correct=False, llm_timeout=2)) as checker:
        llm.fail("any", stall)
        with pytest.raises(DependencyDown, match="did not answer within 2 s"):
            await checker.verify(message(FALSE))


async def test_a_server_that_goes_away_is_an_outage_until_it_is_back(message):
    server = ScriptedLLM()
    async with server.running():
        checker = await Checker(**server.settings(correct=False, llm_attempts=2)).__aenter__()
    try:
        with pytest.raises(DependencyDown, match="cannot be reached"):
            await checker.verify(message(FALSE))
        async with server.running(int(server.url.rpartition(":")[2])):
            assert (await checker.verify(message(FALSE))).label is Label.REFUTED
    finally:
        await checker.__aexit__()


@pytest.mark.parametrize("status", [400, 403, 500])
async def test_a_sentence_that_the_server_refuses_is_no_outage(verify, llm, status):
    def refuse(step, body):
        poisoned = "Mars" in body["messages"][1]["content"]
        return error(status, "content filter") if poisoned and step == "extraction" else None

    llm.interfere = refuse
    sentences = await verify(f"Mars has two moons. {FALSE}")
    assert [(s.label, s.reason) for s in sentences] == [
        (Label.UNCHECKED, "model_refused"),
        (Label.REFUTED, None),
    ]


async def test_a_call_that_is_too_much_for_a_working_server_is_divided(verify, llm):
    def time_out(step, body):
        is_large = step == VERIFY and len(llm.data_of(VERIFY)[-1]["claims"]) > 1
        return error(504, "Gateway timeout") if is_large else None

    llm.interfere = time_out
    sentences = await verify(f"Mars has two moons. {FALSE}")
    assert [sentence.label for sentence in sentences] == [Label.SUPPORTED, Label.REFUTED]


async def test_overload_is_an_outage_even_if_a_small_request_passes(verify, llm):
    llm.fail(VERIFY, lambda: error(503, "Queue full"))
    with pytest.raises(DependencyDown):
        await verify(f"Mars has two moons. {FALSE}")


FILLER = "Visitors to the Eiffel Tower praised its {} lift in a survey of summer guests. " * 8
LONG_EVIDENCE = [
    Passage(title="Eiffel Tower", text="The Eiffel Tower is in Paris."),
    *(Passage(title="Eiffel Tower", text=FILLER.replace("{}", f"{n}th")) for n in range(4, 12)),
]
OVERFLOWS = {
    "vLLM": lambda: error(400, "This model's maximum context length is 2048", param="input_tokens"),
    "old vLLM": lambda: web.json_response({"message": "maximum context length"}, status=400),
    "llama.cpp": lambda: error(400, "Too long", type="exceed_context_size_error"),
    "llama.cpp, bare": lambda: error(500, "Internal error"),
    "OpenAI": lambda: error(400, "Too long", code="context_length_exceeded"),
    "clamped": lambda: completion('{"1": {"evi', "length", written=5),
}


@pytest.mark.parametrize("reply", OVERFLOWS.values(), ids=OVERFLOWS)
async def test_an_overflow_costs_evidence_and_never_the_claim(verify, llm, reply):
    def overflow(step, body):
        return reply() if step == VERIFY and len(body["messages"][1]["content"]) > 3000 else None

    llm.interfere = overflow
    [sentence] = await verify(FALSE, evidence=LONG_EVIDENCE)
    sent = llm.data_of(VERIFY)
    assert sentence.label is Label.REFUTED
    assert len(sent[-1]["evidence"]) < len(sent[0]["evidence"])
    assert all(data["claims"] == {"1": FALSE} for data in sent)


async def test_a_claim_that_never_fits_is_unchecked(verify, llm):
    llm.fail(VERIFY, OVERFLOWS["vLLM"])
    [sentence] = await verify(FALSE)
    assert (sentence.label, sentence.reason) == (Label.UNCHECKED, "context_window_too_small")


async def test_prompts_fit_the_window_before_they_are_sent(llm, message):
    """Ollama would cut them without a word."""
    llm.models = [{"id": MODEL, "max_model_len": 1400}]
    async with Checker(**llm.settings(correct=False)) as checker:
        verdict = await checker.verify(message(FALSE, evidence=LONG_EVIDENCE))
    assert verdict.label is Label.REFUTED
    for _, body in llm.requests:
        instructions, data = (part["content"] for part in body["messages"])
        assert Chat(instructions, data, {}, body["max_tokens"]).tokens <= 1400


async def test_requests_are_bounded_and_never_mix_messages(llm, message):
    async def dawdle(step, body):
        await asyncio.sleep(0.02)

    async with Checker(**llm.settings(correct=False, llm_concurrency=2)) as checker:
        llm.interfere = dawdle
        posts = [message(f"Mars has {count} moons.") for count in range(3, 13)]
        await asyncio.gather(*map(checker.verify, posts))
    assert llm.most_at_once == 2
    assert [len(data["claims"]) for data in llm.data_of(VERIFY)] == [1] * 10


async def test_a_long_answer_shares_its_calls(verify, llm):
    text = " ".join(
        f"Mars has two moons, and the Nile flows through {n} African countries."
        if n % 4 == 0
        else f"Mars has {n} moons."
        for n in range(3, 27)
    )
    sentences = await verify(text)
    assert sum(sentence.route == "element" for sentence in sentences) == 6
    assert llm.calls["refinement"]
    assert llm.calls.total() <= len(sentences)
