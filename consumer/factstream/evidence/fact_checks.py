"""Finds the fact-checks that are close to a text, by meaning and by words."""

import math
from itertools import chain

from factstream.evidence.index.words import terms_of
from factstream.evidence.protocols import FactCheck, FactCheckHit, FactCheckIndex, Vectors


def search_fact_checks(
    index: FactCheckIndex, query: str, vector: Vectors, k: int
) -> list[FactCheckHit]:
    """Return the best k of each retriever. Blocks."""
    asked, near = set(terms_of(query)), index.near(query, vector, k)
    words = [(set(terms_of(check.text)), set(terms_of(check.title))) for check, _ in near]
    uses = index.uses(asked.union(*chain.from_iterable(words)))
    # The inverse document frequency, scaled to lie between 0 and 1.
    rarity = {term: max(1 - math.log(max(n, 1), len(index) + 1), 0) for term, n in uses.items()}

    def weight(terms: set[str], power: int = 2) -> float:
        return sum(rarity[term] ** power for term in terms)

    found = []
    for (check, similarity), (claim, title) in zip(near, words, strict=True):
        assert isinstance(check, FactCheck)
        shared, core = weight(asked & (claim | title)), claim & title or claim
        by_words = shared / (math.sqrt(weight(asked) * weight(claim | title)) or 1)
        of_core = weight(asked & core, 1) / (weight(core, 1) or 1)
        found.append(FactCheckHit(check, similarity, by_words, shared, of_core, len(index)))
    return found
