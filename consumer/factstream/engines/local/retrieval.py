"""The models that find evidence: an embedder, a reranker and ColBERT."""

from collections.abc import Sequence

import torch
from transformers import (
    AutoConfig,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
)

from factstream.engines.local.classifier import Classifier, fast_classifier
from factstream.engines.local.embedding import load_embedder
from factstream.engines.local.loading import (
    fast_dtype,
    model_folder,
    naming_faults,
    shared_tokenizer,
)
from factstream.engines.local.retrieval_colbert import ColBERT
from factstream.engines.local.scheduler import Scheduler
from factstream.evidence.protocols import Reranker
from factstream.evidence.settings import EvidenceSettings

_WINDOW = 512


class RetrievalModels:
    def __init__(
        self, settings: EvidenceSettings, scheduler: Scheduler, device: str, *, int8: bool = False
    ) -> None:
        """Load the embedder and the reranker. Blocks, and raises FactstreamError."""
        self._settings = settings
        self.embedder = load_embedder(settings.embedding_model, scheduler, device, int8=int8)
        self.reranker = _load_reranker(settings.reranker_model, scheduler, device, int8)
        self.colbert = ColBERT(settings.colbert_model, scheduler, device, int8=int8)

    def preload_voters(self) -> None:
        """Load what only corrections use, so that the first one does not wait. Blocks."""
        if "colbert" in self._settings.retrievers:
            self.colbert.load()


class CrossEncoder:
    def __init__(self, folder: str, scheduler: Scheduler, classify: Classifier) -> None:
        self._scheduler = scheduler
        self._tokenizer = shared_tokenizer(folder)
        self._classify = classify
        self._labels = AutoConfig.from_pretrained(folder).num_labels

    async def relevance(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        return await self._scheduler.run_once("rerank", self._score, pairs, reentrant=True)

    def _score(self, pairs: list[tuple[str, str]]) -> list[float]:
        inputs = self._tokenizer(
            pairs, padding=True, truncation=True, max_length=_WINDOW, return_tensors="pt"
        )
        logits = self._classify(inputs)[0]
        log_odds = logits[:, 1] - logits[:, 0] if self._labels == 2 else logits[:, 0]
        return list(log_odds.tolist())


class MonoT5:
    """Asks a T5 model whether a passage is relevant, and weighs "true" against "false"."""

    def __init__(self, folder: str, scheduler: Scheduler, device: str) -> None:
        self._scheduler = scheduler
        self._tokenizer = AutoTokenizer.from_pretrained(folder)
        self._model = AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=fast_dtype(device))
        self._model.to(device)
        self._true, self._false = (self._tokenizer.encode(word)[0] for word in ("true", "false"))
        self._question = self._tokenizer.encode("Relevant:")

    async def relevance(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        return await self._scheduler.run_once("rerank", self._score, pairs, 8)

    @torch.inference_mode()
    def _score(self, pairs: list[tuple[str, str]]) -> list[float]:
        # The question is added after truncation, so that a long passage cannot push it out.
        prompts = self._tokenizer(
            [f"Query: {query} Document: {passage}" for query, passage in pairs],
            add_special_tokens=False,
            truncation=True,
            max_length=_WINDOW - len(self._question),
        )
        inputs = self._tokenizer.pad(
            {"input_ids": [prompt + self._question for prompt in prompts["input_ids"]]},
            return_tensors="pt",
        ).to(self._model.device)
        start = inputs["input_ids"].new_full(
            (len(pairs), 1), self._model.config.decoder_start_token_id
        )
        logits = self._model(**inputs, decoder_input_ids=start).logits[:, 0].float()
        return list((logits[:, self._true] - logits[:, self._false]).tolist())


def _load_reranker(name: str, scheduler: Scheduler, device: str, int8: bool) -> Reranker:
    folder = model_folder(name)
    with naming_faults("reranker_model", name):
        config = AutoConfig.from_pretrained(folder)
        if config.is_encoder_decoder:
            return MonoT5(folder, scheduler, device)
        if config.num_labels > 2:
            raise ValueError("it has no trained relevance head")
        return CrossEncoder(folder, scheduler, fast_classifier(name, folder, device, int8=int8))
