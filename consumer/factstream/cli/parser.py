"""An argument parser whose errors repeat no secret from the command line."""

import argparse
import re
import sys
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import takewhile
from typing import Any, NoReturn

from factstream.runtime.urls import with_shown_urls

_FLAG = re.compile(r"(--[\w-]+)(?:=\S*)?")


class Parser(argparse.ArgumentParser):
    def parse_known_args(
        self, args: Iterable[str] | None = None, namespace: Any = None
    ) -> tuple[Any, list[str]]:
        """Refuse an unknown flag first, or argparse would quote its value as a stray argument."""
        words = list(sys.argv[1:] if args is None else args)
        own = words[:1] if self._subparsers else takewhile(lambda word: word != "--", words)
        for flag in (found[1] for found in map(_FLAG.fullmatch, own) if found):
            if flag not in self._option_string_actions:
                self.error(f"unknown flag {flag}.{self._hint(flag)}")
        return super().parse_known_args(words, namespace)

    def error(self, message: str) -> NoReturn:
        super().error(with_shown_urls(message))

    def _hint(self, flag: str) -> str:
        if self._subparsers:
            return " Flags go after the command."
        similar = get_close_matches(flag, self._option_string_actions, n=1, cutoff=0.8)
        return f" Did you mean {similar[0]}?" if similar else ""
