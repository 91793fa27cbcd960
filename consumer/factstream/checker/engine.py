"""Gives each model step to the local models or to the LLM."""

import asyncio
import threading
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from factstream.checker.settings import CheckerSettings
from factstream.correct.steps import CorrectSteps
from factstream.engines.llm.asking import prompts_version
from factstream.engines.llm.claims import LLMClaimFinder
from factstream.engines.llm.elements import LLMElements
from factstream.engines.llm.filler import LLMFiller
from factstream.engines.llm.handshake import handshake
from factstream.engines.llm.server import LLMServer
from factstream.engines.llm.settings import LLMStep
from factstream.engines.llm.verifier import LLMVerifier
from factstream.engines.local.copies import CopyFinder
from factstream.engines.local.elements import ClauseElements
from factstream.engines.local.models import LocalModels
from factstream.evidence.protocols import Hit
from factstream.runtime.metrics import CheckerMetrics
from factstream.verify.conversation import Conversation
from factstream.verify.steps import Verifier, VerifySteps
from factstream_schemas import Message

MODEL_SETTINGS = [name for name in CheckerSettings.model_fields if name.endswith("_model")]


class Engine:
    """Retrieval, and the scoring of corrections, are local with either engine, as in the papers."""

    def __init__(
        self,
        settings: CheckerSettings,
        local: LocalModels,
        llm: LLMServer | None,
        verifier: Verifier | None,
    ) -> None:
        self._settings = settings
        self._local = local
        self._llm = llm
        self._custom_verifier = verifier
        self._loading = threading.Lock()
        self.retrieval = local.retrieval

    @classmethod
    async def open(
        cls,
        settings: CheckerSettings,
        verifier: Verifier | None,
        metrics: CheckerMetrics,
        stack: AsyncExitStack,
    ) -> Self:
        """Reach the LLM server, and load the retrieval models. `stack` closes them."""
        llm = LLMServer(settings, metrics) if settings.engine == "llm" else None
        if llm:
            stack.push_async_callback(llm.service.close)
            await handshake(llm, settings)
        local = await asyncio.to_thread(LocalModels, settings, settings, metrics)
        stack.push_async_callback(local.close)
        return cls(settings, local, llm, verifier)

    def preload(self) -> None:
        """Load all else that the settings call for, so that no message waits for it. Blocks."""
        if self._settings.correct:
            self.correct_steps()
            self.retrieval.preload_voters()
            if self._settings.remove_unsupported:
                self._local.fluency.load()
        _ = self.verify_steps

    @cached_property
    def verify_steps(self) -> VerifySteps:
        finding, extracting = self._llm_for("checkworthiness"), self._llm_for("extraction")
        refining = self._llm_for("refinement")
        verifies_locally = self._custom_verifier is None and not self._llm_for("verification")
        return VerifySteps(
            claim_finder=LLMClaimFinder(finding) if finding else self._local.claim_finder(),
            extractor=LLMElements(extracting) if extracting else ClauseElements(),
            refiner=LLMElements(refining) if refining else ClauseElements(),
            verifier=self._verifier(),
            stance=None if finding else self._local.stance(),
            volatility=self._local.sentence_judge,
            matcher=self._local.matcher(),
            triage=self._local.search_triage() if verifies_locally else None,
        )

    @cached_property
    def copy_finder(self) -> CopyFinder:
        return self._local.copy_finder(self._settings.min_refutation_confidence)

    def steps_for(self, message: Message, context: Sequence[Hit] | None) -> VerifySteps:
        """An LLM, or a user's verifier, reads a context as it does any other evidence."""
        by_llm = self._llm_for("verification") or self._llm_for("checkworthiness")
        if context is None or by_llm or self._custom_verifier is not None:
            return self.verify_steps
        verifier = self._local.context_verifier(context, Conversation.of(message))
        return replace(self.verify_steps, verifier=verifier, context_verifier=verifier)

    def correct_steps(self) -> CorrectSteps:
        """Blocks the first time."""
        with self._loading:
            return self._correct_steps

    @cached_property
    def provenance(self) -> dict[str, Any]:
        custom = self._custom_verifier
        steps = [s for s in self._settings.steps_by_llm if custom is None or s != "verification"]
        unused = {
            "llm_model": not steps,
            "infill_model": "filling" in steps,
            "fluency_model": not self._settings.remove_unsupported,
            "colbert_model": "colbert" not in self._settings.retrievers,
            "nli_model": ("verification" in steps or custom is not None)
            and "checkworthiness" in steps
            and not self._settings.correct,
        }
        models = {
            name.removesuffix("_model"): model
            for name in MODEL_SETTINGS
            if (model := getattr(self._settings, name)) and not unused.get(name)
        }
        by_llm = {"llm_steps": steps, "prompts_version": prompts_version()} if steps else {}
        if custom is not None:
            models["verifier"] = getattr(custom, "name", type(custom).__qualname__)
        models["decision"] = self._local.decision.fingerprint
        return {"engine": self._settings.engine, "models": models, **by_llm}

    def _verifier(self) -> Verifier:
        if self._custom_verifier is not None:
            return self._custom_verifier
        if server := self._llm_for("verification"):
            return LLMVerifier(server, self.retrieval.reranker)
        return self._local.verifier

    @cached_property
    def _correct_steps(self) -> CorrectSteps:
        filling = self._llm_for("filling")
        return self._local.correct_steps(LLMFiller(filling) if filling else self._local.infiller())

    def _llm_for(self, step: LLMStep) -> LLMServer | None:
        return self._llm if step in self._settings.llm_steps else None
