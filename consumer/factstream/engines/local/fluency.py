"""Judges whether a sentence still reads well with a part deleted, with a small language model."""

from collections.abc import Sequence
from functools import cache, cached_property
from itertools import takewhile
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from factstream.engines.local.compact import placed
from factstream.engines.local.loading import model_folder
from factstream.engines.local.scheduler import Scheduler

_WINDOW = 512
_TOKENS_AFTER = 2


class Fluency:
    """Loads its model when first used, since only removals need it."""

    def __init__(self, name: str, scheduler: Scheduler, device: str, *, int8: bool) -> None:
        self._name = name
        self._scheduler = scheduler
        self._device = device
        self._int8 = int8

    def load(self) -> None:
        _ = self._tokenizer, self._model

    @cached_property
    def _tokenizer(self) -> Any:
        return AutoTokenizer.from_pretrained(model_folder(self._name))

    @cached_property
    def _model(self) -> Any:
        model = AutoModelForCausalLM.from_pretrained(model_folder(self._name), dtype="auto")
        return placed(model, self._device, torch.float32, int8=self._int8)

    async def fluency_loss(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        return await self._scheduler.run("grammar", self._losses, pairs)

    def _losses(self, pairs: list[tuple[str, str]]) -> list[float]:
        read = cache(self._read)
        return [self._loss(*read(claim), *read(candidate)) for claim, candidate in pairs]

    def _loss(
        self, old: list[int], old_scores: list[float], new: list[int], new_scores: list[float]
    ) -> float:
        """Compare the words after the change, which is where a sentence breaks."""
        ending = takewhile(lambda pair: pair[0] == pair[1], zip(old[::-1], new[::-1], strict=False))
        shared = len(list(ending))
        after_old = old_scores[len(old) - shared :][:_TOKENS_AFTER]
        after_new = new_scores[len(new) - shared :][:_TOKENS_AFTER]
        return sum(after_old) - sum(after_new)

    @torch.inference_mode()
    def _read(self, sentence: str) -> tuple[list[int], list[float]]:
        """Return the sentence's tokens, and the log-probability of each."""
        # A sentence with no full stop has an ending all the same.
        tokens = self._tokenizer.encode(sentence.rstrip(".!") + ".", add_special_tokens=False)
        tokens = tokens[:_WINDOW]
        ids = torch.tensor([[self._tokenizer.eos_token_id, *tokens]], device=self._model.device)
        scores = self._model(ids).logits[0, :-1].log_softmax(-1).gather(1, ids[0, 1:, None])
        return tokens, scores[:, 0].tolist()
