"""The loop that a user would write with the same models, to compare with."""

import time
from collections.abc import Sequence
from pathlib import Path

import torch
from transformers import AutoTokenizer

from factstream.checker.settings import CheckerSettings
from factstream.engines.local.loading import load_classifier, model_folder
from factstream.evidence.index.snapshot import open_index


class _Float32:
    def __init__(self, name: str) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(model_folder(name))
        self._model = load_classifier(model_folder(name), torch.float32)

    @torch.inference_mode()
    def __call__(self, pairs: list[tuple[str, str]]) -> torch.Tensor:
        inputs = self._tokenizer(
            pairs, padding=True, truncation=True, max_length=512, return_tensors="pt"
        )
        logits: torch.Tensor = self._model(**inputs).logits
        return logits


class PlainLoop:
    """For each sentence: BM25's top 10, the cross-encoder's top 3, and NLI on those as a batch."""

    def __init__(self, index: Path) -> None:
        settings = CheckerSettings()
        self._index = open_index(index, settings)
        self._rerank, self._infer = _Float32(settings.reranker_model), _Float32(settings.nli_model)
        self._check("The Eiffel Tower is in Rome.")

    def rate(self, sentences: Sequence[str], seconds: float) -> tuple[float, int]:
        """Return its sentences a second, and how many it got through in about that time."""
        started, done = time.perf_counter(), 0
        while done < len(sentences) and time.perf_counter() - started < seconds:
            self._check(sentences[done])
            done += 1
        return done / (time.perf_counter() - started), done

    def _check(self, sentence: str) -> None:
        if passages := [hit.titled_text for hit in self._index.by_words(sentence, 10, "bm25")]:
            scores = self._rerank([(sentence, passage) for passage in passages])[:, 0]
            best = scores.argsort(descending=True)[:3].tolist()
            self._infer([(passages[position], sentence) for position in best])
