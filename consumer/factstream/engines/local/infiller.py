"""Fills masks with a small instruction-tuned T5 model."""

import asyncio
from collections.abc import Sequence

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, BatchEncoding

from factstream.correct.steps import Blank
from factstream.engines.local.compact import placed
from factstream.engines.local.loading import fast_dtype, model_folder
from factstream.engines.local.scheduler import Scheduler

_WINDOW = 512
_MAX_FILL_TOKENS = 8
_OPTIONS_KEPT = 3


class T5Infiller:
    def __init__(self, name: str, scheduler: Scheduler, device: str, *, int8: bool) -> None:
        folder = model_folder(name)
        self._scheduler = scheduler
        # The question comes last, so an overlong prompt loses the start of its evidence.
        self._tokenizer = AutoTokenizer.from_pretrained(folder, truncation_side="left")
        model = AutoModelForSeq2SeqLM.from_pretrained(folder, dtype="auto")
        self._model = placed(model, device, fast_dtype(device), int8=int8)

    async def fill(self, blanks: Sequence[Blank]) -> list[list[str]]:
        """Offer the model's own words, its choice of the options, and a word's opposite."""
        words = [word for blank in blanks if (word := blank.mask.of(blank.claim)).isalpha()]
        words = [word for word in dict.fromkeys(words) if word.islower()]
        fills, opposites = await asyncio.gather(
            self._scheduler.run("infill", self._fill, blanks),
            self._scheduler.run("infill", self._opposites, words),
        )
        opposite = dict(zip(words, opposites, strict=True))
        return [
            [*found, *filter(None, [opposite.get(blank.mask.of(blank.claim))])]
            for blank, found in zip(blanks, fills, strict=True)
        ]

    def _fill(self, blanks: list[Blank]) -> list[list[str]]:
        texts, first_logits = self._generate(
            [
                f"{blank.evidence}\n\nBased on the text, fill in the blank: "
                f"{blank.claim[: blank.mask.start]}___{blank.claim[blank.mask.end :]}"
                for blank in blanks
            ],
            _MAX_FILL_TOKENS,
        )
        return [
            [text, *self._likeliest(blank.options, logits)]
            for blank, text, logits in zip(blanks, texts, first_logits, strict=True)
        ]

    def _likeliest(self, options: Sequence[str], logits: torch.Tensor) -> list[str]:
        """Rank by first token, which the step that began the model's own answer has scored."""
        ranked = sorted(options, key=lambda option: -float(logits[self._first_token(option)]))
        return ranked[:_OPTIONS_KEPT]

    def _opposites(self, words: list[str]) -> list[str]:
        return self._generate([f'What is the opposite of "{word}"?' for word in words], 4)[0]

    @torch.inference_mode()
    def _generate(self, prompts: list[str], max_tokens: int) -> tuple[list[str], torch.Tensor]:
        """Return each answer, and the logits of its first token."""
        inputs: BatchEncoding = self._tokenizer(
            prompts,
            padding=True,
            truncation=True,
            max_length=_WINDOW,
            split_special_tokens=True,
            return_tensors="pt",
        )
        output = self._model.generate(
            **inputs.to(self._model.device),
            max_new_tokens=max_tokens,
            do_sample=False,
            output_logits=True,
            return_dict_in_generate=True,
        )
        texts = self._tokenizer.batch_decode(output.sequences, skip_special_tokens=True)
        return texts, output.logits[0].float().cpu()

    def _first_token(self, text: str) -> int:
        return int(self._tokenizer.encode(text)[0])
