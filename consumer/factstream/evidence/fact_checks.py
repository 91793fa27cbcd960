"""Finds the fact-checks that are close to a text, by meaning and by words."""

import math
from functools import cache

from factstream.evidence.index.words import terms_of
from factstream.evidence.protocols import FactCheck, FactCheckHit, FactCheckIndex, Vectors


def search_fact_checks(
    index: FactCheckIndex, query: str, vector: Vectors, k: int
) -> list[FactCheckHit]:
    """Return the best k of each retriever. Blocks."""

    rarity = cache(index.rarity)

    def weight(terms: set[str], power: int = 2) -> float:
        return sum(rarity(term) ** power for term in terms)

    asked, found = set(terms_of(query)), []
    for check, similarity in index.near(query, vector, k):
        assert isinstance(check, FactCheck)
        claim, title = set(terms_of(check.text)), set(terms_of(check.title))
        shared, core = weight(asked & (claim | title)), claim & title or claim
        by_words = shared / (math.sqrt(weight(asked) * weight(claim | title)) or 1)
        of_core = weight(asked & core, 1) / (weight(core, 1) or 1)
        found.append(FactCheckHit(check, similarity, by_words, shared, of_core, len(index)))
    return found
