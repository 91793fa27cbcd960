"""Loads the local models that a step asks for. Its calls block."""

import asyncio
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from factstream.correct.steps import CorrectSteps, Filler
from factstream.engines.local.claims import LocalClaimFinder
from factstream.engines.local.classifier import has_vnni, uses_int8
from factstream.engines.local.context_readings import ContextReader
from factstream.engines.local.copies import CopyFinder
from factstream.engines.local.decision import Decision, load_decision
from factstream.engines.local.devices import out_of_memory_as_outage
from factstream.engines.local.embedding import Encoder
from factstream.engines.local.fluency import Fluency
from factstream.engines.local.grounding import GroundingVerifier
from factstream.engines.local.infiller import T5Infiller
from factstream.engines.local.keyphrases import KeyBERTSelector
from factstream.engines.local.loading import choose_device
from factstream.engines.local.matching import LocalMatcher
from factstream.engines.local.nli import NLIModel
from factstream.engines.local.readings import Reader
from factstream.engines.local.retrieval import RetrievalModels
from factstream.engines.local.scheduler import Scheduler
from factstream.engines.local.sentences import SentenceJudge
from factstream.engines.local.settings import LocalEngineSettings
from factstream.engines.local.stance import NLIStance
from factstream.engines.local.t5 import T5
from factstream.engines.local.triage import Triage
from factstream.engines.local.verifier import NLIVerifier
from factstream.evidence.protocols import Hit
from factstream.evidence.settings import EvidenceSettings
from factstream.runtime.deadlines import not_counted
from factstream.runtime.errors import FactstreamError
from factstream.runtime.metrics import CheckerMetrics
from factstream.verify.conversation import Conversation


class LocalModels:
    def __init__(
        self, settings: LocalEngineSettings, search: EvidenceSettings, metrics: CheckerMetrics
    ) -> None:
        self._settings = settings
        self._loading = asyncio.Lock()
        self._reranker_model = search.reranker_model
        self._device = choose_device(settings.device)
        self._int8 = uses_int8(settings.cpu_runtime, self._device)
        # OpenVINO takes all the cores for each batch.
        self._scheduler = Scheduler(
            self._device, metrics, may_split=not (self._int8 and has_vnni())
        )
        self.retrieval = RetrievalModels(search, self._scheduler, self._device, int8=self._int8)

    def claim_finder(self) -> LocalClaimFinder:
        return LocalClaimFinder(self.sentence_judge)

    def matcher(self) -> LocalMatcher:
        reembed = self.encoder is not self.retrieval.embedder
        reranker = self.retrieval.reranker
        return LocalMatcher(reranker, self.encoder, self._nli_on_demand, self.decision, reembed)

    def copy_finder(self, least_to_refute: float) -> CopyFinder:
        return CopyFinder(self.matcher(), least_to_refute)

    async def _nli_on_demand(self) -> NLIModel:
        with not_counted(), out_of_memory_as_outage():
            async with self._loading:
                return await asyncio.to_thread(lambda: self.nli)

    def context_verifier(
        self, context: Sequence[Hit], conversation: Conversation
    ) -> GroundingVerifier:
        reader = ContextReader(self.verifier.reader, context, conversation)
        return GroundingVerifier(reader, self.decision, self.sentence_judge)

    def stance(self) -> NLIStance:
        return NLIStance(self.nli, self.decision.asserted)

    @cached_property
    def sentence_judge(self) -> SentenceJudge:
        return SentenceJudge(self.encoder)

    @cached_property
    def verifier(self) -> NLIVerifier:
        decision = self.decision  # A wrong file is refused before the large model loads.
        judge = self.sentence_judge
        reader = Reader(self.nli, self.retrieval.reranker, self.encoder, judge)
        return NLIVerifier(reader, decision, judge, Triage(reader, judge, decision))

    def search_triage(self) -> Triage | None:
        """Its weights know the cosines of one embedder."""
        return self.verifier.triage if self.encoder is self.retrieval.embedder else None

    def infiller(self) -> T5Infiller:
        model = T5(self._settings.infill_model, self._device, int8=self._int8)
        return T5Infiller(model, self._scheduler)

    @cached_property
    def fluency(self) -> Fluency:
        name = self._settings.fluency_model
        return Fluency(name, self._scheduler, self._device, int8=self._int8)

    def correct_steps(self, filler: Filler) -> CorrectSteps:
        scorer = self._settings.entailment_model
        return CorrectSteps(
            selector=KeyBERTSelector(self.encoder),
            reranker=self.retrieval.reranker,
            filler=filler,
            scorer=self._load_nli(scorer) if scorer else self.nli,
            opposition=self.nli,
            grammar=self.fluency,
            voice=self.sentence_judge,
        )

    async def close(self) -> None:
        await self._scheduler.close()

    @cached_property
    def nli(self) -> NLIModel:
        model = self._load_nli(self._settings.nli_model)
        if not model.can_contradict:
            raise FactstreamError(
                f"the nli_model '{self._settings.nli_model}' has no 'contradiction' label, so it "
                "could refute nothing. A two-label model can be the entailment_model."
            )
        if self.decision.probe:
            model.probe = np.array(self.decision.probe, np.float32)[:, None]
        return model

    @cached_property
    def decision(self) -> Decision:
        settings = self._settings
        return load_decision(settings.decision_weights, settings.nli_model, self._reranker_model)

    def _load_nli(self, name: str) -> NLIModel:
        return NLIModel(name, self._scheduler, self._device, int8=self._int8)

    @cached_property
    def encoder(self) -> Encoder:
        """Masks and the fitted weights need this very model, whatever retrieval uses."""
        if isinstance(self.retrieval.embedder, Encoder):
            return self.retrieval.embedder
        return Encoder(self._scheduler, self._device, int8=self._int8)
