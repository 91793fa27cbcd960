"""Finds a claim's elements, and rewrites groups of them as claims, from its clauses."""

import asyncio
from collections.abc import Sequence

from factstream.language.en.clauses import split_clauses
from factstream.language.en.links import find_links
from factstream.language.en.words import stems
from factstream.verify.steps import Finding
from factstream_schemas import Element


class ClauseElements:
    async def extract(self, claims: Sequence[str]) -> list[list[Element] | Finding]:
        return await asyncio.to_thread(lambda: [find_elements(claim) for claim in claims])

    async def refine(
        self, subgraphs: Sequence[tuple[str, Sequence[Element]]]
    ) -> list[str | Finding]:
        return await asyncio.to_thread(lambda: [_refined(group) for _, group in subgraphs])


def _refined(elements: Sequence[Element]) -> str:
    """Join the elements' hypotheses, less those that another says too."""
    said = {element.hypothesis: stems(element.hypothesis) for element in elements}
    return " ".join(h for h, own in said.items() if not any(own < other for other in said.values()))


def find_elements(claim: str) -> list[Element]:
    by_clause = [
        [Element(head=a, tail=b, hypothesis=stated) for a, b, stated in find_links(clause)]
        for clause in split_clauses(claim)
    ]
    # A clause with no element would go unverified, so such a claim is verified whole.
    return [element for elements in by_clause for element in elements] if all(by_clause) else []
