"""Judges whether a sentence states a fact: logistic regression on a sentence encoder."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import orjson
import torch
from numpy.typing import NDArray
from transformers import AutoModel, AutoTokenizer

from factstream.engines.local.loading import model_folder
from factstream.engines.local.scheduler import Scheduler
from factstream.language.en.grammar import main_verb, subject
from factstream.language.en.stance import is_imperative
from factstream.language.en.words import tokenize

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
WEIGHTS = Path(__file__).with_name("worthiness.json")
# The middle layer knows a sentence's form. The last has traded that for its topic.
_LAYERS = 3
_WINDOW = 128


class SentenceFeatures:
    def __init__(self, device: str) -> None:
        folder = model_folder(ENCODER)
        self._tokenizer = AutoTokenizer.from_pretrained(folder)
        self._model = AutoModel.from_pretrained(
            folder, dtype=torch.float32, num_hidden_layers=_LAYERS
        ).to(device)

    @torch.inference_mode()
    def __call__(self, sentences: list[str]) -> NDArray[np.float32]:
        # A full stop says nothing: posts leave it out, and so do headlines.
        inputs = self._tokenizer(
            [sentence.rstrip(".") for sentence in sentences],
            padding=True,
            truncation=True,
            max_length=_WINDOW,
            return_tensors="pt",
        ).to(self._model.device)
        mask = inputs["attention_mask"].unsqueeze(-1)
        mean = (self._model(**inputs).last_hidden_state * mask).sum(1) / mask.sum(1)
        return np.hstack([mean.cpu(), np.array(list(map(_grammar, sentences)), np.float32)])


def _grammar(sentence: str) -> list[bool]:
    """What a statement of fact looks like in any domain, so that topic counts for less."""
    tokens = tokenize(sentence)
    head, verb = subject(tokens), main_verb(tokens)
    words = {token.lower for token in tokens}
    return [
        verb is not None,
        verb is not None and tokens[verb].tag in ("VBD", "VBN"),
        any(token.is_name for token in head),
        bool(head) and head[0].lower in ("this", "that", "these", "here", "there", "it"),
        any(token.tag == "CD" for token in tokens),
        any(token.is_negation for token in tokens),
        bool(words & {"i", "my", "me", "i'm", "we", "our", "us", "you", "your"}),
        bool(words & {"should", "must", "need", "needs"}),
        bool(words & {"how", "what", "why"}),
        is_imperative(sentence),
        sentence.endswith(":"),
        verb is not None and len(tokens) <= 12 and head[0].tag != "PRP",
    ]


class Worthiness:
    def __init__(self, scheduler: Scheduler, device: str) -> None:
        self._scheduler = scheduler
        self._features = SentenceFeatures(device)
        head = orjson.loads(WEIGHTS.read_bytes())
        self._weights, self._bias = np.array(head["weights"]), head["bias"]

    async def judge(self, sentences: Sequence[str]) -> list[bool]:
        return await self._scheduler.run("checkworthiness", self._judge, sentences, 32)

    def _judge(self, sentences: list[str]) -> list[bool]:
        return list((self._features(sentences) @ self._weights + self._bias > 0).tolist())
