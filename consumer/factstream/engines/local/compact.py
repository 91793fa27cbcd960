"""Keeps a torch model's weights in 8 bits, and widens them one layer at a time.

This is for memory and not for speed: the correction models shrink from 1.8 GB to 0.45 GB.
"""

from typing import Any

import torch
from transformers.pytorch_utils import Conv1D

# Widened whole, a vocabulary's weights would take 150 MB for a moment.
_ROWS_AT_ONCE = 4096


class _Rows(torch.nn.Module):
    def __init__(self, weight: torch.Tensor, dtype: torch.dtype) -> None:
        super().__init__()
        largest = torch.maximum(weight.amax(dim=1), -weight.amin(dim=1))
        self.scale = (largest.float() / 127).clamp(min=1e-12).to(dtype)
        self.weight = torch.empty(weight.shape, dtype=torch.int8)
        for rows in (slice(n, n + 256) for n in range(0, len(weight), 256)):
            self.weight[rows] = (
                (weight[rows] / self.scale[rows, None].float()).round().clamp(-127, 127)
            )


class _Linear(_Rows):
    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None, dtype: torch.dtype) -> None:
        super().__init__(weight, dtype)
        self.bias = 0 if bias is None else bias.to(dtype, copy=True)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        blocks = torch.split(self.weight, _ROWS_AT_ONCE)
        products = [torch.nn.functional.linear(states, block.to(states.dtype)) for block in blocks]
        return torch.cat(products, dim=-1) * self.scale + self.bias


class _Vocabulary(torch.nn.Module):
    """A few of GPT-2's last states are huge, and would multiply their columns' rounding errors."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None, dtype: torch.dtype) -> None:
        super().__init__()
        spread, centre = torch.std_mean(weight, dim=0)
        self.spread = spread.to(dtype)
        self.standardised = _Linear((weight - centre).div_(self.spread), bias, dtype)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        """Each logit is short of the same amount, which no probability depends on."""
        logits: torch.Tensor = self.standardised(states * self.spread)
        return logits


class _Embedding(_Rows):
    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.weight[ids] * self.scale[ids, None]


@torch.no_grad()
def placed(model: Any, device: str, dtype: torch.dtype, *, int8: bool) -> Any:
    """Return the model on the device, computing in `dtype`. In 8 bits it lets go of its file."""
    if not int8:
        return model.to(device, dtype)
    for parent in list(model.modules()):
        for name, layer in list(parent.named_children()):
            if name == "lm_head":
                setattr(parent, name, _Vocabulary(layer.weight, layer.bias, dtype))
            elif isinstance(layer, torch.nn.Linear):
                setattr(parent, name, _Linear(layer.weight, layer.bias, dtype))
            elif isinstance(layer, Conv1D):
                setattr(parent, name, _Linear(layer.weight.T, layer.bias, dtype))
            elif isinstance(layer, torch.nn.Embedding) and layer.num_embeddings > _ROWS_AT_ONCE:
                setattr(parent, name, _Embedding(layer.weight, dtype))
    for parameter in model.parameters():
        parameter.data = parameter.data.to(dtype, copy=True)
    return model
