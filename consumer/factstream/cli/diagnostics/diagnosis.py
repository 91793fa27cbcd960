"""What a check found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Diagnosis:
    status: Literal["ok", "note", "FAIL", "skip"]
    subject: str
    detail: str
    """For a failure: its cause, and how to fix it."""
