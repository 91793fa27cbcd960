"""Settings for the index and its retrievers."""

from pathlib import Path

from pydantic import BaseModel, Field


class EvidenceSettings(BaseModel):
    index: Path | None = Field(None, description="The folder of an evidence index.")
