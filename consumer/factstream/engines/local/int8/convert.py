"""Converts a classifier, in a process of its own that gives its memory back: FOLDER TARGET."""

import sys
from pathlib import Path
from typing import Any

import nncf
import openvino
import torch
from transformers import AutoTokenizer

from factstream.engines.local.deberta import LeanDeberta, is_deberta_v3
from factstream.engines.local.int8.runtime import MODEL_FILE, Int8Model
from factstream.engines.local.loading import load_classifier, skip_unread_tokens

_PAIRS = [
    ("The Danube rises in Germany and flows into the Black Sea.", "The Danube ends in Germany."),
    ("Marie Curie was born in Warsaw in 1867.", "Curie was born in the 19th century."),
    ("Bees make honey.", "Mars has two moons."),
]
_MAX_PROBABILITY_ERROR = 0.1


class _Logits(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(
        self,
        input_ids: torch.Tensor,
        attention_mask: torch.Tensor,
        token_type_ids: torch.Tensor | None = None,
    ) -> Any:
        return self.model(input_ids, attention_mask, token_type_ids=token_type_ids).logits


@torch.no_grad()
def convert(folder: str, target: Path) -> None:
    # As stored, the weights are mapped from their file, and not copied.
    model = load_classifier(folder, "auto")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    lean = is_deberta_v3(model.config)
    options = {"return_token_type_ids": False} if lean else {}
    inputs = dict(tokenizer(_PAIRS, padding=True, return_tensors="pt", **options))
    sizes = {name: dict.fromkeys((0, 1), torch.export.Dim.AUTO) for name in inputs}
    skip_unread_tokens(model)
    module = LeanDeberta(model) if lean else _Logits(model)
    converted = openvino.convert_model(
        torch.export.export(module, (), inputs, dynamic_shapes=sizes)
    )
    converted = nncf.compress_weights(converted, mode=nncf.CompressWeightsMode.INT8_ASYM)
    openvino.save_model(converted, target / MODEL_FILE, compress_to_fp16=False)
    del converted

    # On another shape than it was converted with, since 8 bits break some models.
    inputs = dict(tokenizer(_PAIRS[1:], padding=True, return_tensors="pt"))
    expected = model(**inputs).logits.float()
    found = Int8Model(target)(inputs)[0]
    squash = torch.sigmoid if expected.shape[1] == 1 else torch.nn.Softmax(-1)
    error = (squash(found) - squash(expected)).abs().max()
    if not error <= _MAX_PROBABILITY_ERROR:
        sys.exit(f"in 8 bits, a probability was off by {error:.2f}")


if __name__ == "__main__":
    convert(sys.argv[1], Path(sys.argv[2]))
