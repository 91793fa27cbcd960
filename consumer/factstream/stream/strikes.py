"""Finds a record that kills the process, by a note that is committed with each offset.

A dying worker can record nothing. So a partition's owner commits the note that would be true if it
died now, and takes it back when it lets go in good order. It does no I/O.
"""

import re
from dataclasses import dataclass
from typing import Self

# Once may be a lost machine or an operator's kill.
_STRIKES = 2
_NOTE = re.compile(r"factstream/1 deaths=(\d{1,9}) alone=(\d{1,9})")


@dataclass
class Strikes:
    deaths: int = 0
    """Owners in a row that died without finishing the partition's first record."""
    alone: int = 0
    """How many of them were working on that record and nothing else."""

    @classmethod
    def read(cls, note: str) -> Self:
        found = _NOTE.fullmatch(note)
        return cls(*map(int, found.groups())) if found else cls()

    def note(self, *, holding: bool, running_alone: bool) -> str:
        deaths, alone = self.deaths + holding, self.alone + (holding and running_alone)
        return f"factstream/1 deaths={deaths} alone={alone}"

    @property
    def suspicious(self) -> bool:
        return self.deaths >= _STRIKES

    @property
    def proven(self) -> bool:
        return self.alone >= _STRIKES
