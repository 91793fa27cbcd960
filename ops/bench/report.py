"""One line of the benchmarks' table."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Row:
    work: str
    figures: str
    """What was measured, with units: ours first, then what it is compared with."""
    value: float
    unit: str = "×"
    target: tuple[Literal["≥", "≤"], float] | None = None

    @property
    def is_met(self) -> bool:
        if self.target is None:
            return True
        relation, bound = self.target
        return self.value >= bound if relation == "≥" else self.value <= bound

    def __str__(self) -> str:
        target = f"{self.target[0]} {self.target[1]:g}{self.unit}" if self.target else ""
        result = f"{self.value:.3g}{self.unit}{'' if self.is_met else ', missed'}"
        return f"| {self.work} | {self.figures} | {result} | {target} |"
