"""Mask-to-Correct+: each retriever's evidence picks a correction, and the retrievers vote."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from factstream.correct.candidates import Candidates, write_candidates
from factstream.correct.maskers import choose_masks
from factstream.correct.scoring import Scored, is_settled, rouge_l, score, vote
from factstream.correct.settings import CorrectSettings
from factstream.correct.steps import CorrectSteps
from factstream.evidence.protocols import Evidence, Hit
from factstream.language.en.grammar import names, subject
from factstream.language.en.overlap import is_addressed, names_subject
from factstream.language.en.quantities import has_other_value
from factstream.language.en.words import tokenize
from factstream.language.spans import Span
from factstream.runtime.tasks import concurrently
from factstream.verify.premises import Premise, narrow, rank

_MIN_ENTAILMENT = 0.7
_MIN_OPPOSITION = 0.8
# NLI models doubt that a river has only one mouth, but the verdict has settled that.
_MIN_OPPOSITION_OF_VALUES = 0.05
# In nats, against the claim, which is often sloppy itself.
_MAX_FLUENCY_LOSS = 2.7
_CANDIDATES_AT_ONCE = 4
_MAX_RELEVANCE_GAP, _MAX_RELEVANCE_GAP_OF_ALL = 4.0, 6.0


@dataclass(frozen=True)
class Rewrite:
    text: str
    """The claim itself, if no candidate beat it."""
    votes: dict[str, str]


@dataclass(frozen=True)
class M2C:
    steps: CorrectSteps
    settings: CorrectSettings
    evidence: Evidence

    async def rewrite(self, claim: str, *, to_publish: bool = True) -> Rewrite:
        """If it is not to be published, the score alone decides when no candidate is fit."""
        search = _Search(self.steps, self.settings, claim, to_publish)
        voters = self.evidence.voters
        # If a majority agrees, the others need not even search. The paper's mode reports them all.
        majority = len(voters) // 2 + 1 if to_publish else len(voters)
        rankings: dict[str, list[Hit]] = {}
        winners: dict[str, Scored | None] = {}
        for group in filter(None, (voters[:majority], voters[majority:])):
            rankings |= await self.evidence.rankings(
                claim, self.settings.correction_passages, group
            )
            hits = list(dict.fromkeys(hit for ranking in rankings.values() for hit in ranking))
            ranked = await rank(claim, hits, self.steps.reranker)
            near = [
                p for p in ranked if p.relevance >= ranked[0].relevance - _MAX_RELEVANCE_GAP_OF_ALL
            ]
            premises = await concurrently(narrow(claim, p, self.steps.reranker) for p in near)
            for retriever in group:
                winners[retriever] = await search.best(_own(premises, rankings[retriever]))
            # A retriever that found nothing to correct from has no opinion, so it does not vote.
            ballots = [winner for winner in winners.values() if winner]
            if is_settled(ballots, len(voters) - len(winners)):
                break
        text = vote(ballots).text if ballots else claim
        return Rewrite(text, {name: w.text if w else claim for name, w in winners.items()})


def _own(premises: Sequence[Premise], ranking: Sequence[Hit]) -> list[Premise]:
    own = [premise for premise in premises if premise.hit in ranking]
    return [
        premise for premise in own if premise.relevance >= own[0].relevance - _MAX_RELEVANCE_GAP
    ]


@dataclass
class _Search:
    """Finds one claim's best candidate. Retrievers mostly agree, so no passage is read twice."""

    steps: CorrectSteps
    settings: CorrectSettings
    claim: str
    to_publish: bool
    _candidates: dict[Premise, Candidates] = field(default_factory=dict)
    _entailments: dict[tuple[Premise, str], float] = field(default_factory=dict)
    _fitness: dict[str, bool] = field(default_factory=dict)

    async def best(self, premises: Sequence[Premise]) -> Scored | None:
        # The subject itself is replaced only if no passage is about it.
        on_subject = [p for p in premises if names_subject(self.claim, p.text)]
        premises = on_subject or [p for p in premises if is_addressed(self.claim, p.text)]
        if not premises:
            return None
        entailment = await self._entailment(self.claim, premises)
        unchanged = self._scored(self.claim, entailment)
        best = unchanged
        if entailment < _MIN_ENTAILMENT:
            written = await concurrently(map(self._write, premises))
            best = await self._beat(best, [c.replacements for c in written], premises)
            if best is unchanged:
                best = await self._beat(best, [c.last_resorts for c in written], premises)
            if best is unchanged and not self.to_publish:
                read = [(t, e) for (p, t), e in self._entailments.items() if p in premises]
                best = max((self._scored(*pair) for pair in read), key=lambda c: c.score)
        return best

    async def _beat(
        self, best: Scored, candidates: Sequence[list[str]], premises: Sequence[Premise]
    ) -> Scored:
        """Score candidates from the closest down, until none that is left could win."""
        sources: dict[str, list[Premise]] = {}
        for premise, texts in zip(premises, candidates, strict=True):
            for text in texts:
                sources.setdefault(text, []).append(premise)
        waiting = sorted((self._scored(text, 1) for text in sources), key=lambda c: -c.score)
        while waiting := [candidate for candidate in waiting if candidate.score > best.score]:
            texts = [candidate.text for candidate in waiting[:_CANDIDATES_AT_ONCE]]
            waiting = waiting[_CANDIDATES_AT_ONCE:]
            found = await asyncio.gather(*(self._entailment(t, sources[t]) for t in texts))
            for text, entailment in zip(texts, found, strict=True):
                candidate = self._scored(text, entailment)
                beats = entailment >= _MIN_ENTAILMENT and candidate.score > best.score
                if beats and await self._is_fit(text):
                    best = candidate
        return best

    def _scored(self, text: str, entailment: float) -> Scored:
        closeness = rouge_l(self.claim, text)
        return Scored(text, score(entailment, closeness, self.settings.entailment_weight))

    async def _write(self, premise: Premise) -> Candidates:
        if premise not in self._candidates:
            protected = _protected(self.claim, premise)
            masks = await choose_masks(
                self.claim, premise.text, protected, self.settings, self.steps.selector
            )
            self._candidates[premise] = await write_candidates(
                self.claim, masks, premise.text, self.steps.filler
            )
        return self._candidates[premise]

    async def _entailment(self, text: str, premises: Sequence[Premise]) -> float:
        new = [premise for premise in premises if (premise, text) not in self._entailments]
        scores = await self.steps.scorer.entailment([(premise.text, text) for premise in new])
        for premise, entailment in zip(new, scores, strict=True):
            self._entailments[premise, text] = entailment * (
                not has_other_value(premise.text, text)
            )
        return max(self._entailments[premise, text] for premise in premises)

    async def _is_fit(self, text: str) -> bool:
        """A fit candidate is grammatical, and rules the claim out rather than just saying less."""
        if text not in self._fitness:
            [opposition] = await self.steps.opposition.contradiction([(text, self.claim)])
            # One name or number for another cannot say less, nor break a sentence.
            if self._swaps_values(text):
                least = _MIN_OPPOSITION_OF_VALUES if self.to_publish else _MIN_OPPOSITION
                self._fitness[text] = opposition >= least
            else:
                self._fitness[text] = opposition >= _MIN_OPPOSITION and await self._is_fluent(text)
        return self._fitness[text]

    def _swaps_values(self, text: str) -> bool:
        new, old = ({(t.text, t.tag) for t in tokenize(words)} for words in (text, self.claim))
        return bool(new - old) and all(tag in ("NNP", "NNPS", "CD", "DT") for _, tag in new ^ old)

    async def _is_fluent(self, text: str) -> bool:
        [loss] = await self.steps.grammar.fluency_loss([(self.claim, text)])
        return loss <= _MAX_FLUENCY_LOSS


def _protected(claim: str, premise: Premise) -> list[Span]:
    """A correction stays about its subject, unless the subject is what the passage disputes."""
    head = subject(tokenize(claim))
    if not names_subject(claim, premise.text):
        return []
    # The count in "500 people died" is no part of who died, as the 11 of "Apollo 11" is.
    named = {token for name in names(head) for token in name}
    return [Span(t.start, t.end) for t in head if t.tag != "CD" or t in named]
