"""Decides which sentences hold a claim, with rules and a small classifier."""

import asyncio
from collections.abc import Sequence

from factstream.engines.local.worthiness import Worthiness
from factstream.language.markup import Sentence
from factstream.verify.screening import Candidate, screen
from factstream.verify.steps import Claim, Finding
from factstream_schemas import Label


class RuleClaimFinder:
    """Rules rule out what is not asserted; a classifier judges whether the rest is factual."""

    def __init__(self, worthiness: Worthiness) -> None:
        self._worthiness = worthiness

    async def find_claims(
        self, sentences: Sequence[Sentence], prompt: str | None
    ) -> list[Claim | Finding]:
        screened = await asyncio.to_thread(screen, sentences, prompt)
        wordings = list({item.wording: 0 for item in screened if isinstance(item, Candidate)})
        factual = dict(zip(wordings, await self._worthiness.judge(wordings), strict=True))
        return [
            item
            if not isinstance(item, Candidate)
            else item.claim
            if factual[item.wording]
            else Finding(Label.NOT_CHECKWORTHY, item.reason_if_dropped)
            for item in screened
        ]
