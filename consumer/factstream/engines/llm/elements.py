"""Asks for a claim's elements, and for groups of them as claims."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from factstream.engines.llm.asking import Answer, Given, Step, Unusable, ask
from factstream.engines.llm.server import LLMServer
from factstream.language.en.paraphrase import adds_nothing, occurs
from factstream.verify.steps import Finding
from factstream_schemas import Element

_MAX_ELEMENTS = 12

_Subgraph = tuple[str, Sequence[Element]]


class LLMElements:
    def __init__(self, server: LLMServer) -> None:
        self._server = server

    async def extract(self, claims: Sequence[str]) -> list[list[Element] | Finding]:
        return await ask(self._server, _Extraction(), claims)

    async def refine(self, subgraphs: Sequence[_Subgraph]) -> list[str | Finding]:
        return await ask(self._server, _Refinement(), subgraphs)


class _Link(Answer):
    head: str
    tail: str
    statement: str


class _Links(Answer):
    elements: list[_Link] = Field(max_length=_MAX_ELEMENTS)


class _Extraction(Step[str, list[Element]]):
    name = "extraction"
    per_call = 8

    def data(self, inputs: dict[str, str]) -> dict[str, Any]:
        return {"claims": inputs}

    def answer_type(self, inputs: Sequence[str]) -> type[Answer]:
        return _Links

    def answer_tokens(self, item: str) -> int:
        return min(160 + 2 * len(item), 900)

    def read(self, item: str, given: Given, inputs: Sequence[str]) -> list[Element]:
        elements: list[Element] = []
        for link in given.answer.elements:
            if not (occurs(link.head, item) and occurs(link.tail, item)):
                raise Unusable("a head or a tail was not copied from the claim")
            hypothesis = " ".join(link.statement.split()) or item
            element = Element(head=link.head.strip(), tail=link.tail.strip(), hypothesis=hypothesis)
            if element not in elements:
                elements.append(element)
        return elements


class _Refined(Answer):
    claim: str


class _Refinement(Step[_Subgraph, str]):
    name = "refinement"
    per_call = 8

    def data(self, inputs: dict[str, _Subgraph]) -> dict[str, Any]:
        return {
            "items": {
                key: {"sentence": claim, "undecided": _hypotheses(elements)}
                for key, (claim, elements) in inputs.items()
            }
        }

    def answer_type(self, inputs: Sequence[_Subgraph]) -> type[Answer]:
        return _Refined

    def answer_tokens(self, item: _Subgraph) -> int:
        return 48 + len(item[0]) // 2

    def read(self, item: _Subgraph, given: Given, inputs: Sequence[_Subgraph]) -> str:
        claim, parts = item[0], " ".join(_hypotheses(item[1]))
        refined = " ".join(given.answer.claim.split())
        # It becomes a search, so it may hold no fact of the model's own.
        return refined if adds_nothing(refined, f"{claim} {parts}") else parts


def _hypotheses(elements: Sequence[Element]) -> list[str]:
    return list(dict.fromkeys(element.hypothesis for element in elements))
