"""Runs labelled cases through the search and the models, and keeps the readings."""

from dataclasses import dataclass
from pathlib import Path

from factstream.engines.local.triage import FIRST_HITS
from factstream.evaluate.corpus import read_documents
from factstream.evaluate.hiding import HidingStore
from factstream.language.markup import find_sentences
from factstream.verify.steps import Claim
from factstream_schemas import Message
from fit.models import CachedModels
from fit.sets import Case, group_of, to_fit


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


async def collect(models: CachedModels, part: Part) -> list[Case]:
    """Return each claim's label and readings."""
    cases = to_fit(part.folder / "cases.jsonl")
    if part.uncovered:
        cases = [case for case in cases if case["label"] == "supported"]
    corpus = part.corpus or part.folder
    documents = read_documents(corpus / "corpus.jsonl")
    store = await models.store(await models.index_of(corpus))
    pages = {str(document.id): document.title or document.id for document in documents}

    async def read(case: Case) -> list[Case]:
        gold = {pages[id_] for id_ in case["evidence_ids"]} if part.uncovered else set()
        hidden = {id_ for id_, page in pages.items() if page in gold} if gold else set()
        visible = HidingStore(store, hidden) if hidden else store
        evidence = await visible.evidence_for(Message(text=case["text"]), None)
        assert evidence is not None
        label = "uncovered" if part.uncovered else case.get("label", "uncovered")
        row = {"group": group_of(case), "kind": case.get("kind"), "label": label}
        rows = []
        for claim in await _claims(models, case):
            hits = await evidence.search(claim.text, models.settings.search_depth)
            is_near = await models.reader.rank(claim.text, hits[:FIRST_HITS])
            ranked = await models.reader.rank(claim.text, hits) if is_near else []
            readings = await models.reader.read(claim.text, ranked)
            rows.append(row | {"claim": claim.text, "readings": readings})
        return rows

    return [row for own in await models.each(read, cases[: part.most]) for row in own]


async def _claims(models: CachedModels, case: Case) -> list[Claim]:
    found = await models.local.claim_finder().find_claims(find_sentences(case["text"]), None)
    claims = [item for item in found if isinstance(item, Claim)]
    if "label" in case:
        # The label of several sentences is not that of any one.
        return claims if len(claims) == 1 else []
    return [claim for claim in claims if not claim.unworthy]
