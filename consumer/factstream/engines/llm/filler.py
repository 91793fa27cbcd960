"""Asks what belongs in a claim's masks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field

from factstream.correct.steps import Blank, FillingFailed
from factstream.engines.llm.asking import Answer, Given, Step, ask
from factstream.engines.llm.server import LLMServer
from factstream.language.sentences import split_sentences
from factstream.verify.steps import Finding

_MAX_FILLS = 3


class LLMFiller:
    def __init__(self, server: LLMServer) -> None:
        self._server = server

    async def fill(self, blanks: Sequence[Blank]) -> list[list[str]]:
        answers = await ask(self._server, _Filling(), blanks)
        failures = [answer for answer in answers if isinstance(answer, Finding)]
        if failures and len(failures) == len(answers):
            raise FillingFailed(failures[0].reason)
        return [[] if isinstance(answer, Finding) else answer for answer in answers]


class _Fills(Answer):
    fills: list[str] = Field(max_length=_MAX_FILLS)


class _Filling(Step[Blank, list[str]]):
    name = "filling"
    per_call = 50  # The most masks that a claim can have.

    def data(self, inputs: dict[str, Blank]) -> dict[str, Any]:
        return {
            "evidence": list(dict.fromkeys(blank.evidence for blank in inputs.values())),
            "blanks": {
                key: f"{blank.claim[: blank.mask.start]}____{blank.claim[blank.mask.end :]}"
                for key, blank in inputs.items()
            },
        }

    def answer_type(self, inputs: Sequence[Blank]) -> type[Answer]:
        return _Fills

    def answer_tokens(self, item: Blank) -> int:
        return 56

    def read(self, item: Blank, given: Given, inputs: Sequence[Blank]) -> list[str]:
        # M2C+ admits only what the evidence has, so these need no check of their own.
        return [" ".join(fill.split()) for fill in given.answer.fills if fill.strip()]

    def shrunk(self, item: Blank) -> Blank | None:
        sentences = split_sentences(item.evidence)
        if len(sentences) < 2:
            return None
        return replace(item, evidence=item.evidence[: sentences[-2].end])
