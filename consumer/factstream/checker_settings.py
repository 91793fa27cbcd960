"""Everything that decides a Checker's results."""

from pydantic import ConfigDict, Field

from factstream.evidence.settings import EvidenceSettings


class CheckerSettings(EvidenceSettings):
    model_config = ConfigDict(extra="forbid")

    device: str = Field("auto", description="Where models run: auto, cpu, cuda or cuda:N.")
    correct: bool = Field(True, description="Suggest a correction for each refuted message.")
