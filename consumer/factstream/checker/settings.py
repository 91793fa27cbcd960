"""Everything that decides a Checker's results."""

from pydantic import BaseModel, ConfigDict, Field

from factstream.correct.settings import CorrectSettings
from factstream.engines.llm.settings import EngineSettings
from factstream.engines.local.settings import LocalEngineSettings
from factstream.evidence.settings import EvidenceSettings
from factstream.verify.settings import VerifySettings


class CacheSettings(BaseModel):
    cache_megabytes: int = Field(
        100, ge=0, description="Memory for reusing the results of repeated claims. 0 turns it off."
    )


class CheckerSettings(
    CacheSettings,
    EngineSettings,
    LocalEngineSettings,
    CorrectSettings,
    VerifySettings,
    EvidenceSettings,
):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)
