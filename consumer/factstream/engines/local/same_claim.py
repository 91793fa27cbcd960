"""Judges whether two wordings make one claim, with models small enough for a whole stream."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from transformers import AutoConfig, AutoTokenizer

from factstream.engines.local.classifier import fast_classifier, uses_int8
from factstream.engines.local.deberta import mean_state
from factstream.engines.local.decision import Head
from factstream.engines.local.embedding import MiniLM
from factstream.engines.local.loading import model_folder
from factstream.engines.local.readings import Reading, nli_features
from factstream.language.en.differences import conflict, differences, read_wording

PAIR_MODEL = "cross-encoder/nli-deberta-v3-xsmall"
WEIGHTS = Path(__file__).with_name("same-claim.json")
LEAST_COSINE = 0.6
_WINDOW, _BATCH = 256, 16

Pairs = Sequence[tuple[str, str]]


class Weights(BaseModel):
    version: Literal[1] = 1
    same: Head


class PairReader:
    """Its calls block, and one thread at a time may make them."""

    def __init__(self, device: str = "cpu", cpu_runtime: str = "openvino") -> None:
        folder = model_folder(PAIR_MODEL)
        self._tokenizer = AutoTokenizer.from_pretrained(folder)
        self._labels = AutoConfig.from_pretrained(folder).label2id
        int8 = uses_int8(cpu_runtime, device)
        self._classify = fast_classifier(PAIR_MODEL, folder, device, int8=int8)

    def read(self, pairs: Pairs) -> list[Reading]:
        batches = (pairs[start : start + _BATCH] for start in range(0, len(pairs), _BATCH))
        return [reading for batch in batches for reading in self._read(batch)]

    def _read(self, pairs: Pairs) -> list[Reading]:
        # The wording that says less is the premise: it must imply all that the other says.
        ordered = [
            sorted(map(read_wording, pair), key=lambda own: (len(own.content), own.text))
            for pair in pairs
        ]
        inputs = self._tokenizer(
            [(less.text, more.text) for less, more in ordered],
            padding=True,
            truncation=True,
            max_length=_WINDOW,
            return_tensors="pt",
        )
        logits, layer = (output.cpu() for output in self._classify(inputs))
        columns = [self._labels["entailment"], self._labels["contradiction"]]
        inferences = logits.softmax(-1)[:, columns].tolist()
        states = mean_state(layer, inputs["attention_mask"]).half().numpy()
        return [
            Reading((), nli_features("", *inference) | differences(*pair), state)
            for pair, inference, state in zip(ordered, inferences, states, strict=True)
        ]


class SameClaimJudge:
    """Its calls block, and one thread at a time may make them."""

    least_cosine = LEAST_COSINE
    """Wordings whose vectors are further apart are not worth judging."""

    def __init__(self, device: str = "cpu", cpu_runtime: str = "openvino") -> None:
        """Raises FactstreamError."""
        self._encoder = MiniLM(device, int8=uses_int8(cpu_runtime, device))
        self._reader = PairReader(device, cpu_runtime)
        self._head = Weights.model_validate_json(WEIGHTS.read_bytes()).same

    def vectors(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return rows of unit length."""
        vectors = np.empty((len(texts), self._encoder.size), np.float32)
        by_length = sorted(range(len(texts)), key=lambda number: len(texts[number]))
        for start in range(0, len(texts), _BATCH):
            numbers = by_length[start : start + _BATCH]
            wordings = [read_wording(texts[number]).text for number in numbers]
            vectors[numbers] = [own.vector for own in self._encoder.encode(wordings)]
        return vectors

    def conflict(self, one: str, other: str) -> bool:
        """Tell, without a model, whether they plainly differ in a number, a name or a negation."""
        return conflict(read_wording(one), read_wording(other))

    def same(self, pairs: Pairs) -> list[float]:
        """Score each pair, in either order. From 0.5 up, it is one claim."""
        scores = dict.fromkeys(pairs, 0.0)
        open_pairs = []
        for one, other in scores:
            if read_wording(one).text.casefold() == read_wording(other).text.casefold():
                scores[one, other] = 1
            elif not self.conflict(one, other):
                open_pairs.append((one, other))
        scores |= zip(open_pairs, map(self._head, self._reader.read(open_pairs)), strict=True)
        return [scores[pair] for pair in pairs]
