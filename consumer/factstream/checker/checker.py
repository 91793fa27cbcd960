"""The whole flow for one message."""

import asyncio
import weakref
from collections.abc import Collection
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from functools import partial
from typing import Any, Self

from factstream import records
from factstream.checker import results
from factstream.checker.resources import Resources
from factstream.checker.reuse import Basis, Reuse
from factstream.checker.settings import CheckerSettings
from factstream.correct.m2c import Rewrite
from factstream.correct.publish import Corrector
from factstream.engines.local.scheduler import deferred
from factstream.evidence.protocols import Evidence, IndexSnapshot
from factstream.evidence.web.evidence import WebEvidence
from factstream.language.markup import find_sentences
from factstream.runtime.deadlines import not_counted
from factstream.runtime.errors import FactstreamError
from factstream.runtime.limits import require_within_limits
from factstream.runtime.metrics import CheckerMetrics
from factstream.runtime.tasks import concurrently
from factstream.verify.elementcheck import ElementCheck, Outcome
from factstream.verify.steps import Claim, Finding
from factstream_schemas import (
    Correction,
    Deletion,
    Label,
    Message,
    SentenceCorrection,
    SentenceVerdict,
    Source,
    Verdict,
)
from factstream_schemas.dates import parse_time


class Checker:
    """Verifies and corrects messages. `async with` loads the models; calls may overlap freely."""

    def __init__(
        self,
        settings: CheckerSettings | None = None,
        /,
        *,
        metrics: CheckerMetrics | None = None,
        **overrides: Any,
    ) -> None:
        """`overrides` are settings."""
        given = {name: getattr(settings, name) for name in CheckerSettings.model_fields if settings}
        self.settings = CheckerSettings(**given | overrides)
        self._metrics = metrics or CheckerMetrics()
        self._loaded: Resources | None = None
        self._reuse = Reuse(self.settings, self._metrics)
        self._snapshots = weakref.WeakValueDictionary[str, IndexSnapshot]()

    async def __aenter__(self) -> Self:
        self._loaded = await Resources.open(self.settings, self._metrics)
        return self

    async def __aexit__(self, *_: object) -> None:
        resources, self._loaded = self._resources, None
        await resources.close()

    async def check(
        self, message: Message | str, source: Source | None = None
    ) -> list[Verdict | Correction | Deletion]:
        """Return the records that a worker would publish for the message."""
        message = _as_message(message)
        if message.deleted:
            return [records.deletion(message, source)]
        verdict = await self.verify(message, source)
        if verdict.label is Label.REFUTED and self.settings.correct:
            return [verdict, await self.correct(message, verdict)]
        return [verdict]

    async def verify(
        self, message: Message | str, source: Source | None = None, *, hide: Collection[str] = ()
    ) -> Verdict:
        """Label every sentence. `hide` names documents that must not count as evidence."""
        message, resources = _as_message(message), self._resources
        snapshot = await resources.sources.snapshot()
        evidence = await resources.sources.for_message(message, snapshot, hide, source)
        basis = _basis(message, snapshot, evidence, hide)
        verdicts = await self._reuse.message(
            basis, message, partial(self._label_sentences, message, evidence, basis)
        )
        web = evidence.provenance if isinstance(evidence, WebEvidence) else None
        provenance = resources.provenance(snapshot) | {"web": web}
        verdict = results.verdict(message, source, verdicts, provenance)
        if snapshot is not None and verdict.label is Label.REFUTED:
            # The snapshot lives as long as the verdict, so that its correction sees the same one.
            self._snapshots[verdict.id] = snapshot
            weakref.finalize(verdict, lambda _: None, snapshot)
        return verdict

    async def correct(
        self, message: Message | str, verdict: Verdict, *, hide: Collection[str] = ()
    ) -> Correction:
        """Rewrite the sentences that `verdict` refuted, or say why not."""
        message = _as_message(message)
        if verdict.label is not Label.REFUTED or verdict.text != message.text:
            raise FactstreamError("only a message's own refuted verdict can be corrected")
        snapshot = self._snapshots.get(verdict.id) or await self._resources.sources.snapshot()
        evidence = await self._evidence_to_correct(message, snapshot, hide, verdict.source)
        refuted = [sentence for sentence in verdict.sentences if sentence.label is Label.REFUTED]
        basis = _basis(message, snapshot, evidence, hide)
        with self._stage("correction"), deferred():
            web = evidence if isinstance(evidence, WebEvidence) else None
            fix = partial(self._fix, message, await web.behind(refuted) if web else evidence)
            sentences = await concurrently(self._reuse.correction(basis, s, fix) for s in refuted)
        if web:
            sentences = list(map(web.explained, refuted, sentences))
        return results.correction(message, verdict, sentences)

    async def rewrite(self, claim: Message | str, *, hide: Collection[str] = ()) -> Rewrite:
        """Run M2C+ as its paper does: with no verdict before it, and no checks after it."""
        message = _as_message(claim)
        snapshot = await self._resources.sources.snapshot()
        evidence = await self._evidence_to_correct(message, snapshot, hide, None)
        corrector = await self._corrector(message, evidence)
        return await corrector.m2c.rewrite(message.text, to_publish=False)

    async def evidence_for(self, message: Message, hide: Collection[str] = ()) -> Evidence | None:
        """Return the index and the message's own evidence as its retrievers see them."""
        sources = self._resources.sources
        return sources.without_web(message, await sources.snapshot(), hide)

    def describe_sources(self) -> str:
        return self._resources.sources.describe()

    def with_settings(self, **changes: Any) -> "Checker":
        """Return a ready checker that shares this one's models. Close only this one."""
        other = Checker(self.settings, metrics=self._metrics, **changes)
        other._loaded = self._resources.reconfigured(other.settings)
        return other

    @property
    def _resources(self) -> Resources:
        if self._loaded is None:
            raise FactstreamError(
                "the models are not loaded: use `async with Checker() as checker`"
            )
        return self._loaded

    async def _label_sentences(
        self, message: Message, evidence: Evidence | None, basis: Basis | None
    ) -> list[SentenceVerdict]:
        resources = self._resources
        with self._stage("sentences"):
            sentences = await asyncio.to_thread(find_sentences, message.text, resources.splitter)
        with self._stage("checkworthiness"):
            finder = resources.engine.verify_steps.claim_finder
            claims = await finder.find_claims(sentences, message.prompt)
        with self._stage("elementcheck"):
            outcomes = await self._verify_claims(message, claims, evidence, basis)
        return [
            results.sentence_verdict(message.text, sentence, outcome)
            for sentence, outcome in zip(sentences, outcomes, strict=True)
        ]

    async def _verify_claims(
        self,
        message: Message,
        claims: list[Claim | Finding],
        evidence: Evidence | None,
        basis: Basis | None,
    ) -> list[Outcome]:
        distinct = list(dict.fromkeys(claim for claim in claims if isinstance(claim, Claim)))
        if evidence is None:
            finding = Finding(Label.UNCHECKED, "no_evidence_source")
            outcomes = [Outcome(finding, claim.text) for claim in distinct]
        elif isinstance(evidence, WebEvidence):
            outcomes = await evidence.check_all(self._elementcheck(message, evidence), distinct)
        else:
            check = self._elementcheck(message, evidence, basis)
            outcomes = await self._reuse.claims(basis, distinct, check.check_all)
        by_claim = dict(zip(distinct, outcomes, strict=True))
        return [by_claim[item] if isinstance(item, Claim) else Outcome(item) for item in claims]

    def _elementcheck(
        self, message: Message, evidence: Evidence, basis: Basis | None = None
    ) -> ElementCheck:
        made_at = basis.made_at if basis else _made_at(message)
        return ElementCheck(self._resources.engine.verify_steps, self.settings, evidence, made_at)

    async def _evidence_to_correct(
        self,
        message: Message,
        snapshot: IndexSnapshot | None,
        hide: Collection[str],
        source: Source | None,
    ) -> Evidence:
        evidence = await self._resources.sources.for_message(message, snapshot, hide, source)
        if evidence is None:
            raise FactstreamError("a correction needs evidence: set an index, or send some along")
        return evidence

    async def _fix(
        self, message: Message, evidence: Evidence, sentence: SentenceVerdict
    ) -> SentenceCorrection:
        return await (await self._corrector(message, evidence)).correct(sentence)

    async def _corrector(self, message: Message, evidence: Evidence) -> Corrector:
        with not_counted():  # The first one loads the models.
            steps = await asyncio.to_thread(self._resources.engine.correct_steps)
        return Corrector(steps, self.settings, self._elementcheck(message, evidence))

    def _stage(self, name: str) -> AbstractContextManager[object]:
        return self._metrics.stage_seconds.labels(name).time()


def _made_at(message: Message) -> datetime:
    """To the hour, so that a claim's repeats within it have one result."""
    moment = parse_time(message.created_at) or datetime.now(UTC)
    return moment.replace(minute=0, second=0, microsecond=0)


def _basis(
    message: Message,
    snapshot: IndexSnapshot | None,
    evidence: Evidence | None,
    hide: Collection[str],
) -> Basis | None:
    """Only a result from the whole index, and nothing else, holds for another message."""
    if (
        snapshot is None
        or message.evidence is not None
        or hide
        or isinstance(evidence, WebEvidence)
    ):
        return None
    return Basis(snapshot.version, _made_at(message))


def _as_message(message: Message | str) -> Message:
    message = Message(text=message) if isinstance(message, str) else message
    require_within_limits(message)
    return message
