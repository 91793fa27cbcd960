"""Runs labelled cases through the search and the models, and keeps the readings."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from factstream.checker.settings import CheckerSettings
from factstream.engines.local.claims import LocalClaimFinder
from factstream.engines.local.readings import Reader
from factstream.evaluate.corpus import read_documents
from factstream.evaluate.hiding import HidingStore
from factstream.evidence.build import build_index
from factstream.evidence.protocols import SearchModels
from factstream.evidence.sources import ConfiguredStore
from factstream.language.markup import find_sentences
from factstream.runtime.metrics import CheckerMetrics
from factstream.verify.steps import Claim
from factstream_schemas import Message
from fit.sets import Case, group_of, to_fit

_CASES_AT_ONCE = 48


@dataclass(frozen=True)
class Part:
    """One ingredient of the mix that the decision is fitted to."""

    folder: Path
    most: int | None = None
    false_weight: float = 1
    innocent_weight: float = 2
    labels: tuple[str, ...] = ("supported", "refuted", "not_enough_info", "uncovered")
    uncovered: bool = False
    """Its true claims alone, with their pages hidden."""
    corpus: Path | None = None

    @property
    def name(self) -> str:
        return self.folder.name + "-uncovered" * self.uncovered


@dataclass(frozen=True)
class Collector:
    settings: CheckerSettings
    models: SearchModels
    finder: LocalClaimFinder
    reader: Reader
    indexes: Path

    async def collect(self, part: Part) -> list[Case]:
        """Return each claim's label and readings."""
        cases = to_fit(part.folder / "cases.jsonl")
        if part.uncovered:
            cases = [case for case in cases if case["label"] == "supported"]
        corpus = part.corpus or part.folder
        documents = read_documents(corpus / "corpus.jsonl")
        if not (index := self.indexes / corpus.name).exists():
            await build_index(index, documents, self.models.embedder)
        settings = self.settings.model_copy(update={"index": index})
        store = await ConfiguredStore.open(settings, self.models, CheckerMetrics())
        pages = {str(document.id): document.title or document.id for document in documents}
        slots = asyncio.Semaphore(_CASES_AT_ONCE)

        async def read(case: Case) -> list[Case]:
            gold = {pages[id_] for id_ in case["evidence_ids"]} if part.uncovered else set()
            hidden = {id_ for id_, page in pages.items() if page in gold} if gold else set()
            message = Message(text=case["text"])
            evidence = await (HidingStore(store, hidden) if hidden else store).evidence_for(
                message, None
            )
            assert evidence is not None
            rows = []
            async with slots:
                for claim in await self._claims(case):
                    hits = await evidence.search(claim.text, self.settings.search_depth)
                    ranked = await self.reader.rank(claim.text, hits)
                    readings = await self.reader.read(claim.text, ranked)
                    rows.append(
                        {
                            "claim": claim.text,
                            "group": group_of(case),
                            "kind": case.get("kind"),
                            "label": "uncovered"
                            if part.uncovered
                            else case.get("label", "uncovered"),
                            "readings": readings,
                        }
                    )
            return rows

        rows = await asyncio.gather(*map(read, cases[: part.most]))
        return [row for own in rows for row in own]

    async def _claims(self, case: Case) -> list[Claim]:
        found = await self.finder.find_claims(find_sentences(case["text"]), None)
        claims = [item for item in found if isinstance(item, Claim)]
        if "label" in case:
            # The label of several sentences is not that of any one.
            return claims if len(claims) == 1 else []
        return [claim for claim in claims if not claim.unworthy]
