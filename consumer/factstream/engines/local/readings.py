"""Reads a statement's best premises with the NLI model, and describes each reading in numbers."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from factstream.engines.local.doubts import Words
from factstream.engines.local.nli import Inference
from factstream.evidence.protocols import Embedder, Hit, Reranker
from factstream.language.en.casing import in_sentence_case
from factstream.language.en.grammar import has_verb, is_question
from factstream.language.en.overlap import claim_form, overlap
from factstream.language.en.words import stems
from factstream.verify.premises import Premise, Voice, by_voice, joined_text, narrow, rank
from factstream_schemas import Citation

Features = dict[str, float]

_MAX_PREMISES = 2
_MAX_JOINED_PREMISES = 4
_MAX_JOINED_WORDS = 160
# In the reranker's log-odds. A passage further behind the best one is about something else.
_MAX_GAP, _MAX_JOINED_GAP = 3.0, 4.0
# Below these, a reading costs model time and decides nothing.
_LEAST_RELEVANCE, _LEAST_SIMILARITY = -3.0, 0.38
# Above the second, a passage scores more only for repeating the claim, which a rival does not.
_CLEARLY_RELEVANT, _FULL_RELEVANCE = 2.0, 8.0
_LEAST_INFERENCE = 0.05
_SAYS_SOMETHING, _SEEMS_SO, _SETTLED = 0.2, 0.5, 0.95
_MAX_LOG_ODDS = 8


class NLI(Protocol):
    async def infer(self, pairs: Sequence[tuple[str, str]]) -> Sequence[Inference]:
        """Read (premise, hypothesis) pairs."""


@dataclass(frozen=True)
class Reading:
    """What the models made of one premise, or of several read together."""

    premises: tuple[Premise, ...]
    features: Features
    state: NDArray[np.float16] = field(default_factory=lambda: np.empty(0, np.float16))
    words: Words | None = None

    @property
    def is_joint(self) -> bool:
        return bool(self.features.get("joint"))

    @property
    def can_support(self) -> bool:
        return self.features["entailment"] > 0

    @property
    def can_refute(self) -> bool:
        """Nothing else may accuse where the NLI model sees no contradiction at all.

        Nor may passages read together, which between them cover any claim's words.
        """
        seen = max(self.features["contradiction"], self.features.get("joint_contradiction", 0))
        return not self.is_joint and seen >= _LEAST_INFERENCE

    @property
    def alone(self) -> "Reading":
        """As it would be with no other premise."""
        own = nli_features("joint_", self.features["entailment"], self.features["contradiction"])
        return replace(self, features=self.features | own | nli_features("other_", 0, 0))

    def citations(self) -> tuple[Citation, ...]:
        return tuple(citation for premise in self.premises for citation in premise.citations())


class _Read(NamedTuple):
    premises: tuple[Premise, ...]
    gap: float
    similarity: float
    inference: Inference


@dataclass(frozen=True)
class Reader:
    nli: NLI
    reranker: Reranker
    embedder: Embedder
    voice: Voice

    async def rank(self, statement: str, hits: Sequence[Hit]) -> list[Premise]:
        return await rank(in_sentence_case(statement), hits, self.reranker)

    async def narrowed(self, statement: str, whole: Premise) -> tuple[Premise, float]:
        """Return the passage's best sentences, and their cosine with the statement."""
        premise = await narrow(statement, whole, self.reranker)
        query, passage = await self.embedder.embed_queries([statement, premise.text])
        return premise, float(query @ passage)

    async def read(self, statement: str, ranked: Sequence[Premise]) -> list[Reading]:
        """Return a reading of each premise near the best, then perhaps one of them all."""
        statement = in_sentence_case(statement)
        near = rivals(ranked)[:_MAX_PREMISES]
        read = await asyncio.gather(*(self._single(statement, p, near[0]) for p in near))
        singles = [single for single in read if single]
        if not singles:
            return []
        joint = await self._joint(statement, ranked, singles)
        return await asyncio.to_thread(_described, statement, singles, joint)

    async def _single(self, statement: str, whole: Premise, best: Premise) -> _Read | None:
        premise, similarity = await self.narrowed(statement, whole)
        if premise.relevance < _LEAST_RELEVANCE or similarity < _LEAST_SIMILARITY:
            return None
        [inference] = await self.nli.infer([(premise.text, statement)])
        if inference.entailment > _SEEMS_SO and premise.sentences != whole.sentences:
            # A page may repeat a claim, and debunk it many sentences later.
            premise = replace(premise, sentences=whole.sentences)
            [inference] = await self.nli.infer([(premise.text, statement)])
        inference = await self._as_meant(statement, (premise,), inference)
        return _Read((premise,), best.relevance - whole.relevance, similarity, inference)

    async def _joint(
        self, statement: str, ranked: Sequence[Premise], singles: Sequence[_Read]
    ) -> _Read | None:
        """What one premise seems to deny, or leaves open, the rest of the evidence may explain."""
        first, joint = singles[0], _joined(_within(_MAX_JOINED_GAP, ranked))
        entailment, contradiction = _strongest(singles)
        is_promising = (
            max(entailment, contradiction) >= _SAYS_SOMETHING
            or first.premises[0].relevance >= _CLEARLY_RELEVANT
        )
        is_new = joined_text(joint) != joined_text(first.premises)
        if entailment >= _SETTLED or not is_promising or not is_new:
            return None
        [inference] = await self.nli.infer([(joined_text(joint), statement)])
        inference = await self._as_meant(statement, joint, inference)
        return first._replace(premises=joint, inference=inference)

    async def _as_meant(
        self, statement: str, premises: Sequence[Premise], inference: Inference
    ) -> Inference:
        inference = await self._in_own_voice(statement, premises, inference)
        return await self._below_headlines(statement, premises, inference)

    async def _below_headlines(
        self, statement: str, premises: Sequence[Premise], inference: Inference
    ) -> Inference:
        """A debunk's headline is often the hoax itself, so the text below it has to agree."""
        side = "entailment" if inference.entailment > inference.contradiction else "contradiction"
        if getattr(inference, side) < _LEAST_INFERENCE:
            return inference
        headed = [p for p in premises if _is_headline(p.hit.title) and p.below_headline.sentences]
        headlines = ". ".join(dict.fromkeys(premise.hit.title for premise in headed))
        if not (headed and await self._says(side, headlines, statement)):
            return inference
        below = [
            await by_voice(p.below_headline if p in headed else p, self.voice) for p in premises
        ]
        own = joined_text(premise for premise, _ in below if premise.sentences)
        agrees = own and await self._says(side, own, statement)
        return inference if agrees else _without(side, inference)

    async def _says(self, side: str, premise: str, statement: str) -> bool:
        [inference] = await self.nli.infer([(premise, statement)])
        return bool(getattr(inference, side) > _SEEMS_SO)

    async def _in_own_voice(
        self, statement: str, premises: Sequence[Premise], inference: Inference
    ) -> Inference:
        """A sentence that only reports a claim neither supports it nor refutes its denial."""
        if max(inference[:2]) < _LEAST_INFERENCE:
            return inference
        split = [await by_voice(premise, self.voice) for premise in premises]
        own = [premise for premise, _ in split if premise.sentences]
        reports = " ".join(report for _, reports in split for report in reports)
        if not own:
            return inference._replace(entailment=0, contradiction=0)
        if not reports:
            return inference
        # To deny what a page reports is to agree with its debunking, and the reverse.
        is_denial = await self._says("contradiction", reports, statement)
        side = "contradiction" if is_denial else "entailment"
        if getattr(inference, side) < _LEAST_INFERENCE:
            return inference
        is_own = await self._says(side, joined_text(own), statement)
        return inference if is_own else _without(side, inference)


