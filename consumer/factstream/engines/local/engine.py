"""Puts the local models behind the steps of verification and correction."""

import threading
from functools import cached_property

from factstream.checker_settings import CheckerSettings
from factstream.correct.steps import CorrectSteps
from factstream.engines.local.claims import RuleClaimFinder
from factstream.engines.local.elements import ClauseElements
from factstream.engines.local.fluency import Fluency
from factstream.engines.local.infiller import T5Infiller
from factstream.engines.local.keyphrases import KeyBERTSelector
from factstream.engines.local.loading import choose_device
from factstream.engines.local.nli import NLIModel
from factstream.engines.local.retrieval import RetrievalModels, SentenceEmbedder
from factstream.engines.local.scheduler import Scheduler
from factstream.engines.local.verifier import NLIVerifier
from factstream.engines.local.worthiness import ENCODER, Worthiness
from factstream.errors import FactstreamError
from factstream.verify.steps import VerifySteps


class LocalEngine:
    def __init__(self, settings: CheckerSettings) -> None:
        """Load the retrieval models. Blocks."""
        self._settings = settings
        self._device = choose_device(settings.device)
        self._scheduler = Scheduler()
        self._loading = threading.Lock()
        self._correct_steps: CorrectSteps | None = None
        self.retrieval = RetrievalModels(settings, self._scheduler, self._device)

    def preload(self) -> None:
        """Load all else that the settings call for, so that no message waits for it. Blocks."""
        if not self._nli.can_contradict:
            raise FactstreamError(
                f"the nli_model '{self._settings.nli_model}' has no 'contradiction' label, so it "
                "could refute nothing. A two-label model can be the entailment_model."
            )
        _ = self.verify_steps
        if self._settings.correct:
            self.correct_steps()
            self.retrieval.preload_voters()

    @cached_property
    def verify_steps(self) -> VerifySteps:
        elements = ClauseElements()
        return VerifySteps(
            claim_finder=RuleClaimFinder(Worthiness(self._scheduler, self._device)),
            extractor=elements,
            refiner=elements,
            verifier=NLIVerifier(self._nli, self.retrieval.reranker),
        )

    def correct_steps(self) -> CorrectSteps:
        """Blocks the first time."""
        with self._loading:
            if self._correct_steps is None:
                scorer = self._settings.entailment_model
                infiller = T5Infiller(self._settings.infill_model, self._scheduler, self._device)
                self._correct_steps = CorrectSteps(
                    selector=KeyBERTSelector(self._phrase_embedder()),
                    reranker=self.retrieval.reranker,
                    filler=infiller,
                    scorer=NLIModel(scorer, self._scheduler, self._device) if scorer else self._nli,
                    opposition=NLIVerifier(self._nli, self.retrieval.reranker),
                    grammar=Fluency(self._settings.fluency_model, self._scheduler, self._device),
                )
            return self._correct_steps

    async def close(self) -> None:
        await self._scheduler.close()

    @cached_property
    def _nli(self) -> NLIModel:
        return NLIModel(self._settings.nli_model, self._scheduler, self._device)

    def _phrase_embedder(self) -> SentenceEmbedder:
        """Masks are chosen with the paper's model, whatever retrieval uses."""
        if self.retrieval.embedder.name == ENCODER:
            return self.retrieval.embedder
        return SentenceEmbedder(ENCODER, self._scheduler, self._device)
