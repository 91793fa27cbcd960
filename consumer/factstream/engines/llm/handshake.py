"""At start-up: is the server there, are the key and the model right, and what does it accept?"""

import logging
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

from factstream.engines.llm.chat import Chat, Completion, Overflow, Rejected
from factstream.engines.llm.server import LLMServer
from factstream.engines.llm.settings import EngineSettings
from factstream.runtime.errors import FactstreamError
from factstream.runtime.http import Reply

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
    max_tokens=32,
)
# Servers differ in how thinking is turned off, and hosted ones refuse a field they do not know.
_OPTIONS: dict[str, Any] = {
    "temperature": 0,
    "logprobs": True,
    "chat_template_kwargs": {"enable_thinking": False, "thinking": False},
    "reasoning_effort": "none",
}
_MIN_WINDOW = 1024
_MODELS_SHOWN = 10


class _Model(BaseModel):
    id: str
    window: int | None = Field(
        None, validation_alias=AliasChoices("max_model_len", AliasPath("meta", "n_ctx"))
    )


class _Models(BaseModel):
    data: list[_Model]


async def shake_hands(server: LLMServer, settings: EngineSettings) -> None:
    """Raises DependencyDown for what may pass, and FactstreamError for a wrong setting."""
    models = await server.service.call("probe", "GET", "models", _read_models, params=server.query)
    try:
        greeting = await _negotiate(server)
    except Rejected as rejection:
        raise FactstreamError(_explain(rejection, server, settings, models)) from None
    except Overflow:
        raise FactstreamError(f"{server.service.description} has no room for a prompt.") from None
    if len(models) == 1 and server.model not in models[0].id:
        # llama.cpp answers to any name, and the records would name a model that never saw them.
        raise FactstreamError(_unknown_model(server, models))

    own = [model for model in models if model.id == server.model or len(models) == 1]
    windows = [settings.llm_context_tokens, *(model.window for model in own)]
    server.window = min(filter(None, windows), default=server.window)
    if server.window < _MIN_WINDOW:
        raise FactstreamError(
            f"{server.service.description} has a context window of {server.window} tokens, and "
            f"the prompts need at least {_MIN_WINDOW:,}."
        )
    logger.info(
        "Using %s for %s: %r, with a window of %s tokens.",
        server.service.description,
        ", ".join(settings.steps_by_llm),
        server.model,
        f"{server.window:,}",
    )
    if not (greeting.text or "").lstrip().startswith("{"):
        logger.warning(
            "The LLM did not answer a test in JSON. If its server ignores response_format, or "
            "the model thinks first, sentences will be unchecked."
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
    if not await _greet(server):
        server.length_field = "max_completion_tokens"
    greeting = await server.send("probe", _GREETING)
    for name, value in _OPTIONS.items():
        server.options[name] = value
        if accepted := await _greet(server):
            greeting = accepted
        else:
            del server.options[name]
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
    said = rejection.explanation
    said = said.replace(key.get_secret_value(), "***") if key else said
    quoted = f": {said[:300]!r}" if said else ""
    return f"{refusal}{quoted}. Check --llm-model, and --llm-url, which usually ends in /v1."


def _unknown_model(server: LLMServer, models: list[_Model]) -> str:
    names = ", ".join(repr(model.id) for model in models[:_MODELS_SHOWN])
    more = ", and more" if len(models) > _MODELS_SHOWN else ""
    return f"{server.service.description} has no model {server.model!r}. It has {names}{more}."
