"""Turns texts into vectors: with the encoder that the fitted weights know, or with any other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from transformers import AutoModel

from factstream.engines.local.classifier import uses_int8
from factstream.engines.local.compact import placed
from factstream.engines.local.deberta import mean_state
from factstream.engines.local.loading import (
    choose_device,
    fast_dtype,
    model_folder,
    naming_faults,
    shared_tokenizer,
)
from factstream.engines.local.scheduler import Scheduler
from factstream.evidence.protocols import NamedEmbedder, Vectors

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_MIDDLE_LAYER = 3
_WINDOW = 512


class Encoding(NamedTuple):
    vector: Vectors
    form: Vectors
    """The middle layer knows a sentence's form. The last has traded that for its topic."""


class MiniLM:
    """Its calls block."""

    def __init__(self, device: str, *, int8: bool) -> None:
        folder = model_folder(ENCODER)
        self._device = device
        self._tokenizer = shared_tokenizer(folder)
        model = AutoModel.from_pretrained(folder, add_pooling_layer=False)
        self._model = placed(model, device, fast_dtype(device), int8=int8)
        self.size: int = model.config.hidden_size

    @torch.inference_mode()
    def encode(self, texts: list[str]) -> list[Encoding]:
        inputs = self._tokenizer(
            texts, padding=True, truncation=True, max_length=_WINDOW, return_tensors="pt"
        ).to(self._device)
        layers = self._model(**inputs, output_hidden_states=True).hidden_states
        last, middle = (
            mean_state(layers[n], inputs["attention_mask"]).cpu().numpy()
            for n in (-1, _MIDDLE_LAYER)
        )
        return [
            Encoding(a / np.linalg.norm(a), b.copy()) for a, b in zip(last, middle, strict=True)
        ]


class Encoder:
    """One pass over a sentence serves the filter, the search and the matching."""

    name = ENCODER

    def __init__(self, scheduler: Scheduler, device: str, *, int8: bool = False) -> None:
        self._scheduler = scheduler
        self._model = MiniLM(device, int8=int8)

    async def encode(self, sentences: Sequence[str]) -> list[Encoding]:
        # The model ignores capitals. A full stop says nothing: posts and headlines leave it out.
        plain = [sentence.rstrip(".").lower() for sentence in sentences]
        return await self._scheduler.run_once("embed", self._model.encode, plain, reentrant=True)

    async def embed_queries(self, texts: Sequence[str]) -> Vectors:
        return self._stack(await self.encode(texts))

    async def embed_passages(self, texts: Sequence[str]) -> Vectors:
        encode = self._model.encode
        return self._stack(await self._scheduler.run("embed", encode, texts, reentrant=True))

    def _stack(self, encodings: list[Encoding]) -> Vectors:
        return np.array([own.vector for own in encodings], np.float32).reshape(-1, self._model.size)


class SentenceEmbedder:
    """A sentence-transformers model, or a plain encoder such as Contriever, mean-pooled."""

    def __init__(self, name: str, scheduler: Scheduler, device: str) -> None:
        from sentence_transformers import SentenceTransformer  # It takes seconds to import.

        self.name = name
        self._scheduler = scheduler
        with naming_faults("embedding_model", name):
            self._model = SentenceTransformer(
                model_folder(name), device=device, model_kwargs={"dtype": fast_dtype(device)}
            )
        # Many models are set to stop at 256 tokens, which would hide the end of a passage.
        positions = getattr(getattr(self._model, "config", None), "max_position_embeddings", 0)
        if positions >= _WINDOW:
            self._model.max_seq_length = _WINDOW

    async def embed_queries(self, texts: Sequence[str]) -> Vectors:
        return self._stack(await self._scheduler.run_once("embed", self._queries, texts))

    async def embed_passages(self, texts: Sequence[str]) -> Vectors:
        return self._stack(await self._scheduler.run("embed", self._passages, texts))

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


def load_embedder(
    name: str, scheduler: Scheduler, device: str, *, int8: bool = False
) -> NamedEmbedder:
    """Blocks, and raises FactstreamError."""
    if name == ENCODER:
        return Encoder(scheduler, device, int8=int8)
    return SentenceEmbedder(name, scheduler, device)


def load_for_indexing(
    name: str, device_setting: str, cpu_runtime: str
) -> tuple[NamedEmbedder, Scheduler]:
    """The caller closes the scheduler."""
    device = choose_device(device_setting)
    scheduler, int8 = Scheduler(device, may_split=True), uses_int8(cpu_runtime, device)
    return load_embedder(name, scheduler, device, int8=int8), scheduler
