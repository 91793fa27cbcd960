"""Tells which verdicts a change to the index may affect, with the search models alone."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from cachetools import LRUCache, RRCache

from factstream.checker.resources import Resources
from factstream.engines.local.embedding import ENCODER
from factstream.evidence.protocols import Evidence, Hit, SnapshotGone, TrackedIndex, Vectors
from factstream.evidence.retrievers import in_search_thread
from factstream.evidence.sources import Snapshot
from factstream.language.en.casing import in_sentence_case
from factstream.language.markup import find_sentences, topic_wording
from factstream.language.sentences import split_sentences
from factstream.runtime.errors import FactstreamError
from factstream.verify import fact_checks, premises
from factstream.verify.assertion import MAX_POST_CHARACTERS
from factstream.verify.screening import Candidate, screen
from factstream_schemas import Citation, Correction, Label, Message, Verdict

# The encoder's cosine. The verifier reads a passage only at about twice this.
_LEAST_SIMILARITY = 0.2
# With more, embedding their sentences costs more than it saves, as few posts are far from all.
_MOST_PASSAGES_TO_EMBED = 500
_REMEMBERED_CLAIMS = 100_000


@dataclass(frozen=True)
class _Change:
    ids: frozenset[str]
    vectors: Vectors | None
    """Of what the index now holds under these ids, if that was worth embedding."""


class ChangeScreen:
    """It errs towards yes. Call `refresh` first, and never while another call is under way."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._models = resources.engine.retrieval
        self._index: TrackedIndex | None = None
        self._changes = LRUCache[str, _Change | None](8)
        self._document_vectors: dict[str, Vectors] = {}
        # Each pass asks in the same order, which would empty a cache that drops the oldest.
        self._claim_vectors = RRCache[int, Vectors](_REMEMBERED_CLAIMS)
        self._loading = asyncio.Lock()

    async def refresh(self) -> str:
        """Go on to the index's newest version, and return that."""
        snapshot = await self._resources.store.snapshot()
        evidence = await snapshot.evidence_for(Message(text=""), None)
        index = snapshot.index if isinstance(snapshot, Snapshot) else None
        if index is None or evidence is None:
            raise FactstreamError("a recheck needs the index: name it with --index.")
        version = index.version
        self._evidence: Evidence = await evidence.local()
        tracked = index if isinstance(index, TrackedIndex) else None
        if tracked is not self._index:
            self._index = tracked
            self._changes.clear()
            self._document_vectors.clear()
        return version

    async def knows(self, version: str) -> bool:
        """Tell whether the index has a record of what changed since that version."""
        with suppress(SnapshotGone):
            return await self._changed_ids(version) is not None
        return False

    def holds(self, citation: Citation) -> bool:
        """Tell whether the index still has that quote, from the same source. Blocks."""
        try:
            hits = self._index.passages_of(citation.id) if self._index else []
        except SnapshotGone:
            return False
        return any(citation.quote in h.text and h.cite(citation.quote) == citation for h in hits)

    async def affects(self, verdict: Verdict, correction: Correction | None, version: str) -> bool:
        """`version` is the latest of the index for which the verdict is known to be right."""
        with suppress(SnapshotGone):  # No wait would bring it back, and a check takes the newest.
            return await self._affects(verdict, correction, version)
        return True

    async def _affects(self, verdict: Verdict, correction: Correction | None, version: str) -> bool:
        if (change := await self._change_since(version)) is None or verdict.trimmed:
            return True
        used = {citation.id for citation in citations_of(verdict, correction)}
        if not change.ids.isdisjoint(used | {match.id for match in verdict.fact_checks}):
            return True
        # An accusation gets the closer look, which tries the other readings of its pronouns.
        if verdict.label is not Label.REFUTED and not await self._is_near(verdict, change):
            return False
        return await self._is_found(verdict, change.ids)

    async def _changed_ids(self, version: str) -> frozenset[str] | None:
        return await in_search_thread(self._index.changed_since, version) if self._index else None

    async def _change_since(self, version: str) -> _Change | None:
        async with self._loading:
            if version not in self._changes:
                ids = await self._changed_ids(version)
                self._changes[version] = None if ids is None else await self._embedded(ids)
            return self._changes[version]

    async def _embedded(self, ids: frozenset[str]) -> _Change:
        embedder, most = self._models.embedder, _MOST_PASSAGES_TO_EMBED
        if self._index is None or embedder.name != ENCODER or len(ids) > most:
            return _Change(ids, None)
        documents = {name: await in_search_thread(self._index.passages_of, name) for name in ids}
        if sum(map(len, documents.values())) > most:
            return _Change(ids, None)
        for name in ids - self._document_vectors.keys():
            texts = [text for hit in documents[name] for text in _whole_and_parts(hit)]
            self._document_vectors[name] = await embedder.embed_passages(texts)
        vectors = [self._document_vectors[name] for name in ids]
        return _Change(ids, np.concatenate(vectors or [np.empty(0, np.float32)]))

    async def _is_near(self, verdict: Verdict, change: _Change) -> bool:
        if change.vectors is None:
            return True
        texts = {*_post(verdict), *(s.claim or s.text for s in verdict.sentences)}
        if not (texts and change.vectors.size):
            return False
        known = {text: self._claim_vectors.get(hash(text)) for text in texts}
        new = [text for text, vector in known.items() if vector is None]
        for text, vector in zip(new, await self._models.embedder.embed_queries(new), strict=True):
            known[text] = self._claim_vectors[hash(text)] = vector.astype(np.float16)
        return bool((change.vectors @ np.array([*known.values()]).T).max() >= _LEAST_SIMILARITY)

    async def _is_found(self, verdict: Verdict, ids: frozenset[str]) -> bool:
        """Search as a check would, and tell whether anything changed is found worth reading."""
        statements = await asyncio.to_thread(self._statements, verdict)
        for query, parts in statements.items():
            hits = await self._evidence.search(query, self._resources.settings.search_depth)
            changed = [hit for hit in hits if hit.id in ids]
            for part in parts if changed else ():
                if await premises.rank(in_sentence_case(part), changed, self._models.reranker):
                    return True
        matcher = self._resources.engine.verify_steps.matcher
        least = min(fact_checks.LEAST_TO_READ, self._resources.settings.min_match_score)
        for query in {*_post(verdict), *statements}:
            checks = await self._evidence.fact_checks(query, fact_checks.SEARCH_DEPTH)
            if any(hit.check.id in ids for hit in checks):
                matches = await matcher.match(query, checks, least)
                if any(match.hit.check.id in ids for match in matches):
                    return True
        return False

    def _statements(self, verdict: Verdict) -> dict[str, set[str]]:
        """Return each query, with the statements that are verified on what it finds."""
        # A verdict names neither a claim that it set aside, nor a claim's other readings.
        found = screen(find_sentences(verdict.text, self._resources.splitter), None)
        claims = [item.claim for item in found if isinstance(item, Candidate)]
        queries = [text for claim in claims for text in (claim.text, *claim.alternatives)]
        queries += [part.claim for s in verdict.sentences for part in s.refined_claims]
        return {query: {query} for query in queries} | {
            s.claim: {s.claim, *(element.hypothesis for element in s.elements)}
            for s in verdict.sentences
            if s.claim
        }


def citations_of(*results: Verdict | Correction | None) -> list[Citation]:
    return [c for result in results if result for s in result.sentences for c in s.evidence]


def _whole_and_parts(hit: Hit) -> set[str]:
    """A passage's vector says little of a sentence that is off its subject."""
    parts = (replace(hit, text=span.of(hit.text)) for span in split_sentences(hit.text))
    return {hit.text, hit.titled_text, *(part.titled_text for part in parts)}


def _post(verdict: Verdict) -> list[str]:
    """A post is matched to fact-checks as a whole too."""
    is_post = len(verdict.text) <= MAX_POST_CHARACTERS
    return list(filter(None, [topic_wording(verdict.text)])) if is_post else []
