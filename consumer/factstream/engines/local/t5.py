"""Tells how likely a T5 model finds many answers to one prompt."""

from collections.abc import Sequence

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from factstream.engines.local.compact import placed
from factstream.engines.local.loading import fast_dtype, model_folder
from factstream.runtime.errors import FactstreamError

Ids = tuple[int, ...]

_WINDOW = 512


class T5:
    """Its calls block. The answers to a prompt are decoded as one tree, in a single pass."""

    def __init__(self, name: str, device: str, *, int8: bool) -> None:
        folder = model_folder(name)
        # The instruction comes last, so an overlong prompt loses the start of its evidence.
        self.tokenizer = AutoTokenizer.from_pretrained(folder, truncation_side="left")
        model = AutoModelForSeq2SeqLM.from_pretrained(folder, dtype="auto")
        if model.config.model_type not in ("t5", "mt5"):
            raise FactstreamError(f"the infill_model '{name}' is not a T5 model")
        self._model = placed(model, device, fast_dtype(device), int8=int8)
        self._device = device
        self._last: tuple[str, torch.Tensor] | None = None

    def ids(self, texts: Sequence[str]) -> list[Ids]:
        rows = self.tokenizer(list(texts), add_special_tokens=False, split_special_tokens=True)
        return list(map(tuple, rows["input_ids"]))

    @torch.inference_mode()
    def vectors(self, texts: Sequence[Ids]) -> torch.Tensor:
        """Return the direction of each text's mean token embedding."""
        flat = torch.tensor([token for ids in texts for token in ids], device=self._device)
        owners = torch.tensor([n for n, ids in enumerate(texts) for _ in ids])
        rows = self._model.decoder.embed_tokens(flat).float().cpu()
        sums = torch.zeros(len(texts), rows.shape[1]).index_add_(0, owners, rows)
        return torch.nn.functional.normalize(sums)

    @torch.inference_mode()
    def first_tokens(self, prompts: Sequence[str]) -> torch.Tensor:
        """Return the log-probabilities of each answer's first token."""
        inputs = self._inputs(prompts)
        start = torch.full((len(prompts), 1), self._model.config.decoder_start_token_id)
        logits = self._model(**inputs, decoder_input_ids=start.to(self._device)).logits
        scores: torch.Tensor = logits[:, 0].float().log_softmax(-1).cpu()
        return scores

    def likelihoods(self, prompt: str, answers: Sequence[Ids]) -> list[list[float]]:
        """Return the log-probability of each token of each answer."""
        prefixes = list(dict.fromkeys(ids[:n] for ids in answers for n in range(len(ids))))
        rows = dict(zip(prefixes, self.next_tokens(prompt, prefixes), strict=True))
        return [[float(rows[ids[:n]][token]) for n, token in enumerate(ids)] for ids in answers]

    @torch.inference_mode()
    def next_tokens(self, prompt: str, prefixes: Sequence[Ids]) -> torch.Tensor:
        """Return the log-probabilities of the token after each beginning of an answer."""
        config, decoder = self._model.config, self._model.decoder
        nodes = list(dict.fromkeys(ids[:n] for ids in prefixes for n in range(len(ids) + 1)))
        place = {node: n for n, node in enumerate(nodes)}
        sees = torch.eye(len(nodes), dtype=torch.bool)
        for node in nodes[1:]:
            sees[place[node]] |= sees[place[node[:-1]]]
        tokens = [node[-1] if node else config.decoder_start_token_id for node in nodes]
        states = decoder.embed_tokens(torch.tensor([tokens], device=self._device))

        # A node attends to its ancestors, at the distance that they have in its own answer.
        depths = list(map(len, nodes))
        by_depth = decoder.block[0].layer[0].SelfAttention.compute_bias(*[max(depths) + 1] * 2)
        bias = by_depth[:, :, depths][..., depths]
        bias = bias.masked_fill(~sees.to(self._device), torch.finfo(bias.dtype).min)
        encoded = self._encoded(prompt)
        for block in decoder.block:
            states = block(states, position_bias=bias, encoder_hidden_states=encoded)[0]
        states = decoder.final_layer_norm(states[0, [place[ids] for ids in prefixes]])
        if getattr(config, "scale_decoder_outputs", False):
            states = states * config.d_model**-0.5
        scores: torch.Tensor = self._model.lm_head(states).float().log_softmax(-1).cpu()
        return scores

    def _encoded(self, prompt: str) -> torch.Tensor:
        if self._last is None or self._last[0] != prompt:
            self._last = prompt, self._model.encoder(**self._inputs([prompt])).last_hidden_state
        return self._last[1]

    def _inputs(self, prompts: Sequence[str]) -> dict[str, torch.Tensor]:
        inputs = self.tokenizer(
            list(prompts),
            padding=True,
            truncation=True,
            max_length=_WINDOW,
            split_special_tokens=True,
            return_tensors="pt",
        )
        return dict(inputs.to(self._device))
