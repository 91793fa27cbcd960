"""An OpenAI-compatible server that answers each prompt by a script, and fails on request."""

import asyncio
import json
import re
from collections import Counter
from contextlib import asynccontextmanager

from aiohttp import web

from loopback import serving

MODEL = "scripted/model"
KEY = "sk-scripted-0123456789"


def error(status, message, **fields):
    return web.json_response({"error": {"message": message, **fields}}, status=status)


def completion(content, finish_reason="stop", written=20, thoughts=None, **choice):
    message = {"role": "assistant", "content": content, "reasoning": thoughts}
    return web.json_response(
        {
            "choices": [{"message": message, "finish_reason": finish_reason, **choice}],
            "usage": {
                "prompt_tokens": 100,
                "completion_tokens": written,
                "prompt_tokens_details": {"cached_tokens": 48},
            },
        }
    )


async def stall(*_):
    await asyncio.Event().wait()


def words(text):
    return set(re.findall(r"\w+", text.lower()))


def sentences_of(data):
    return {
        key: f"{passage.get('title', '')} {text}"
        for passage in data["evidence"]
        for key, text in passage["sentences"].items()
    }


def rule_by_words(claim, data):
    """Supports what a sentence has all the words of, and refutes where one word differs."""
    claimed = words(claim["part"] if isinstance(claim, dict) else claim)
    missing, key = min((len(claimed - words(s)), key) for key, s in sentences_of(data).items())
    label = {0: "supported", 1: "refuted"}.get(missing, "unknown")
    return {"evidence": [] if label == "unknown" else [key], "label": label}


def link_clauses(claim, data):
    """One element for each side of ", and", which leaves their graph disconnected."""
    clauses = [clause.rstrip(".") for clause in claim.split(", and ")]
    return {
        "elements": [
            {"head": clause.split()[0], "tail": clause.split()[-1], "statement": f"{clause}."}
            for clause in clauses
        ]
    }


def fill_from_evidence(blank, data):
    before = blank.partition("[MASK]")[0].split()[-1:]
    found = re.findall(rf"\b{re.escape(before[0])} (\w+)", data["evidence"][0]) if before else []
    return {"corrected": blank.replace("[MASK]", found[0]) if found else ""}


def inputs_of(step, data):
    if step == "checkworthiness":
        return {item["id"]: item["sentence"] for item in data["message"] if "id" in item}
    return data.get("claims") or data.get("items") or data.get("masked")


class ScriptedLLM:
    def __init__(self):
        self.reset()

    def reset(self):
        self.models = [{"id": MODEL, "max_model_len": 8192}]
        self.requests = []
        self.most_at_once = self._at_once = 0
        self.interfere = lambda step, body: None
        """Returns a response to send instead, or None. It may be async."""
        self.answers = {
            "checkworthiness": lambda sentence, data: {"kind": "fact", "rewritten": None},
            "extraction": link_clauses,
            "direct_verification": rule_by_words,
            "element_verification": rule_by_words,
            "refinement": lambda item, data: {"claim": " ".join(item["undecided"])},
            "filling": fill_from_evidence,
        }

    @property
    def calls(self):
        return Counter(step for step, _ in self.requests if step != "probe")

    def data_of(self, step):
        bodies = (body for name, body in self.requests if name == step)
        return [json.loads(body["messages"][1]["content"]) for body in bodies]

    def fail(self, step, response, times=None):
        """Answer the next `times` requests for the step, or all of them, with response()."""
        left = [times]

        def interfere(name, body):
            if step in (name, "any") and left[0] != 0:
                left[0] = left[0] and left[0] - 1
                return response()
            return None

        self.interfere = interfere

    @asynccontextmanager
    async def running(self, port=0):
        async with serving(self._handle, port) as self.url:
            yield self

    def think_first(self, tokens, *, shown):
        """Be a model that always thinks, and whose thoughts count against the reply's limit."""

        def interfere(step, body):
            needed = tokens // 10 if step == "probe" else tokens
            limit = body.get("max_tokens") or body["max_completion_tokens"]
            thoughts = "Hmm." if shown else None
            if limit < needed + 20:
                return completion(None, "length", limit, thoughts)
            answer = json.loads(self._answer(step, body).body)["choices"][0]["message"]["content"]
            return completion(answer, "stop", needed + 20, thoughts)

        self.interfere = interfere

    def settings(self, **changes):
        server = {"llm_url": f"{self.url}/v1", "llm_model": MODEL, "llm_api_key": KEY}
        return {"engine": "llm", **server, **changes}

    async def _handle(self, request):
        if request.headers.get("Authorization") != f"Bearer {KEY}":
            return error(401, f"Incorrect API key: {request.headers.get('Authorization')}")
        if request.path == "/v1/models" and self.models is not None:
            return web.json_response({"data": self.models})
        if request.path != "/v1/chat/completions":
            return web.json_response({"detail": "Not Found"}, status=404)
        body = await request.json()
        step = body["response_format"]["json_schema"]["name"]
        self.requests.append((step, body))
        self._at_once += 1
        self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            response = self.interfere(step, body)
            response = await response if asyncio.iscoroutine(response) else response
        finally:
            self._at_once -= 1
        return self._answer(step, body) if response is None else response

    def _answer(self, step, body):
        if step == "probe":
            tokens = [{"token": '{"ready": true}', "logprob": 0}]
            logprobs = {"content": tokens} if body.get("logprobs") else None
            return completion('{"ready": true}', logprobs=logprobs)
        data = json.loads(body["messages"][1]["content"])
        answer = self.answers[step]
        inputs = inputs_of(step, data)
        return completion(json.dumps({key: answer(item, data) for key, item in inputs.items()}))
