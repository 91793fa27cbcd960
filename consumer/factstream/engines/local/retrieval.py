"""The models that find evidence: an embedder, a reranker and ColBERT."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from transformers import (
    AutoConfig,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
)

from factstream.engines.local.classifier import Classifier, fast_classifier
from factstream.engines.local.loading import fast_dtype, model_folder
from factstream.engines.local.retrieval_colbert import ColBERT
from factstream.engines.local.scheduler import Scheduler
from factstream.evidence.protocols import Reranker, Vectors
from factstream.evidence.settings import EvidenceSettings
from factstream.runtime.errors import FactstreamError

_WINDOW = 512


class RetrievalModels:
    def __init__(
        self, settings: EvidenceSettings, scheduler: Scheduler, device: str, *, int8: bool = False
    ) -> None:
        """Load the embedder and the reranker. Blocks, and raises FactstreamError."""
        self._settings = settings
        self.embedder = SentenceEmbedder(settings.embedding_model, scheduler, device)
        self.reranker = _load_reranker(settings.reranker_model, scheduler, device, int8)
        self.colbert = ColBERT(settings.colbert_model, scheduler, device, int8=int8)

    def preload_voters(self) -> None:
        """Load what only corrections use, so that the first one does not wait. Blocks."""
        if "colbert" in self._settings.retrievers:
            self.colbert.load()


class SentenceEmbedder:
    """A sentence-transformers model, or a plain encoder such as Contriever, mean-pooled."""

    def __init__(self, name: str, scheduler: Scheduler, device: str) -> None:
        self.name = name
        self._scheduler = scheduler
        with _loading("embedding_model", name):
            self._model = SentenceTransformer(
                model_folder(name), device=device, model_kwargs={"dtype": fast_dtype(device)}
            )
        # Many models are set to stop at 256 tokens, which would hide the end of a passage.
        positions = getattr(getattr(self._model, "config", None), "max_position_embeddings", 0)
        if positions >= _WINDOW:
            self._model.max_seq_length = _WINDOW

    async def embed_queries(self, texts: Sequence[str]) -> Vectors:
        return self._stack(await self._scheduler.run_once("embed", self._queries, texts, 32))

    async def embed_passages(self, texts: Sequence[str]) -> Vectors:
        return self._stack(await self._scheduler.run("embed", self._passages, texts, 32))

    def _queries(self, texts: list[str]) -> list[Vectors]:
        return [
            row.copy()
            for row in np.asarray(self._model.encode_query(texts, show_progress_bar=False))
        ]

    def _passages(self, texts: list[str]) -> list[Vectors]:
        return list(np.asarray(self._model.encode_document(texts, show_progress_bar=False)))

    def _stack(self, rows: list[Vectors]) -> Vectors:
        if not rows:
            return np.empty((0, self._model.get_embedding_dimension() or 0), np.float32)
        vectors = np.array(rows, dtype=np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors


class CrossEncoder:
    def __init__(self, folder: str, scheduler: Scheduler, classify: Classifier) -> None:
        self._scheduler = scheduler
        self._tokenizer = AutoTokenizer.from_pretrained(folder)
        self._classify = classify
        self._labels = AutoConfig.from_pretrained(folder).num_labels

    async def relevance(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        return await self._scheduler.run_once("rerank", self._score, pairs)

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
    with _loading("reranker_model", name):
        config = AutoConfig.from_pretrained(folder)
        if config.is_encoder_decoder:
            return MonoT5(folder, scheduler, device)
        if config.num_labels > 2:
            raise ValueError("it has no trained relevance head")
        return CrossEncoder(folder, scheduler, fast_classifier(name, folder, device, int8=int8))


@contextmanager
def _loading(setting: str, name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise FactstreamError(f"cannot use '{name}' as the {setting}: {cause}") from error
