"""Judges whether a fill fits its sentence, with a small language model."""

from collections.abc import Sequence
from itertools import takewhile

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from factstream.engines.local.compact import placed
from factstream.engines.local.loading import model_folder
from factstream.engines.local.scheduler import Scheduler

_WINDOW = 512
_TOKENS_AFTER_FILL = 3


class Fluency:
    def __init__(self, name: str, scheduler: Scheduler, device: str, *, int8: bool) -> None:
        folder = model_folder(name)
        self._scheduler = scheduler
        self._tokenizer = AutoTokenizer.from_pretrained(folder)
        model = AutoModelForCausalLM.from_pretrained(folder, dtype="auto")
        self._model = placed(model, device, torch.float32, int8=int8)

    async def fluency_loss(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        return await self._scheduler.run("grammar", self._losses, pairs)

    def _losses(self, pairs: list[tuple[str, str]]) -> list[float]:
        return [self._loss(claim, candidate) for claim, candidate in pairs]

    def _loss(self, claim: str, candidate: str) -> float:
        """A rare name lowers the whole, and a new word what follows it. Only a misfit does both."""
        (old, old_scores), (new, new_scores) = self._read(claim), self._read(candidate)
        ending = takewhile(lambda pair: pair[0] == pair[1], zip(old[::-1], new[::-1], strict=False))
        shared = len(list(ending))
        after_old = old_scores[len(old) - shared :][:_TOKENS_AFTER_FILL]
        after_new = new_scores[len(new) - shared :][:_TOKENS_AFTER_FILL]
        return min(sum(old_scores) - sum(new_scores), sum(after_old) - sum(after_new))

    @torch.inference_mode()
    def _read(self, sentence: str) -> tuple[list[int], list[float]]:
        """Return the sentence's tokens, and the log-probability of each."""
        # A sentence with no full stop has an ending all the same.
        tokens = self._tokenizer.encode(sentence.rstrip(".!") + ".", add_special_tokens=False)
        tokens = tokens[:_WINDOW]
        ids = torch.tensor([[self._tokenizer.eos_token_id, *tokens]], device=self._model.device)
        scores = self._model(ids).logits[0, :-1].log_softmax(-1).gather(1, ids[0, 1:, None])
        return tokens, scores[:, 0].tolist()
