"""BARTScore (Yuan et al., 2021): how well a correction accounts for the gold evidence."""

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from factstream.engines.local.loading import choose_device, model_folder
from factstream.evaluate.case_results import CaseResult
from factstream.runtime.errors import FactstreamError
from factstream_schemas import Label

MAX_TOKENS = 1024  # BART has no positions past this.


def can_be_scored(result: CaseResult) -> bool:
    return result.correcting and result.case.label == Label.REFUTED and bool(result.gold_evidence)


class BartScorer:
    def __init__(self, model: str, device: str) -> None:
        folder = model_folder(model)
        self._device = choose_device(device)
        try:
            self._model = AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=torch.float32)
        except ValueError as error:
            raise FactstreamError(
                f"BARTScore needs a sequence-to-sequence model, and '{model}' is not one"
            ) from error
        self._model.to(self._device).eval()
        self._tokenizer = AutoTokenizer.from_pretrained(folder)

    def score(self, correction: str, evidence: str) -> float:
        """Return the mean log-probability of the evidence's tokens, given the correction."""
        inputs = self._tokenizer(
            correction,
            text_target=evidence,
            truncation=True,
            max_length=MAX_TOKENS,
            return_tensors="pt",
        )
        with torch.inference_mode():
            return -float(self._model(**inputs.to(self._device)).loss)
