"""Runs a sequence classifier in the fastest way that the hardware has."""

import logging
from collections.abc import Callable, Mapping
from importlib.util import find_spec

import torch

from factstream.engines.local.deberta import is_deberta_v3, state_layer
from factstream.engines.local.loading import fast_dtype, load_classifier

logger = logging.getLogger(__name__)

Classifier = Callable[[Mapping[str, torch.Tensor]], list[torch.Tensor]]
"""Returns the tokenized inputs' logits, then for DeBERTa-v3 each token's state, in float32."""


def uses_int8(cpu_runtime: str, device: str) -> bool:
    """OpenVINO is installed on x86-64 Linux alone."""
    return device == "cpu" and cpu_runtime == "openvino" and find_spec("openvino") is not None


def fast_classifier(name: str, folder: str, device: str, *, int8: bool) -> Classifier:
    if int8:
        from factstream.engines.local.int8.runtime import ConversionFailed, load_int8

        try:
            return load_int8(name, folder)
        except (ConversionFailed, OSError, RuntimeError) as error:
            logger.warning(
                "%s runs in torch, which is slower: %s. --cpu-runtime torch skips the attempt.",
                name,
                str(error).rstrip("."),
            )
    model = load_classifier(folder, fast_dtype(device, float16=True)).to(device)
    states: list[torch.Tensor] = []
    if is_deberta_v3(model.config):
        layer = model.deberta.encoder.layer[state_layer(model.config)]
        layer.register_forward_hook(lambda _, __, output: states.append(output[0]))

    @torch.inference_mode()
    def classify(inputs: Mapping[str, torch.Tensor]) -> list[torch.Tensor]:
        states.clear()
        inputs = {name: rows.to(device) for name, rows in inputs.items()}
        logits = model(**inputs).logits
        return [output.float() for output in (logits, *states)]

    return classify
