"""Which results a message may take from an earlier one, and what they depend on."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from pydantic import TypeAdapter

from factstream.checker.cache import MemoryCache, ReadThrough, ResultCache
from factstream.checker.results import Assessment
from factstream.language.edits import shifted
from factstream.runtime.metrics import CheckerMetrics
from factstream.runtime.tasks import concurrently
from factstream.verify.elementcheck import ElementCheck, Outcome
from factstream.verify.steps import Claim, Finding, Inquiry, Verifier
from factstream_schemas import Label, Message, SentenceCorrection, SentenceVerdict

Result = TypeVar("Result")

_ASSESSMENT, _OUTCOME = TypeAdapter(Assessment), TypeAdapter(Outcome)
_FINDING, _CORRECTION = TypeAdapter(Finding), TypeAdapter(SentenceCorrection)
# The others are failures, which the next try may not have.
_LASTING_REASONS = (None, "no_candidate", "not_supported", "error_outside_sentence")


@dataclass(frozen=True)
class _RememberingVerifier:
    """A finding rests on its passages alone, so it outlives any update that leaves those be."""

    verifier: Verifier
    findings: ReadThrough[Finding]

    async def verify(self, inquiries: Sequence[Inquiry]) -> list[Finding]:
        return await self.findings.get(inquiries, lambda same: same, self.verifier.verify)


class CachedSteps:
    """Runs a step, or takes its result from the cache. Evidence with no version is never cached."""

    def __init__(
        self,
        cache: ResultCache | None,
        namespace: str,
        metrics: CheckerMetrics,
    ) -> None:
        """`namespace` names the models and settings."""
        self._enabled = cache is not None
        entries = MemoryCache(0) if cache is None else cache

        def results(
            name: str, kind: TypeAdapter[Result], is_cacheable: Callable[[Result], bool]
        ) -> ReadThrough[Result]:
            lookups = metrics.cache_lookups
            counters = {how: lookups.labels(name, how) for how in ("hit", "shared", "miss")}
            return ReadThrough(
                entries, name + namespace, kind, is_cacheable, lambda how: counters[how].inc()
            )

        self._messages = results(
            "message",
            _ASSESSMENT,
            lambda a: all(s.label is not Label.UNCHECKED for s in a.sentences),
        )
        self._claims = results("claim", _OUTCOME, lambda o: o.finding.label is not Label.UNCHECKED)
        self._findings = results("finding", _FINDING, lambda f: f.label is not Label.UNCHECKED)
        self._corrections = results(
            "correction", _CORRECTION, lambda c: c.reason in _LASTING_REASONS
        )

    async def message(
        self,
        check: ElementCheck | None,
        message: Message,
        label: Callable[[ElementCheck | None, Message], Awaitable[Assessment]],
    ) -> Assessment:
        if check is None or not self._applies_to(check):
            return await label(check, message)
        key = (check.evidence.version, check.made_at, message.text, message.prompt, message.history)
        return await self._messages.get_one(key, partial(label, check, message))

    async def claims(
        self,
        check: ElementCheck,
        claims: list[Claim],
        verify: Callable[[ElementCheck, list[Claim]], Awaitable[list[Outcome]]],
    ) -> list[Outcome]:
        """A claim is self-contained, so the rest of its message is no part of the key."""
        if not self._applies_to(check):
            return await verify(check, claims)
        verifier = _RememberingVerifier(check.steps.verifier, self._findings)
        return await self._claims.get(
            claims,
            lambda claim: (check.evidence.version, check.made_at, claim),
            partial(verify, replace(check, steps=replace(check.steps, verifier=verifier))),
        )

    async def corrections(
        self,
        check: ElementCheck,
        sentences: Sequence[SentenceVerdict],
        correct: Callable[[SentenceVerdict], Awaitable[SentenceCorrection]],
    ) -> list[SentenceCorrection]:
        async def cached(sentence: SentenceVerdict) -> SentenceCorrection:
            alone = sentence.model_copy(deep=True)
            alone.start, alone.end = 0, sentence.end - sentence.start
            for span in alone.spans:
                span.start, span.end = span.start - sentence.start, span.end - sentence.start
            wording = alone.model_dump_json(exclude={"confidence"})
            key = (check.evidence.version, check.made_at, wording)
            found = await self._corrections.get_one(key, partial(correct, alone))
            found.start, found.end = sentence.start, sentence.end
            found.edits = shifted(found.edits, sentence.start)
            return found

        return await concurrently(map(cached if self._applies_to(check) else correct, sentences))

    def _applies_to(self, check: ElementCheck) -> bool:
        return self._enabled and check.evidence.version is not None
