"""Everything that decides a Checker's results."""

from pydantic import ConfigDict

from factstream.correct.settings import CorrectSettings
from factstream.engines.llm.settings import EngineSettings
from factstream.engines.local.settings import LocalEngineSettings
from factstream.evidence.settings import EvidenceSettings
from factstream.verify.settings import VerifySettings


class CheckerSettings(
    EngineSettings, LocalEngineSettings, CorrectSettings, VerifySettings, EvidenceSettings
):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)
