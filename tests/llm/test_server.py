"""Every prompt, and a Kafka round trip, against the server that `make test-llm` names.

With none named they run against the scripted one. They prove the protocol, not the accuracy: any
model that keeps to the schemas passes. `-s` prints what it answered.
"""

import json
import os
from datetime import UTC, datetime

import jsonschema
import pytest

from factstream import Checker
from factstream.correct.steps import MaskedClaim
from factstream.engines.llm.server import LLMServer
from factstream.evidence.protocols import Hit
from factstream.language.markup import find_sentences
from factstream.language.spans import Span
from factstream.verify.steps import Inquiry
from factstream_schemas import Element, Label, Message, Passage
from harness import KafkaCluster
from llm_server import ScriptedLLM

# Read at import, since the tests run without the developer's settings.
NAMED = {
    name: value
    for name in ("llm_url", "llm_model", "llm_api_key", "llm_context_tokens", "llm_timeout")
    if (value := os.environ.get(f"FACTSTREAM_{name.upper()}")) and os.environ.get("TEST_LLM")
}
TRUE, FALSE = "The Eiffel Tower is in Paris.", "The Eiffel Tower is in Rome."
BOTH = "The Eiffel Tower is in Rome, and Mars has two moons."
HITS = [Hit("tower", "Eiffel Tower", f"{TRUE} It opened in 1889.", None, None, "index")]
ELEMENT = Element(head="Mars", tail="two moons", hypothesis="Mars has two moons.")


def inquiry(statement, part_of=None):
    return Inquiry(statement, HITS, datetime.now(UTC), 0.8, part_of)


PROMPTS = {
    "checkworthiness": lambda engine: engine.verify_steps.claim_finder.find_claims(
        find_sentences(f"{TRUE} It opened in 1889. I love that view."), None
    ),
    "extraction": lambda engine: engine.verify_steps.extractor.extract([BOTH]),
    "direct_verification": lambda engine: engine.verify_steps.verifier.verify(
        [inquiry(TRUE), inquiry(FALSE)]
    ),
    "element_verification": lambda engine: engine.verify_steps.verifier.verify(
        [inquiry(FALSE, BOTH)]
    ),
    "refinement": lambda engine: engine.verify_steps.refiner.refine([(BOTH, [ELEMENT])]),
    "filling": lambda engine: engine.correct_steps().filler.fill(
        MaskedClaim(FALSE, (Span(23, 27),), (TRUE,))
    ),
}


@pytest.fixture(scope="module")
async def served():
    async with ScriptedLLM().running() as scripted:
        settings = {"engine": "llm", **NAMED} if os.environ.get("TEST_LLM") else scripted.settings()
        async with Checker(**settings) as checker:
            yield checker


@pytest.fixture
def exchanges(monkeypatch):
    recorded, send = [], LLMServer.send

    async def recording(server, step, chat):
        completion = await send(server, step, chat)
        recorded.append((step, chat, completion))
        return completion

    monkeypatch.setattr(LLMServer, "send", recording)
    return recorded


@pytest.mark.parametrize("step", PROMPTS)
async def test_the_server_holds_the_model_to_the_prompts_schema(served, exchanges, step):
    outputs = await PROMPTS[step](served._resources.engine)
    assert {name for name, _, _ in exchanges} == {step}
    print(f"\n{step}: {outputs}")
    for _, chat, completion in exchanges:
        [choice], usage = completion.choices, completion.usage
        print(f"  {choice.finish_reason}, {usage and usage.by_kind()}: {choice.message.content!r}")
        assert not usage or usage.prompt_tokens + chat.max_tokens <= chat.tokens
        if choice.finish_reason == "length":  # A small model rambles inside a string.
            assert "".join(choice.message.content.split()).startswith('{"1":{')
        else:
            jsonschema.validate(json.loads(completion.text), chat.schema)


async def test_a_post_goes_through_kafka_to_a_verdict(served, exchanges, kafka, kafka_topics):
    post = Message(id="p1", text=FALSE, evidence=[Passage(id="tower", text=TRUE)])
    async with KafkaCluster(kafka_topics, kafka) as cluster, cluster.worker(served):
        record = await cluster.send(post.model_dump_json().encode())
        await cluster.committed_past(record)
        [verdict] = await cluster.outputs(kafka_topics.verdicts_topic)
        corrections = await cluster.outputs(kafka_topics.corrections_topic)
    print(f"\n{verdict.label}: {verdict.sentences} {corrections}")
    assert exchanges
    assert (verdict.message_id, verdict.provenance["engine"]) == ("p1", "llm")
    assert len(corrections) == (verdict.label is Label.REFUTED)
