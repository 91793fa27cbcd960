"""Check once: which results a message may take from an earlier one, and what they depend on."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from pydantic import TypeAdapter

from factstream.checker.cache import Memo
from factstream.checker.settings import CheckerSettings
from factstream.language.edits import shifted
from factstream.runtime.metrics import CheckerMetrics
from factstream.verify.elementcheck import Outcome
from factstream.verify.staleness import can_go_stale
from factstream.verify.steps import Claim
from factstream_schemas import Label, Message, SentenceCorrection, SentenceVerdict

Result = TypeVar("Result")

_SENTENCES, _OUTCOME = TypeAdapter(list[SentenceVerdict]), TypeAdapter(Outcome)
_CORRECTION = TypeAdapter(SentenceCorrection)
# The others are failures, which the next try may not have.
_LASTING_REASONS = (None, "no_candidate", "not_supported", "error_outside_sentence")


@dataclass(frozen=True)
class Basis:
    """What a result rests on, beside its text and its checker's models and settings."""

    index_version: str
    made_at: datetime


class Reuse:
    """One checker's results. A call with no basis, as for a message's own evidence, shares none."""

    def __init__(self, settings: CheckerSettings, metrics: CheckerMetrics) -> None:
        self._enabled = settings.cache_megabytes > 0
        self._reads_the_date = "verification" in settings.steps_by_llm

        def memo(
            name: str, kind: TypeAdapter[Result], keep: Callable[[Result], bool]
        ) -> Memo[Result]:
            lookups = metrics.cache_lookups
            counters = {how: lookups.labels(name, how) for how in ("hit", "shared", "miss")}
            size = settings.cache_megabytes * 1_000_000 // 3
            return Memo(kind, size, keep, lambda how: counters[how].inc())

        self._messages = memo(
            "message", _SENTENCES, lambda all_: all(s.label is not Label.UNCHECKED for s in all_)
        )
        self._claims = memo("claim", _OUTCOME, lambda o: o.finding.label is not Label.UNCHECKED)
        self._corrections = memo("correction", _CORRECTION, lambda c: c.reason in _LASTING_REASONS)

    async def message(
        self,
        basis: Basis | None,
        message: Message,
        verify: Callable[[], Awaitable[list[SentenceVerdict]]],
    ) -> list[SentenceVerdict]:
        if basis is None or not self._enabled:
            return await verify()
        return await self._messages.get_one((basis, message.text, message.prompt), verify)

    async def claims(
        self,
        basis: Basis | None,
        claims: list[Claim],
        check: Callable[[list[Claim]], Awaitable[list[Outcome]]],
    ) -> list[Outcome]:
        """A claim is self-contained, so the rest of its message is no part of the key."""
        if basis is None or not self._enabled:
            return await check(claims)
        return await self._claims.get(
            claims, lambda c: (self._for(basis, [c.text, *c.alternatives]), c), check
        )

    async def correction(
        self,
        basis: Basis | None,
        sentence: SentenceVerdict,
        correct: Callable[[SentenceVerdict], Awaitable[SentenceCorrection]],
    ) -> SentenceCorrection:
        if basis is None or not self._enabled:
            return await correct(sentence)
        alone = sentence.model_copy(update={"start": 0, "end": sentence.end - sentence.start})
        wording = alone.model_dump_json(include={"text", "claim", "elements", "refined_claims"})
        # A fix may bring in what goes stale, as "is the mayor" for "is the baker".
        found = await self._corrections.get_one((basis, wording), lambda: correct(alone))
        found.start, found.end = sentence.start, sentence.end
        found.edits = shifted(found.edits, sentence.start)
        return found

    def _for(self, basis: Basis, readings: Sequence[str]) -> object:
        """Leave out the time where it cannot matter."""
        if any(map(can_go_stale, readings)):
            return basis
        return basis.index_version, self._reads_the_date and basis.made_at.date()