def _without(side: str, inference: Inference) -> Inference:
    if side == "entailment":
        return inference._replace(entailment=0)
    return inference._replace(contradiction=0)


def _is_headline(title: str) -> bool:
    return has_verb(in_sentence_case(title)) and not is_question(title)


def rivals(ranked: Sequence[Premise]) -> list[Premise]:
    """Return the premises that are relevant enough to be weighed against the best."""
    return _within(_MAX_GAP, ranked)


def _described(statement: str, singles: Sequence[_Read], joint: _Read | None) -> list[Reading]:
    def reading(read: _Read) -> Reading:
        features = {
            "joint": read is joint,
            "relevance": read.premises[0].relevance / 10,
            "relevance_gap": read.gap / 10,
            "similarity": 2 * read.similarity - 1,
            **nli_features("", *read.inference[:2]),
            **nli_features("joint_", *(joint or read).inference[:2]),
            **nli_features("other_", *_strongest([s for s in singles if s is not read])),
            **text_features(statement, read.premises),
        }
        known = stems(" ".join(premise.hit.titled_text for premise in read.premises))
        words = Words.of(statement, read.inference, joined_text(read.premises), known)
        return Reading(read.premises, features, read.inference.state, words)

    return list(map(reading, [*singles, joint] if joint else singles))


def _strongest(reads: Sequence[_Read]) -> tuple[float, float]:
    return (
        max((read.inference.entailment for read in reads), default=0),
        max((read.inference.contradiction for read in reads), default=0),
    )


def _within(gap: float, ranked: Sequence[Premise]) -> list[Premise]:
    return [p for p in ranked if p.relevance >= min(ranked[0].relevance, _FULL_RELEVANCE) - gap]


def nli_features(prefix: str, entailment: float, contradiction: float) -> Features:
    return {
        f"{prefix}entailment": entailment,
        f"{prefix}contradiction": contradiction,
        f"{prefix}entailment_odds": log_odds(entailment),
        f"{prefix}contradiction_odds": log_odds(contradiction),
    }


def log_odds(probability: float) -> float:
    """Scaled to lie between -1 and 1, as the other features do."""
    limit = 1 / (1 + math.exp(_MAX_LOG_ODDS))
    probability = min(max(probability, limit), 1 - limit)
    return math.log(probability / (1 - probability)) / _MAX_LOG_ODDS


def _joined(near: Sequence[Premise]) -> tuple[Premise, ...]:
    """The best passage whole, and the next ones while there is room."""
    chosen = [near[0]]
    for premise in near[1:_MAX_JOINED_PREMISES]:
        if len(joined_text([*chosen, premise]).split()) <= _MAX_JOINED_WORDS:
            chosen.append(premise)
    return tuple(chosen)


def text_features(statement: str, group: Sequence[Premise]) -> Features:
    first = group[0].hit
    passages = " ".join(premise.hit.text for premise in group)
    features = claim_form(statement) | overlap(statement, first.title, joined_text(group), passages)
    if first.origin == "context":
        # A message's own evidence is about what the message is about.
        features |= {"unnamed_subject": 0, "vague_subject": 0}
    return features
