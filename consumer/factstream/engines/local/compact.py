"""Runs a torch model's linear layers in 8 bits, on an x86-64 CPU.

The weights take a quarter of the memory, and products of integers are about twice as fast.
"""

import ctypes
import math
import mmap
from collections import Counter
from typing import Any

import torch
from scipy.linalg import hadamard
from transformers.pytorch_utils import Conv1D

_ROTATED_TOGETHER = 32
# Without VNNI, a CPU adds pairs of products in 16 bits, which larger weights would overflow.
_LARGEST_WEIGHT = 63
_LARGEST_STATE, _ZERO_STATE = 127, 128
_ROWS_AT_ONCE = 256
_VOCABULARY_ROWS = 4096


def _largest(rows: torch.Tensor) -> torch.Tensor:
    return torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_(min=1e-9)


def _rounded(
    weight: torch.Tensor, largest: int, rotation: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the rotated rows in 8 bits, and their scales. A few at a time are in float32."""
    integers, scales = torch.empty(weight.shape, dtype=torch.int8), torch.empty(len(weight), 1)
    for rows in (slice(n, n + _ROWS_AT_ONCE) for n in range(0, len(weight), _ROWS_AT_ONCE)):
        rotated = _rotated(weight[rows].float(), rotation)
        scales[rows] = _largest(rotated) / largest
        integers[rows] = rotated.div_(scales[rows]).round_()
    return integers, scales


def _rotated(rows: torch.Tensor, rotation: torch.Tensor) -> torch.Tensor:
    return (rows.reshape(-1, len(rotation)) @ rotation).view(-1, rows.shape[-1])


class _Linear(torch.nn.Module):
    """Each token has its own scale, so that no input depends on the others in its batch.

    A few of a state's numbers are huge, and would round the rest to nothing. Rotating the state and
    the weights alike spreads them out, and changes no product.
    """

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        size = math.gcd(weight.shape[1], _ROTATED_TOGETHER)
        self.rotation = torch.tensor(hadamard(size) / math.sqrt(size), dtype=torch.float32)
        integers, scales = _rounded(weight, _LARGEST_WEIGHT, self.rotation)
        # T5 reads its type, to know that its states need no cast.
        self.weight = torch.ops.onednn.qlinear_prepack(integers, None)
        self.scales = scales.flatten()
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.bias = torch.zeros(len(weight)) if bias is None else bias.to(torch.float32, copy=True)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        rows = _rotated(states, self.rotation)
        scales = _largest(rows) / _LARGEST_STATE
        # A cast to unsigned bytes takes six times as long.
        integers = rows.div_(scales).round_().to(torch.int8).view(torch.uint8).add_(_ZERO_STATE)
        products = torch.ops.onednn.qlinear_pointwise(
            *(integers, 1.0, _ZERO_STATE),
            *(self.weight, self.scales, self.zeros),
            *(None, 1.0, 0, torch.float32, "none", [], ""),  # No bias, rounding or activation.
        )
        return torch.addcmul(self.bias, products, scales, out=products).view(*states.shape[:-1], -1)


class _Vocabulary(torch.nn.Module):
    """A few of GPT-2's last states are huge, and would multiply their columns' rounding errors."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        spread, centre = torch.std_mean(weight, dim=0)
        self.spread = spread.float()
        self.standardised = _Linear((weight - centre).div_(spread), bias)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        """Each logit is short of the same amount, which no probability depends on."""
        logits: torch.Tensor = self.standardised(states * self.spread)
        return logits


class _Embedding(torch.nn.Module):
    def __init__(self, weight: torch.Tensor) -> None:
        super().__init__()
        self.weight, self.scales = _rounded(weight, _LARGEST_STATE, torch.eye(1))

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.weight[ids] * self.scales[ids]


def _discard(weight: torch.Tensor) -> None:
    """Give back its pages now. They would stay until the model's whole file is let go."""
    start = -(-weight.data_ptr() // mmap.PAGESIZE) * mmap.PAGESIZE
    size = (weight.data_ptr() + weight.nbytes - start) // mmap.PAGESIZE * mmap.PAGESIZE
    if size > 0:
        ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(size), mmap.MADV_DONTNEED)


@torch.no_grad()
def placed(model: Any, device: str, dtype: torch.dtype, *, int8: bool) -> Any:
    """Return the model, changed in place: in `dtype`, or else in 8 bits and free of its file."""
    if not int8:
        return model.to(device, dtype)
    uses = Counter(own.data_ptr() for _, own in model.named_parameters(remove_duplicate=False))
    # A subclass may compute something else, so it is left as it is.
    for parent in list(model.modules()):
        for name, layer in list(parent.named_children()):
            if name == "lm_head":
                setattr(parent, name, _Vocabulary(layer.weight, layer.bias))
            elif type(layer) is torch.nn.Linear and name != "classifier":
                setattr(parent, name, _Linear(layer.weight, layer.bias))
                if uses[layer.weight.data_ptr()] == 1:
                    _discard(layer.weight)
            elif isinstance(layer, Conv1D):
                setattr(parent, name, _Linear(layer.weight.T, layer.bias))
            elif type(layer) is torch.nn.Embedding and layer.num_embeddings > _VOCABULARY_ROWS:
                setattr(parent, name, _Embedding(layer.weight))
    for parameter in model.parameters():
        parameter.data = parameter.data.to(torch.float32, copy=True)
    return model
