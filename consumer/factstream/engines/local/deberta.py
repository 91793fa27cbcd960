"""DeBERTa-v3's forward pass, arranged for short inputs. It computes the same logits.

The usual one scores every token against all 512 relative positions, and projects those positions
anew for each batch, which takes almost half of its time once the weights are 8-bit.
"""

import math
from typing import Any

import torch
from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

WINDOW = 512


def is_deberta_v3(config: Any) -> bool:
    return (
        config.model_type == "deberta-v2"
        and getattr(config, "share_att_key", False)
        and getattr(config, "position_buckets", 0) > 0
        and set(config.pos_att_type or ()) == {"c2p", "p2c"}
        and not getattr(config, "conv_kernel_size", 0)
    )


def _state_layer(config: Any) -> int:
    """Return the layer whose state is kept. The last ones have traded its detail for the label."""
    return int(config.num_hidden_layers * 5 // 6 - 1)


def mean_state(states: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
    mask = attention_mask[:, :, None].float()
    return (states.float() * mask).sum(1) / mask.sum(1)


class LeanDeberta(torch.nn.Module):
    @torch.no_grad()
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        encoder = model.deberta.encoder
        buckets = encoder.position_buckets
        distances = torch.arange(1 - WINDOW, WINDOW)
        rows = make_log_bucket_position(distances, buckets, encoder.max_relative_positions)
        self.rows = torch.nn.Buffer((rows.long() + buckets).clamp(0, 2 * buckets - 1))
        positions = encoder.get_rel_embedding()[: 2 * buckets]
        self.layers: Any = torch.nn.ModuleList(_Layer(layer, positions) for layer in encoder.layer)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> list[torch.Tensor]:
        """Return the logits, and each token's state."""
        length = input_ids.shape[1]
        # A row for each distance that occurs.
        rows = self.rows[torch.arange(2 * length - 1, device=input_ids.device) + WINDOW - length]
        padding = (attention_mask[:, None, None, :] - 1).to(self.model.dtype) * 1e4

        states = self.model.deberta.embeddings(input_ids=input_ids, mask=attention_mask)
        for number, layer in enumerate(self.layers):
            read = layer(states, rows, padding)
            if layer is self.layers[-1]:  # The classifier reads the first token alone.
                read, states = read[:, :1], states[:, :1]
            states = layer.transform(read, states)
            if number == _state_layer(self.model.config):
                kept = states
        return [self.model.classifier(self.model.pooler(states)).float(), kept.float()]


class _Layer(torch.nn.Module):
    def __init__(self, layer: Any, positions: torch.Tensor) -> None:
        super().__init__()
        self.layer = layer
        attention = layer.attention.self
        self.heads = attention.num_attention_heads
        self.scale = 1 / math.sqrt(3 * attention.attention_head_size)
        table = torch.nn.Embedding.from_pretrained
        self.position_keys = table(attention.key_proj(positions))  # type: ignore[no-untyped-call]
        self.position_queries = table(attention.query_proj(positions))  # type: ignore[no-untyped-call]

    def forward(
        self, states: torch.Tensor, rows: torch.Tensor, padding: torch.Tensor
    ) -> torch.Tensor:
        """Return what each token reads from the others."""
        attention = self.layer.attention.self
        queries = self._by_head(attention.query_proj(states))
        keys = self._by_head(attention.key_proj(states))
        to_position = self._by_distance(queries, self.position_keys(rows.flip(0)))
        from_position = self._by_distance(keys, self.position_queries(rows)).transpose(2, 3)
        scores = queries @ keys.transpose(2, 3) + to_position + from_position
        weights = (scores * self.scale + padding).softmax(-1)
        return (weights @ self._by_head(attention.value_proj(states))).transpose(1, 2).flatten(2)

    def transform(self, read: torch.Tensor, states: torch.Tensor) -> Any:
        states = self.layer.attention.output(read, states)
        return self.layer.output(self.layer.intermediate(states), states)

    def _by_distance(self, tokens: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
        """Score each token against every distance, and shift its row so column n is token n."""
        length = tokens.shape[2]
        scores = (tokens @ self._by_head(positions[None]).transpose(2, 3)).flatten(2)
        shifted = scores[..., length - 1 : -1].reshape(*tokens.shape[:3], 2 * length - 2)
        return shifted[..., :length]

    def _by_head(self, states: torch.Tensor) -> torch.Tensor:
        return states.reshape(*states.shape[:2], self.heads, -1).transpose(1, 2)
