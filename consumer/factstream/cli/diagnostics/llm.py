"""Does the LLM server answer, with this key and this model?"""

from collections.abc import AsyncIterator

from factstream.cli.diagnostics.diagnosis import Diagnosis
from factstream.engines.llm.handshake import shake_hands
from factstream.engines.llm.server import LLMServer
from factstream.engines.llm.settings import EngineSettings
from factstream.runtime.errors import DependencyDown
from factstream.runtime.metrics import CheckerMetrics

_SECONDS = 20


async def check_llm(settings: EngineSettings) -> AsyncIterator[Diagnosis]:
    if settings.engine != "llm":
        if settings.llm_url:
            yield Diagnosis("note", "LLM", "--llm-url is not used without --engine llm.")
        else:
            yield Diagnosis("skip", "LLM", "The engine is local.")
        return
    impatient = {"llm_attempts": 1, "llm_timeout": min(_SECONDS, settings.llm_timeout)}
    server = LLMServer(settings.model_copy(update=impatient), CheckerMetrics())
    try:
        await shake_hands(server, settings)
    except DependencyDown as error:
        yield Diagnosis("FAIL", "LLM", f"{error} Start it, let it load, or correct --llm-url.")
    else:
        model = f"{server.model!r}, with a window of {server.window:,} tokens"
        yield Diagnosis("ok", "LLM", f"{server.service.description} answers as {model}.")
    finally:
        await server.service.close()
