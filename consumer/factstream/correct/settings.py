"""Settings for correction."""

from typing import Literal

from pydantic import BaseModel, Field

from factstream.records import to_correct
from factstream_schemas import Verdict


class CorrectSettings(BaseModel):
    correct: bool = Field(True, description="Suggest a correction for each refuted message.")
    remove_unsupported: bool = Field(
        False,
        description="Also offer to delete from an LLM's answer what its own context does not "
        "support.",
    )
    masker: Literal["diversity", "entity", "heuristic", "random"] = Field(
        "diversity", description="How the spans to rewrite are chosen."
    )
    max_masks: int = Field(10, ge=1, le=50, description="M2C's m: spans tried in each claim.")
    mask_relevance: float = Field(
        0.3,
        ge=0,
        le=1,
        description="M2C's α: the diversity masker's weight on relevance, against variety.",
    )
    correction_passages: int = Field(
        3, ge=1, le=10, description="M2C's p: passages that each retriever corrects from."
    )
    entailment_weight: float = Field(
        0.5,
        ge=0,
        le=1,
        description="M2C's λ: a candidate's weight on entailment, against staying close.",
    )


def calls_for_correction(settings: CorrectSettings, verdict: Verdict) -> bool:
    sentences = to_correct(verdict, remove_unsupported=settings.remove_unsupported)
    return settings.correct and bool(sentences)
