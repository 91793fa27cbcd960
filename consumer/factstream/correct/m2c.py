"""Mask-to-Correct+: each retriever's own passages pick a correction, and the retrievers vote."""

from collections.abc import Sequence
from dataclasses import dataclass

from factstream.correct.scoring import Scored, is_settled, vote
from factstream.correct.search import Objection, Search
from factstream.correct.settings import CorrectSettings
from factstream.correct.steps import CorrectSteps
from factstream.evidence.protocols import Evidence
from factstream.language.en.changes import keeps_topic
from factstream.language.spans import Span

_NO_OBJECTION = Objection()
_QUORUM = 2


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

    async def rewrite(
        self,
        claim: str,
        objection: Objection = _NO_OBJECTION,
        fixed: Sequence[Span] = (),
        *,
        to_publish: bool = True,
    ) -> Rewrite:
        """If it is not to be published, the score alone decides when no candidate is fit."""
        is_own_context = self.evidence.context is not None
        search = Search(
            self.steps, self.settings, claim, objection, tuple(fixed), to_publish, is_own_context
        )
        voters = self.evidence.voters
        # If a majority agrees, the others need not even search. The paper's mode reports them all.
        majority = len(voters) // 2 + 1 if to_publish else len(voters)
        winners: dict[str, Scored | None] = {}
        for group in filter(None, (voters[:majority], voters[majority:])):
            rankings = await self.evidence.rankings(claim, self.settings.correction_passages, group)
            for retriever in group:
                winners[retriever] = await search.best(rankings[retriever])
            # A retriever that found nothing to correct from has no opinion, so it does not vote.
            ballots = [winner for winner in winners.values() if winner]
            if is_settled(ballots, len(voters) - len(winners)):
                break
        on_topic = [ballot for ballot in ballots if to_publish and keeps_topic(claim, ballot.text)]
        # What only one of several could correct is too often corrected from a stray passage.
        quorum = min(_QUORUM, len(voters)) if to_publish else 1
        text = vote(on_topic or ballots).text if len(ballots) >= quorum else claim
        return Rewrite(text, {name: w.text if w else claim for name, w in winners.items()})
