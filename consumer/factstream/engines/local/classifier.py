"""Runs a sequence classifier in the fastest way that the hardware has."""

import logging
from collections.abc import Callable, Mapping
from importlib.util import find_spec

import torch

from factstream.engines.local.compact import placed
from factstream.engines.local.deberta import LeanDeberta, is_deberta_v3
from factstream.engines.local.loading import fast_dtype, load_classifier, skip_unread_tokens

logger = logging.getLogger(__name__)

Classifier = Callable[[Mapping[str, torch.Tensor]], list[torch.Tensor]]
"""Returns the tokenized inputs' logits, then for DeBERTa-v3 each token's state, in float32."""


def uses_int8(cpu_runtime: str, device: str) -> bool:
    """OpenVINO is installed on x86-64 Linux alone."""
    return device == "cpu" and cpu_runtime == "openvino" and find_spec("openvino") is not None


def has_vnni() -> bool:
    """Without it OpenVINO computes in float32, and 8 bits in torch are 1.5 times as fast."""
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_vnni") or capabilities.get("avx_vnni"))


def fast_classifier(name: str, folder: str, device: str, *, int8: bool) -> Classifier:
    if int8 and has_vnni():
        from factstream.engines.local.int8.runtime import ConversionFailed, load_int8

        try:
            return load_int8(name, folder)
        except (ConversionFailed, OSError, RuntimeError) as error:
            logger.warning("%s runs in torch, which is slower: %s.", name, str(error).rstrip("."))
    dtype = fast_dtype(device, float16=True)
    # As stored, the weights are mapped from their file, and not copied.
    model = placed(load_classifier(folder, "auto"), device, dtype, int8=int8)
    skip_unread_tokens(model)
    lean = LeanDeberta(model).to(device) if is_deberta_v3(model.config) else None

    @torch.inference_mode()
    def classify(inputs: Mapping[str, torch.Tensor]) -> list[torch.Tensor]:
        inputs = {name: rows.to(device) for name, rows in inputs.items()}
        if lean is None:
            return [model(**inputs).logits.float()]
        return lean.forward(inputs["input_ids"], inputs["attention_mask"])

    return classify
