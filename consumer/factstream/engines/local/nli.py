"""Natural language inference: does a premise entail or contradict a hypothesis?"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from transformers import AutoConfig

from factstream.engines.local.classifier import fast_classifier
from factstream.engines.local.deberta import mean_state
from factstream.engines.local.loading import model_folder, shared_tokenizer
from factstream.engines.local.scheduler import Scheduler
from factstream.runtime.errors import FactstreamError

_WINDOW = 512
_MIN_PREMISE_TOKENS = 128


class Inference(NamedTuple):
    entailment: float
    contradiction: float
    state: NDArray[np.float16] = np.empty(0, np.float16)
    """The mean of a late layer, which knows more of the pair than its label says."""
    offsets: NDArray[np.int32] = np.empty((0, 2), np.int32)
    """Where each token of the hypothesis starts and ends."""
    tokens: NDArray[np.float16] = np.empty((0, 0), np.float16)
    """Their states in that layer, as seen through the model's `probe`."""


class NLIModel:
    """A three-label model, or a two-label one such as DocNLI, which never contradicts."""

    def __init__(self, name: str, scheduler: Scheduler, device: str, *, int8: bool = False) -> None:
        folder = model_folder(name)
        self._scheduler = scheduler
        self._tokenizer = shared_tokenizer(folder)
        config = AutoConfig.from_pretrained(folder)
        labels = {label.lower(): index for index, label in config.id2label.items()}
        if "entailment" not in labels:
            raise FactstreamError(
                f"'{name}' is not an NLI model: its labels are {', '.join(labels)}, and one must "
                "be 'entailment'. Set id2label in its config.json."
            )
        self._entailment = labels["entailment"]
        self._contradiction = labels.get("contradiction")
        self._classify = fast_classifier(name, folder, device, int8=int8)
        self.probe: NDArray[np.float32] = np.zeros((config.hidden_size, 0), np.float32)
        """The directions of a token's state to keep. Whole states are too large to remember."""

    @property
    def can_contradict(self) -> bool:
        return self._contradiction is not None

    async def infer(self, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        """Read (premise, hypothesis) pairs. A hypothesis too long to read whole is neutral."""
        return await self._scheduler.run_once("nli", self._infer, pairs, 8, reentrant=True)

    async def entailment(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        return [inference.entailment for inference in await self.infer(pairs)]

    async def contradiction(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        return [inference.contradiction for inference in await self.infer(pairs)]

    def _infer(self, pairs: list[tuple[str, str]]) -> list[Inference]:
        hypotheses = self._tokenizer([hypothesis for _, hypothesis in pairs])["input_ids"]
        fits = [len(tokens) <= _WINDOW - _MIN_PREMISE_TOKENS for tokens in hypotheses]
        inputs = self._tokenizer(
            [pair if fit else (".", ".") for pair, fit in zip(pairs, fits, strict=True)],
            padding=True,
            truncation="only_first",
            max_length=_WINDOW,
            return_tensors="pt",
        )
        logits, *layers = (output.cpu() for output in self._classify(inputs))
        means = [mean_state(layer, inputs["attention_mask"]).half().numpy() for layer in layers]

        def inference(row: int, probabilities: list[float]) -> Inference:
            against = 0 if self._contradiction is None else probabilities[self._contradiction]
            if not layers:
                return Inference(probabilities[self._entailment], against)
            encoding, states = inputs.encodings[row], layers[0][row].numpy()
            in_hypothesis = np.array(encoding.sequence_ids) == 1
            return Inference(
                probabilities[self._entailment],
                against,
                means[0][row].copy(),
                np.array(encoding.offsets, np.int32)[in_hypothesis],
                (states[in_hypothesis] @ self.probe).astype(np.float16),
            )

        rows = enumerate(logits.softmax(-1).tolist())
        return [inference(row, own) if fits[row] else Inference(0, 0) for row, own in rows]
