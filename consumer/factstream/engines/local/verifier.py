"""Verifies statements by reranking their passages and reading the best with an NLI model."""

import asyncio
from collections.abc import Sequence

from factstream.engines.local.nli import Inference, NLIModel
from factstream.evidence.protocols import Reranker
from factstream.verify.premises import Premise, join, joined_text, narrow, rank
from factstream.verify.relations import informed_contradiction
from factstream.verify.steps import Finding, Inquiry
from factstream.verify.weighing import (
    Objection,
    Reading,
    could_matter,
    could_support,
    objects,
    supports,
    weigh,
)

_MAX_PASSAGES = 3


class NLIVerifier:
    def __init__(self, nli: NLIModel, reranker: Reranker) -> None:
        self._nli = nli
        self._reranker = reranker

    async def verify(self, inquiries: Sequence[Inquiry]) -> list[Finding]:
        return await asyncio.gather(*map(self._verify, inquiries))

    async def _verify(self, inquiry: Inquiry) -> Finding:
        statement = inquiry.statement
        ranked = await rank(statement, inquiry.hits, self._reranker)
        premises = await narrow(statement, ranked[:_MAX_PASSAGES], self._reranker)
        readings: list[Reading] = []
        # The best premise often settles it, and leaves the others nothing to change.
        for group in (premises[:1], premises[1:]):
            needed = [(premise,) for premise in group if could_matter(inquiry, premise, readings)]
            readings += await self._read(statement, needed)
        against = [reading for reading in readings if objects(statement, reading)]
        converses = await self.contradiction([(statement, r.premises[0].text) for r in against])
        objections = [Objection(r, c) for r, c in zip(against, converses, strict=True)]
        joint = None
        if premises and (objections or not any(supports(statement, r) for r in readings)):
            together = join(statement, premises, ranked)
            is_new = joined_text(together) != premises[0].text
            if is_new and (objections or could_support(statement, together)):
                [joint] = await self._read(statement, [together])
        return weigh(inquiry, readings, objections, joint)

    async def _read(self, statement: str, groups: Sequence[tuple[Premise, ...]]) -> list[Reading]:
        inferences = await self._infer([(joined_text(group), statement) for group in groups])
        return [Reading(g, *inference) for g, inference in zip(groups, inferences, strict=True)]

    async def contradiction(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        return [inference.contradiction for inference in await self._infer(pairs)]

    async def _infer(self, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        return [
            Inference(read.entailment, informed_contradiction(*pair, read.contradiction))
            for pair, read in zip(pairs, await self._nli.infer(pairs), strict=True)
        ]
