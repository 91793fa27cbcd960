"""Finds the best correction of a claim in one retriever's passages."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from factstream.correct.maskers import choose_masks
from factstream.correct.scoring import Scored, rouge_l, score
from factstream.correct.settings import CorrectSettings
from factstream.correct.steps import Candidate, CorrectSteps, MaskedClaim
from factstream.evidence.protocols import Hit
from factstream.language.en import changes
from factstream.language.en.overlap import is_addressed, names_subject
from factstream.language.en.phrases import pieces
from factstream.language.en.quantities import has_other_value
from factstream.language.en.words import Token, content_stems, stems
from factstream.language.markup import find_spans
from factstream.language.spans import Span
from factstream.verify.premises import Premise, by_voice, narrow
from factstream_schemas import Citation

_MIN_ENTAILMENT = 0.7
# Little entails "I think it costs $5". In a message's own context a value cannot be another
# subject's, and the fix is verified once more before it is published.
_MIN_ENTAILMENT_OF_VALUES = 0.15
# A passage with no quarrel with the claim would correct it into some other true sentence.
_MIN_DISPUTE = 0.05
_MIN_OPPOSITION = 0.8
# NLI models doubt that a river has only one mouth, but the verdict has settled that.
_MIN_OPPOSITION_OF_VALUES = 0.05
_MIN_PLAUSIBILITY = -1.0
_PLAUSIBILITY_WEIGHT = 0.08

Passages = tuple[str, ...]


class Objection(NamedTuple):
    """What a verdict holds against a claim."""

    at_fault: tuple[Span, ...] = ()
    citations: tuple[Citation, ...] = ()


@dataclass
class Search:
    """The retrievers often find the same passage, and it is then read only once."""

    steps: CorrectSteps
    settings: CorrectSettings
    claim: str
    objection: Objection
    fixed: tuple[Span, ...]
    """Words that the author did not write here, such as those of the prompt."""
    to_publish: bool
    is_own_context: bool
    _premises: dict[Hit, str] = field(default_factory=dict)
    _winners: dict[frozenset[str], Scored | None] = field(default_factory=dict)
    _scores: dict[str, list[Scored]] = field(default_factory=dict)

    async def best(self, hits: Sequence[Hit]) -> Scored | None:
        """Return None if the passages neither bear the claim out nor correct it."""
        passages = [p for hit in hits if self._bears_on(hit) and (p := await self._premise(hit))]
        if self.steps.filler.reads_together:
            best = await self._winner(tuple(passages)) if passages else None
        else:
            best = await self._first_winner(passages)
        if best is None and not self.to_publish:
            read = (scored for passage in passages for scored in self._scores.get(passage, ()))
            return max(read, key=lambda scored: scored.score, default=None)
        return best

    def _bears_on(self, hit: Hit) -> bool:
        text = hit.titled_text
        return (
            self._is_cited(text)
            or names_subject(self.claim, text)
            or is_addressed(self.claim, text)
        )

    def _is_cited(self, passage: str) -> bool:
        """The verdict saw a quarrel there, as with a looser limit, where NLI alone may see none."""
        return any(own.quote and own.quote in passage for own in self.objection.citations)

    def _mends_fault(self, candidate: Candidate) -> bool:
        """Tell whether it puts likely words in the place of words that the verdict blames."""
        blamed = content_stems(tuple(filter(self._is_blamed, pieces(self.claim))))
        taken, put = blamed - stems(candidate.text), content_stems(pieces(candidate.text))
        is_likely = candidate.plausibility >= _MIN_PLAUSIBILITY
        return is_likely and bool(taken and put - stems(self.claim))

    def _is_blamed(self, word: Token) -> bool:
        return any(map(Span(word.start, word.end).overlaps, self.objection.at_fault))

    async def _premise(self, hit: Hit) -> str:
        if hit not in self._premises:
            whole = Premise(hit, tuple(span for span, _ in find_spans(hit.text)), 0)
            best = await narrow(self.claim, whole, self.steps.reranker)
            # A rumour that the page only repeats must neither supply a fix nor bear one out.
            own, _ = await by_voice(best, self.steps.voice)
            self._premises[hit] = own.text if own.sentences else ""
        return self._premises[hit]

    async def _first_winner(self, passages: Sequence[str]) -> Scored | None:
        """Follow the retriever's order, except to find a fix that keeps the claim's topic."""
        off_topic = None
        for passage in passages:
            if off_topic and not changes.may_keep_topic(self.claim, passage):
                continue
            if winner := await self._winner((passage,)):
                if changes.keeps_topic(self.claim, winner.text):
                    return winner
                off_topic = off_topic or winner
        return off_topic

    async def _winner(self, passages: Passages) -> Scored | None:
        if (key := frozenset(passages)) not in self._winners:
            self._winners[key] = await self._read(passages)
        return self._winners[key]

    async def _read(self, passages: Passages) -> Scored | None:
        """The unchanged claim competes, but a refuted one is never the winner."""
        pairs = [(passage, self.claim) for passage in passages]
        entailment, _ = await self._entailment(self.claim, passages)
        unchanged = self._scored(Candidate(self.claim), entailment)
        for passage in passages:
            self._scores.setdefault(passage, []).append(unchanged)
        if entailment >= _MIN_ENTAILMENT and not self.to_publish:
            return unchanged
        disputes = zip(passages, await self.steps.opposition.contradiction(pairs), strict=True)
        disputing = tuple(p for p, odds in disputes if odds >= _MIN_DISPUTE or self._is_cited(p))
        if not disputing:
            return None
        # An NLI model reads "won't pay nothing" as a logician would, and no reader does.
        may_deny = not changes.negations(self.claim)
        # An LLM's answer may be made to deny something. Nobody's post is.
        may_deny &= self.is_own_context or not self.to_publish
        candidates = [
            candidate
            for candidate in await self.steps.filler.fill(await self._masked(passages))
            if may_deny or not changes.adds_negation(self.claim, candidate.text)
        ]
        to_beat = (
            self._scored(Candidate(self.claim), 0).score if self.to_publish else unchanged.score
        )
        usual = [candidate for candidate in candidates if not candidate.is_last_resort]
        last_resorts = [candidate for candidate in candidates if candidate.is_last_resort]
        # A fix that contradicts its claim is surely about the error. Another may only say less.
        return (
            await self._beat(to_beat, usual, disputing)
            or await self._beat(to_beat, last_resorts, disputing)
            or await self._beat(
                to_beat, filter(self._mends_fault, usual), disputing, must_deny=False
            )
        )

    async def _masked(self, passages: Passages) -> MaskedClaim:
        evidence = " ".join(passages)
        # A passage about the subject cannot say who should stand in its place.
        about_subject = all(names_subject(self.claim, passage) for passage in passages)
        protected = [*self.fixed, *(changes.subject_words(self.claim) if about_subject else ())]
        masks = await choose_masks(
            self.claim,
            evidence,
            self.objection.at_fault,
            protected,
            self.settings,
            self.steps.selector,
        )
        return MaskedClaim(self.claim, tuple(masks), passages, self.objection.at_fault)

    async def _beat(
        self,
        to_beat: float,
        candidates: Iterable[Candidate],
        passages: Passages,
        *,
        must_deny: bool = True,
    ) -> Scored | None:
        """Read candidates from the most promising down, until none that is left could win."""
        best = None
        for candidate in sorted(candidates, key=lambda c: -self._scored(c, 1).score):
            if self._scored(candidate, 1).score <= to_beat:
                break
            entailment, passage = await self._entailment(candidate.text, passages)
            scored = self._scored(candidate, entailment)
            self._scores[passage].append(scored)
            if scored.score > to_beat and await self._is_fit(candidate.text, entailment, must_deny):
                best, to_beat = scored, scored.score
        return best

    def _scored(self, candidate: Candidate, entailment: float) -> Scored:
        closeness = rouge_l(self.claim, candidate.text)
        papers = score(entailment, closeness, self.settings.entailment_weight)
        return Scored(candidate.text, papers + _PLAUSIBILITY_WEIGHT * candidate.plausibility)

    async def _entailment(self, text: str, passages: Passages) -> tuple[float, str]:
        """Return the best passage's. One that gives another value is not even read."""
        agreeing = [passage for passage in passages if not has_other_value(passage, text)]
        scores = await self.steps.scorer.entailment([(passage, text) for passage in agreeing])
        return max(zip(scores, agreeing, strict=True), default=(0, passages[0]))

    async def _is_fit(self, text: str, entailment: float, must_deny: bool) -> bool:
        is_swap = self.to_publish and changes.swaps_values(self.claim, text)
        least = _MIN_ENTAILMENT_OF_VALUES if is_swap and self.is_own_context else _MIN_ENTAILMENT
        if entailment < least:
            return False
        if not must_deny:
            return True
        [opposition] = await self.steps.opposition.contradiction([(text, self.claim)])
        return opposition >= (_MIN_OPPOSITION_OF_VALUES if is_swap else _MIN_OPPOSITION)
