"""Verifies statements by reranking their passages and reading the best with an NLI model."""

import asyncio
from collections.abc import Sequence

from factstream.engines.local.nli import NLIModel
from factstream.evidence.protocols import Reranker
from factstream.text.quantities import in_claims_terms
from factstream.text.references import has_unnamed_subject
from factstream.verify.premises import Premise, joinable, joined_text, premises_by_relevance
from factstream.verify.steps import Finding, Inquiry
from factstream.verify.weighing import Reading, weigh
from factstream_schemas import Label

_MAX_PASSAGES = 3


class NLIVerifier:
    def __init__(self, nli: NLIModel, reranker: Reranker) -> None:
        self._nli = nli
        self._reranker = reranker

    async def verify(self, inquiries: Sequence[Inquiry]) -> list[Finding]:
        return await asyncio.gather(*map(self._verify, inquiries))

    async def _verify(self, inquiry: Inquiry) -> Finding:
        premises = await premises_by_relevance(
            inquiry.statement, inquiry.hits, self._reranker, _MAX_PASSAGES
        )
        readings = await self._read(inquiry.statement, [(premise,) for premise in premises])
        finding = weigh(inquiry, readings)
        together = tuple(joinable(premises))
        if finding.label is not Label.SUPPORTED and len(together) > 1:
            readings += await self._read(inquiry.statement, [together])
            finding = weigh(inquiry, readings)
        return finding

    async def _read(self, statement: str, groups: list[tuple[Premise, ...]]) -> list[Reading]:
        inferences = await self._nli.infer(
            [(in_claims_terms(joined_text(group), statement), statement) for group in groups]
        )
        return [Reading(g, *inference) for g, inference in zip(groups, inferences, strict=True)]
