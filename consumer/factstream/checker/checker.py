"""The whole flow for one message."""

import asyncio
from collections.abc import Mapping
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, Self

from factstream import records
from factstream.checker import results
from factstream.checker.cache import ResultCache
from factstream.checker.changes import ChangeScreen
from factstream.checker.resources import CustomParts, Resources
from factstream.checker.settings import CheckerSettings
from factstream.checker.snapshots import HeldSnapshots
from factstream.correct.m2c import Rewrite
from factstream.correct.settings import calls_for_correction
from factstream.engines.local.devices import out_of_memory_as_outage
from factstream.engines.local.urgency import Urgency, taking_turn
from factstream.evidence.protocols import Evidence, EvidenceStore
from factstream.language.markup import Sentence, find_sentences
from factstream.runtime.errors import FactstreamError
from factstream.runtime.limits import require_within_limits
from factstream.runtime.metrics import CheckerMetrics
from factstream.runtime.overlap import is_long
from factstream.verify import assertion, evidence_policy, grounding
from factstream.verify.conversation import Conversation
from factstream.verify.details import Details
from factstream.verify.elementcheck import ElementCheck, Outcome
from factstream.verify.fact_checks import FactChecking
from factstream.verify.steps import Claim, ContextVerifier, Finding, Verifier, distinct_claims
from factstream_schemas import (
    Correction,
    Deletion,
    FactCheckMatch,
    Label,
    Message,
    SentenceVerdict,
    Source,
    Stance,
    Verdict,
)


