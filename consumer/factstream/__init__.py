"""A streaming fact-checker."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from factstream.checker.checker import Checker

__all__ = ["Checker"]


def __getattr__(name: str) -> object:
    # Model libraries take seconds to import, which `--help` must not pay.
    if name == "Checker":
        from factstream.checker.checker import Checker

        return Checker
    raise AttributeError(f"module 'factstream' has no attribute '{name}'")
