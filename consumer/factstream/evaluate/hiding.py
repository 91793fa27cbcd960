"""Hides documents from the pipeline, to measure it on claims that its evidence does not cover."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from factstream.evidence.protocols import Evidence, EvidenceStore, Hit
from factstream_schemas import Message, Source

_DEPTH_FACTOR = 3


@dataclass(frozen=True)
class HidingStore(EvidenceStore):
    """The local evidence of `store`, without the documents whose ids are `hidden`."""

    store: EvidenceStore
    hidden: Collection[str]

    async def snapshot(self) -> EvidenceStore:
        return HidingStore(await self.store.snapshot(), self.hidden)

    async def evidence_for(self, message: Message, source: Source | None) -> Evidence | None:
        evidence = await self.store.evidence_for(message, source)
        return None if evidence is None else _HidingEvidence(await evidence.local(), self.hidden)


class _HidingEvidence(Evidence):
    """It searches deeper until k passages are left. It has no version, so nothing is cached."""

    def __init__(self, evidence: Evidence, hidden: Collection[str]) -> None:
        self._evidence = evidence
        self._hidden = hidden

    async def search(self, query: str, k: int) -> list[Hit]:
        depth = k * _DEPTH_FACTOR
        while self._too_shallow(hits := await self._evidence.search(query, depth), k, depth):
            depth *= _DEPTH_FACTOR
        return self._visible(hits)[:k]

    async def rankings(
        self, query: str, k: int, voters: Sequence[str] = ()
    ) -> dict[str, list[Hit]]:
        depth = k * _DEPTH_FACTOR
        while True:
            rankings = await self._evidence.rankings(query, depth, voters)
            if not any(self._too_shallow(hits, k, depth) for hits in rankings.values()):
                return {name: self._visible(hits)[:k] for name, hits in rankings.items()}
            depth *= _DEPTH_FACTOR

    @property
    def provenance(self) -> dict[str, Any]:
        return self._evidence.provenance

    @property
    def voters(self) -> Sequence[str]:
        return self._evidence.voters

    def _visible(self, hits: list[Hit]) -> list[Hit]:
        return [hit for hit in hits if hit.id not in self._hidden]

    def _too_shallow(self, hits: list[Hit], k: int, depth: int) -> bool:
        return len(self._visible(hits)) < k and len(hits) >= depth
