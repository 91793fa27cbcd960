"""factstream's wire models."""

from factstream_schemas.dead_letter import DeadLetter, DeadLetterReason, Header
from factstream_schemas.latest import LatestResults, Version
from factstream_schemas.message import Message, Passage, Passages, Turn
from factstream_schemas.results import (
    UNGROUNDED_BELOW,
    Citation,
    Correction,
    Deletion,
    Edit,
    Element,
    FactCheckMatch,
    Label,
    Note,
    Origin,
    RefinedClaim,
    Result,
    Route,
    SentenceCorrection,
    SentenceVerdict,
    Source,
    Stance,
    Verdict,
    result_id,
)
from factstream_schemas.topics import Topics, result_key
from factstream_schemas.wire import Output, parse_output, to_json

__all__ = [
    "UNGROUNDED_BELOW",
    "Citation",
    "Correction",
    "DeadLetter",
    "DeadLetterReason",
    "Deletion",
    "Edit",
    "Element",
    "FactCheckMatch",
    "Header",
    "Label",
    "LatestResults",
    "Message",
    "Note",
    "Origin",
    "Output",
    "Passage",
    "Passages",
    "RefinedClaim",
    "Result",
    "Route",
    "SentenceCorrection",
    "SentenceVerdict",
    "Source",
    "Stance",
    "Topics",
    "Turn",
    "Verdict",
    "Version",
    "parse_output",
    "result_id",
    "result_key",
    "to_json",
]
