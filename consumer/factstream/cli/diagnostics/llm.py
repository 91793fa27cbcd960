"""Does the LLM server answer, with this key and this model?"""

from collections.abc import AsyncIterator

from factstream.cli.diagnostics.diagnosis import Diagnosis
from factstream.engines.llm.chat import NoCredit
from factstream.engines.llm.handshake import describe_model, handshake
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
        lacks = await handshake(server, settings)
    except DependencyDown as error:
        is_up = isinstance(error.__cause__, NoCredit)
        advice = "" if is_up else " Start it, let it load, or correct --llm-url."
        yield Diagnosis("FAIL", "LLM", f"{error}{advice}")
    else:
        if lacks.no_json:
            yield Diagnosis("FAIL", "LLM", lacks.no_json)
        else:
            answers = f"{server.service.description} answers as {describe_model(server)}."
            yield Diagnosis("ok", "LLM", answers)
        if lacks.no_logprobs:
            yield Diagnosis("note", "LLM", lacks.no_logprobs)
    finally:
        await server.service.close()
