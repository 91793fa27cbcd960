"""Decides which sentences hold a claim, with a small classifier."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from factstream.engines.local.sentences import SentenceJudge
from factstream.language.markup import Sentence
from factstream.verify.screening import Candidate, screen
from factstream.verify.steps import Claim, Finding


class LocalClaimFinder:
    def __init__(self, judge: SentenceJudge) -> None:
        self._judge = judge

    async def find_claims(
        self, sentences: Sequence[Sentence], prompt: str | None
    ) -> list[Claim | Finding]:
        screened = await asyncio.to_thread(screen, sentences, prompt)
        wordings = [i.wording for i in screened if isinstance(i, Candidate) and i.wording]
        worthiness = dict(zip(wordings, await self._judge.worthiness(wordings), strict=True))

        def claim(candidate: Candidate) -> Claim:
            if candidate.wording and worthiness[candidate.wording] <= 0.5:
                return replace(candidate.claim, unworthy="not_factual")
            return candidate.claim

        return [claim(item) if isinstance(item, Candidate) else item for item in screened]