class Checker:
    """Verifies and corrects messages. `async with` loads the models; calls may overlap freely."""

    def __init__(
        self,
        settings: CheckerSettings | None = None,
        /,
        *,
        evidence: EvidenceStore | None = None,
        verifier: Verifier | None = None,
        cache: ResultCache | None = None,
        metrics: CheckerMetrics | None = None,
        **overrides: Any,
    ) -> None:
        """`overrides` are settings. Whoever passes a part of their own opens and closes it."""
        self.settings = _changed(settings, overrides)
        self._custom = CustomParts(evidence, verifier, cache)
        self._metrics = metrics or CheckerMetrics()
        self._loaded: Resources | None = None
        self._snapshots = HeldSnapshots()

    async def check(
        self, message: Message | str, source: Source | None = None
    ) -> list[Verdict | Correction | Deletion]:
        """Return the records that a worker would publish for the message."""
        message = _as_message(message)
        if message.deleted:
            return [records.deletion(message, source)]
        verdict = await self.verify(message, source)
        if calls_for_correction(self.settings, verdict):
            return [verdict, await self.correct(message, verdict)]
        return [verdict]

    async def verify(self, message: Message | str, source: Source | None = None) -> Verdict:
        """Label every sentence."""
        message, resources = _as_message(message), self._resources
        snapshot = await resources.store.snapshot()
        evidence = await snapshot.evidence_for(message, source)
        check = None if evidence is None else resources.elementcheck(message, evidence)
        with taking_turn(Urgency.LONG_MESSAGE if is_long(message) else Urgency.POST):
            assessed = await resources.cached.message(check, message, self._assess)
        verdict = results.verdict(
            message, source, assessed, resources.provenance(message, evidence)
        )
        if self._to_correct(verdict):
            self._snapshots.hold(verdict.id, snapshot)
        return verdict

    async def _assess(self, check: ElementCheck | None, message: Message) -> results.Assessment:
        with self._stage("sentences"):
            sentences = await asyncio.to_thread(
                find_sentences, message.text, self._resources.splitter
            )
        text = message.text
        matches: list[FactCheckMatch] = []
        if check and (verifier := check.steps.context_verifier):
            outcomes = await self._against_context(check, verifier, message, sentences)
        else:
            found, outcomes = await self._against_evidence(check, message, sentences)
            if check and check.evidence.has_fact_checks:
                with self._stage("fact_checks"):
                    fact_checking = FactChecking(check, self.settings.ratings, sentences, found)
                    outcomes, matches = await fact_checking.apply(outcomes)
        if check and (context := check.evidence.context) is not None:
            details = Details(context, Conversation.of(message).said)
            outcomes = await asyncio.to_thread(details.apply, text, sentences, outcomes)
        return results.assessment(text, sentences, outcomes, matches)

    async def _against_evidence(
        self, check: ElementCheck | None, message: Message, sentences: list[Sentence]
    ) -> tuple[list[Claim | Finding], list[Outcome]]:
        resources, steps = self._resources, self._resources.engine.verify_steps
        with self._stage("checkworthiness"):
            found = await steps.claim_finder.find_claims(sentences, message.prompt)
        with self._stage("elementcheck"):
            claims = distinct_claims(found)
            if check is None:
                checked = list(map(assertion.without_evidence, claims))
            else:
                check_all = partial(assertion.check_all, ratings=self.settings.ratings)
                checked = await resources.cached.claims(check, claims, check_all)
            by_claim = dict(zip(claims, checked, strict=True))
            is_post = not message.prompt and len(message.text) <= assertion.MAX_POST_CHARACTERS
            outcomes = await assertion.hold_to_author(
                found, by_claim, steps.stance, doubts_support=is_post
            )
        return found, outcomes

    async def _against_context(
        self,
        check: ElementCheck,
        verifier: ContextVerifier,
        message: Message,
        sentences: list[Sentence],
    ) -> list[Outcome]:
        chat = Conversation.of(message)
        with self._stage("checkworthiness"):
            found = await grounding.find_statements(message.text, sentences, chat, verifier)
        with self._stage("elementcheck"):
            return await grounding.check_statements(check, verifier, found, chat)

    async def correct(self, message: Message | str, verdict: Verdict) -> Correction:
        """Rewrite the sentences that `verdict` refuted, or say why not."""
        message, resources = _as_message(message), self._resources
        sentences = self._to_correct(verdict)
        if not sentences or verdict.text != message.text:
            raise FactstreamError("only a message's own refuted verdict can be corrected")
        snapshot = self._snapshots.get(verdict.id) or await resources.store.snapshot()
        evidence = _required(await snapshot.evidence_for(message, verdict.source))
        with (
            self._stage("correction"),
            taking_turn(Urgency.CORRECTION),
            self._snapshots.unless_gone(verdict.id),
        ):
            seen = await evidence_policy.for_corrections(evidence, sentences)
            check = resources.elementcheck(message, seen)
            corrector = await resources.corrector(check)
            fixes = await resources.cached.corrections(check, sentences, corrector.correct)
            fixes = await corrector.in_message(message, verdict, fixes)
        self._snapshots.release(verdict.id)
        fixes = evidence_policy.with_gaps_named(evidence, sentences, fixes)
        return results.correction(message, verdict, fixes)

    def _to_correct(self, verdict: Verdict) -> list[SentenceVerdict]:
        return records.to_correct(verdict, remove_unsupported=self.settings.remove_unsupported)

    async def rewrite(self, claim: Message | str) -> Rewrite:
        """Run M2C+ as its paper does: with no verdict before it, and no checks after it."""
        message, resources = _as_message(claim), self._resources
        evidence = _required(await resources.store.evidence_for(message, None))
        corrector = await resources.corrector(resources.elementcheck(message, evidence))
        return await corrector.m2c.rewrite(message.text, to_publish=False)

    async def find_copies(
        self, verdict: Verdict, claims: Mapping[str, Label]
    ) -> dict[int, tuple[str, float]]:
        """Return, by a sentence's place, the reviewed claim that it copies, and how surely."""
        with self._stage("reviews"):
            return await self._resources.engine.copy_finder.find(verdict, claims)

    async def stance_on(self, claim: str, verdict: Verdict, place: int) -> Stance:
        """Tell what the author makes of a claim, in and around one sentence."""
        return await self._resources.engine.copy_finder.stance_on(claim, verdict, place)

    async def __aenter__(self) -> Self:
        with out_of_memory_as_outage():
            self._loaded = await Resources.open(self.settings, self._custom, self._metrics)
        return self

    async def __aexit__(self, *_: object) -> None:
        resources, self._loaded = self._resources, None
        self._snapshots = HeldSnapshots()
        await resources.close()

    @property
    def evidence_store(self) -> EvidenceStore:
        return self._resources.store

    def describe_sources(self) -> str:
        return self._resources.store.describe()

    def with_settings(self, **changes: Any) -> Self:
        """Return a ready checker that shares this one's models. Close only this one."""
        return self._variant(self._resources.reconfigured(_changed(self.settings, changes)))

    def with_evidence(self, store: EvidenceStore) -> Self:
        """Like `with_settings`, but `store` gives the evidence of every message."""
        return self._variant(self._resources.with_store(store))

    def as_of(self, moment: datetime) -> Self:
        """Like `with_settings`, but a message with no `created_at` was written at that moment."""
        return self._variant(replace(self._resources, now=moment))

    def change_screen(self) -> ChangeScreen:
        return ChangeScreen(self._resources)

    def _variant(self, resources: Resources) -> Self:
        other = copy(self)
        other.settings, other._loaded = resources.settings, resources
        other._snapshots = HeldSnapshots()
        return other

    @property
    def _resources(self) -> Resources:
        if self._loaded is None:
            raise FactstreamError(
                "the models are not loaded: use `async with Checker() as checker`"
            )
        return self._loaded

    def _stage(self, name: str) -> AbstractContextManager[object]:
        return self._metrics.stage_seconds.labels(name).time()


def _changed(settings: CheckerSettings | None, changes: dict[str, Any]) -> CheckerSettings:
    given = {name: getattr(settings, name) for name in CheckerSettings.model_fields if settings}
    return CheckerSettings(**given | changes)


def _required(evidence: Evidence | None) -> Evidence:
    if evidence is None:
        raise FactstreamError("a correction needs evidence: set an index, or send some along")
    return evidence


def _as_message(message: Message | str) -> Message:
    message = Message(text=message) if isinstance(message, str) else message
    require_within_limits(message)
    return message
