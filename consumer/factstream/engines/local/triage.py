"""Stops a sentence that no evidence addresses: before the reranker, or before the NLI model.

Most of a stream is such sentences. Triage never gives a label: it only leaves a claim undecided.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from factstream.engines.local.decision import Decision
from factstream.engines.local.readings import Features, Reader, Reading, log_odds, text_features
from factstream.engines.local.sentences import SentenceJudge
from factstream.evidence.index.words import terms_of
from factstream.evidence.protocols import Evidence, Glance, Hit
from factstream.language.en.casing import in_sentence_case
from factstream.language.en.overlap import claim_form
from factstream.language.en.words import tokenize
from factstream.verify.premises import Premise

FIRST_HITS = 4
# The cost of a miss is weighed in when the heads are fitted, so even odds are the threshold.
_EVEN = 0.5


@dataclass(frozen=True)
class Triage:
    reader: Reader
    judge: SentenceJudge
    decision: Decision

    async def is_worth_searching(self, claim: str, evidence: Evidence) -> bool:
        if not self.decision.worth_searching.root or not (glance := await evidence.glance(claim)):
            return True
        return self.decision.worth_searching(await self.at_a_glance(claim, glance)) >= _EVEN

    async def is_worth_reading(self, claim: str, hits: Sequence[Hit]) -> bool:
        """Passages from elsewhere than the index were chosen for this very message."""
        if not self.decision.worth_reading.root or any(hit.origin != "index" for hit in hits):
            return True
        best = await self.reader.rank(claim, hits[:FIRST_HITS])
        return (
            bool(best) and self.decision.worth_reading(await self.up_close(claim, best[0])) >= _EVEN
        )

    async def at_a_glance(self, claim: str, glance: Glance) -> Reading:
        closeness = {"nearest": glance.similarity, "background": glance.background}
        words = await asyncio.to_thread(_shared_words, in_sentence_case(claim), glance.hits)
        return Reading((), closeness | await self._worthiness(claim) | words)

    async def up_close(self, claim: str, whole: Premise) -> Reading:
        plain = in_sentence_case(claim)
        premise, similarity = await self.reader.narrowed(plain, whole)
        closeness = {"relevance": premise.relevance / 10, "similarity": 2 * similarity - 1}
        words = await asyncio.to_thread(text_features, plain, [premise])
        return Reading((premise,), closeness | await self._worthiness(claim) | words)

    async def _worthiness(self, claim: str) -> Features:
        [chance] = await self.judge.worthiness([claim])
        return {"worthiness": log_odds(chance)}


def _shared_words(claim: str, hits: Sequence[Hit]) -> Features:
    """The index's own stemmer is far quicker than the grammar's."""
    words = set(terms_of(" ".join(token.text for token in tokenize(claim) if token.is_content)))
    most = max(len(words.intersection(terms_of(hit.titled_text))) for hit in hits)
    shared = {"words_shared": min(most, 6) / 6, "words_covered": most / (len(words) or 1)}
    return claim_form(claim) | shared
