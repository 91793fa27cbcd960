"""At start-up: is the server there, are the key and the model right, and what does it accept?"""

import logging
from dataclasses import dataclass
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

from factstream.engines.llm.chat import Chat, Completion, Overflow, Rejected
from factstream.engines.llm.server import LLMServer
from factstream.engines.llm.settings import EngineSettings
from factstream.runtime.errors import FactstreamError
from factstream.runtime.http import Reply
from factstream.runtime.urls import redacted, secrets_in

logger = logging.getLogger(__name__)

_GREETING = Chat(
    instructions='Answer in JSON: {"ready": true}',
    data="Are you ready?",
    schema={
        "type": "object",
        "properties": {"ready": {"type": "boolean"}},
        "required": ["ready"],
        "additionalProperties": False,
    },
    # With less, a model that thinks first is cut off, which some servers report as a bad request.
    max_tokens=512,
)
# Servers differ in how thinking is turned off, and hosted ones refuse a field they do not know.
# Thinking comes first, since some take the other fields only while it is off.
_OPTIONS: dict[str, Any] = {
    "reasoning_effort": "none",
    "chat_template_kwargs": {"enable_thinking": False, "thinking": False},
    "logprobs": True,
    "temperature": 0,
}
_THINKING_TOKENS = 4096
_MIN_WINDOW = 1024
_MODELS_SHOWN = 10
_NO_JSON = (
    "The LLM did not answer a test in JSON, so sentences will be unchecked. Its server must follow "
    "response_format, and keep a model's thoughts out of the reply."
)
_NO_LOGPROBS = (
    "The LLM server gives no log-probabilities, so --min-refutation-confidence cannot hold back a "
    "refutation that the model is unsure of."
)


class _Model(BaseModel):
    id: str
    window: int | None = Field(
        None, validation_alias=AliasChoices("max_model_len", AliasPath("meta", "n_ctx"))
    )


class _Models(BaseModel):
    data: list[_Model]


@dataclass(frozen=True)
class Shortcomings:
    """What a server that answers still lacks, each in words for its operator."""

    no_json: str | None
    no_logprobs: str | None


async def handshake(server: LLMServer, settings: EngineSettings) -> Shortcomings:
    """Raises DependencyDown for what may pass, and FactstreamError for a wrong setting."""
    models = await server.service.call("probe", "GET", "models", _read_models, params=server.query)
    own = [model for model in models if model.id == server.model or len(models) == 1]
    windows = [settings.llm_context_tokens, *(model.window for model in own)]
    server.window = min(filter(None, windows), default=server.window)
    _require_room(server)
    try:
        greeting = await _negotiate(server)
        greeting = await _make_room_to_think(server, settings, greeting)
    except Rejected as rejection:
        raise FactstreamError(_explain(rejection, server, settings, models)) from None
    except Overflow:
        raise FactstreamError(f"{server.service.description} has no room for a prompt.") from None
    if len(models) == 1 and server.model not in models[0].id:
        # llama.cpp answers to any name, and the records would name a model that never saw them.
        raise FactstreamError(_unknown_model(server, models))

    logger.info(
        "Using %s for %s: %s.",
        server.service.description,
        ", ".join(settings.steps_by_llm),
        describe_model(server),
    )
    in_json = (greeting.text or "").lstrip().startswith("{")
    guarded = greeting.has_logprobs or "verification" not in settings.steps_by_llm
    found = Shortcomings(None if in_json else _NO_JSON, None if guarded else _NO_LOGPROBS)
    for shortcoming in filter(None, (found.no_json, found.no_logprobs)):
        logger.warning("%s", shortcoming)
    return found


def describe_model(server: LLMServer) -> str:
    thinking = f", {server.thinking_tokens:,} of them to think" if server.thinking_tokens else ""
    return f"{server.model!r}, with a window of {server.window:,} tokens{thinking}"


def _require_room(server: LLMServer) -> None:
    if server.window - server.thinking_tokens < _MIN_WINDOW:
        thinking = server.thinking_tokens
        extra = f" beside {thinking:,} to think (--llm-thinking-tokens)" if thinking else ""
        raise FactstreamError(
            f"{server.service.description} has a context window of {server.window} tokens, and "
            f"the prompts need at least {_MIN_WINDOW:,}{extra}."
        )


def _read_models(reply: Reply) -> list[_Model]:
    """Not every server lists its models, or lets every key do so."""
    if reply.status == 429 or reply.status > 501:
        raise reply.failure()
    try:
        return _Models.model_validate_json(reply.body).data
    except ValidationError:
        return []


async def _negotiate(server: LLMServer) -> Completion:
    """Leave the server with all the options that it takes."""
    server.options = _OPTIONS
    if greeting := await _greet(server):
        return greeting
    server.options = {}
    if not (greeting := await _greet(server)):
        server.length_field = "max_completion_tokens"
        greeting = await server.send("probe", _GREETING)
    for name, value in _OPTIONS.items():
        greeting = await _try_option(server, name, value) or greeting
    return greeting


async def _make_room_to_think(
    server: LLMServer, settings: EngineSettings, greeting: Completion
) -> Completion:
    """Thoughts count against a reply's limit. Return a greeting that had the room."""
    thinks = greeting.shows_thinking
    usual = min(_THINKING_TOKENS, server.window // 2) if thinks else 0
    given = settings.llm_thinking_tokens
    server.thinking_tokens = usual if given is None else given
    _require_room(server)
    if not thinks:
        return greeting
    # Its server refused "none" or ignores it, and the default effort is higher.
    low = await _try_option(server, "reasoning_effort", "low")
    return low or await server.send("probe", _GREETING)


async def _try_option(server: LLMServer, name: str, value: Any) -> Completion | None:
    before, server.options = server.options, server.options | {name: value}
    if not (greeting := await _greet(server)):
        server.options = before
    return greeting


async def _greet(server: LLMServer) -> Completion | None:
    try:
        return await server.send("probe", _GREETING)
    except Rejected as rejection:
        if rejection.blames_request:
            return None
        raise


def _explain(
    rejection: Rejected, server: LLMServer, settings: EngineSettings, models: list[_Model]
) -> str:
    refusal = f"{server.service.description} {rejection}"
    key = settings.llm_api_key
    if rejection.status in (401, 403):
        problem = "The key is wrong, or not for this model" if key else "It needs a key"
        return f"{refusal}. {problem}: set FACTSTREAM_LLM_API_KEY."
    if models and all(model.id != server.model for model in models):
        return _unknown_model(server, models)
    secrets = secrets_in(str(settings.llm_url)) | {key.get_secret_value() if key else ""}
    said = redacted(rejection.explanation, secrets)
    quoted = f": {said[:300]!r}" if said else ""
    return f"{refusal}{quoted}. Check --llm-model, and --llm-url, which usually ends in /v1."


def _unknown_model(server: LLMServer, models: list[_Model]) -> str:
    names = ", ".join(repr(model.id) for model in models[:_MODELS_SHOWN])
    more = ", and more" if len(models) > _MODELS_SHOWN else ""
    return f"{server.service.description} has no model {server.model!r}. It has {names}{more}."
