"""factstream's wire models."""

from factstream_schemas.message import Message, Passage
from factstream_schemas.results import (
    Citation,
    Correction,
    Deletion,
    Edit,
    Element,
    Label,
    Origin,
    RefinedClaim,
    Result,
    Route,
    SentenceCorrection,
    SentenceVerdict,
    Source,
    Verdict,
    result_id,
)

__all__ = [
    "Citation",
    "Correction",
    "Deletion",
    "Edit",
    "Element",
    "Label",
    "Message",
    "Origin",
    "Passage",
    "RefinedClaim",
    "Result",
    "Route",
    "SentenceCorrection",
    "SentenceVerdict",
    "Source",
    "Verdict",
    "result_id",
]
