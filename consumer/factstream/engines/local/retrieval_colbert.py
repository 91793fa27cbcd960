"""ColBERT's late interaction: each query token is matched with its nearest passage token."""

import string
from collections import OrderedDict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from transformers import AutoTokenizer, BertConfig, BertModel, BertPreTrainedModel

from factstream.engines.local.compact import placed
from factstream.engines.local.loading import fast_dtype, model_folder
from factstream.engines.local.scheduler import Scheduler
from factstream.runtime.errors import FactstreamError

_QUERY_MARKER, _PASSAGE_MARKER = "[unused0]", "[unused1]"
_DIMENSIONS = 128
# Shorter queries are filled up with [MASK] tokens, which learn to expand them.
_QUERY_TOKENS = 32
_WINDOW = 512
# The same passages come up again and again. At most 64 MB.
_CACHED_PASSAGES = 512


class ColBERT:
    """Loads its model when first used, since only corrections need it."""

    def __init__(self, name: str, scheduler: Scheduler, device: str, *, int8: bool = False) -> None:
        self._int8 = int8
        self._name = name
        self._scheduler = scheduler
        self._device = device
        self._recent: OrderedDict[str, torch.Tensor] = OrderedDict()

    def load(self) -> None:
        _ = self._encoder

    async def relevance(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Return the MaxSim score of each (query, passage) pair."""
        distinct = list(dict.fromkeys(query for query, _ in pairs))
        encoded = await self._scheduler.run("colbert", self._encode_queries, distinct)
        queries = dict(zip(distinct, encoded, strict=True))
        items = [_Comparison(queries[query], passage) for query, passage in pairs]
        return await self._scheduler.run("colbert", self._max_sim, items, 8)

    @cached_property
    def _encoder(self) -> "_Encoder":
        return _Encoder(self._name, self._device, self._int8)

    def _encode_queries(self, texts: list[str]) -> list[torch.Tensor]:
        return self._encoder.queries(texts)

    def _max_sim(self, items: list["_Comparison"]) -> list[float]:
        if new := list(dict.fromkeys(i.passage for i in items if i.passage not in self._recent)):
            self._recent.update(zip(new, self._encoder.passages(new), strict=True))
        scores = []
        for item in items:
            self._recent.move_to_end(item.passage)
            similarities = item.query @ self._recent[item.passage].float().T
            scores.append(similarities.max(dim=1).values.sum().item())
        while len(self._recent) > _CACHED_PASSAGES:
            self._recent.popitem(last=False)
        return scores


class _Comparison:
    def __init__(self, query: torch.Tensor, passage: str) -> None:
        self.query = query
        self.passage = passage

    def __str__(self) -> str:
        """The scheduler batches by the length of this."""
        return self.passage


class _Checkpoint(BertPreTrainedModel):
    """BERT and a projection, under the names that ColBERT's checkpoints give them."""

    def __init__(self, config: BertConfig) -> None:
        super().__init__(config)
        self.bert = BertModel(config, add_pooling_layer=False)  # type: ignore[no-untyped-call]
        self.linear = torch.nn.Linear(config.hidden_size, _DIMENSIONS, bias=False)
        self.post_init()  # type: ignore[no-untyped-call]


class _Encoder:
    def __init__(self, name: str, device: str, int8: bool) -> None:
        folder = model_folder(name)
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            loaded: Any = _Checkpoint.from_pretrained(
                folder, dtype="auto", output_loading_info=True
            )
            model, report = loaded
            if report["missing_keys"]:
                raise ValueError("it is not a BERT model with ColBERT's projection")
        except (OSError, ValueError, RuntimeError) as error:
            cause = str(error).partition("\n")[0]
            raise FactstreamError(f"cannot use '{name}' as the colbert_model: {cause}") from error
        self._model = placed(model, device, fast_dtype(device), int8=int8)
        self._punctuation = {self._token(mark) for mark in string.punctuation}

    def queries(self, texts: list[str]) -> list[torch.Tensor]:
        rows = self._tokens(texts, _QUERY_MARKER)
        vectors = self._encode(rows, self._tokenizer.mask_token_id, _QUERY_TOKENS)
        return [vectors[i, : max(len(row), _QUERY_TOKENS)] for i, row in enumerate(rows)]

    def passages(self, texts: list[str]) -> list[torch.Tensor]:
        rows = self._tokens(texts, _PASSAGE_MARKER)
        vectors = self._encode(rows, self._tokenizer.pad_token_id, 0).half()
        return [
            vectors[i, [at for at, token in enumerate(row) if token not in self._punctuation]]
            for i, row in enumerate(rows)
        ]

    def _token(self, name: str) -> int:
        return int(self._tokenizer.convert_tokens_to_ids(name))  # type: ignore[arg-type]

    def _tokens(self, texts: list[str], marker: str) -> list[list[int]]:
        rows = self._tokenizer(texts, truncation=True, max_length=_WINDOW - 1)["input_ids"]
        return [[row[0], self._token(marker), *row[1:]] for row in rows]

    @torch.inference_mode()
    def _encode(self, rows: list[list[int]], filler: int, least_width: int) -> torch.Tensor:
        """Return a unit vector for each token. Fillers get one too, but nothing attends to them."""
        width = max(least_width, *map(len, rows))
        tokens = torch.tensor([row + [filler] * (width - len(row)) for row in rows])
        attended = torch.arange(width) < torch.tensor([[len(row)] for row in rows])
        device = self._model.device
        states = self._model.bert(tokens.to(device), attended.long().to(device)).last_hidden_state
        return torch.nn.functional.normalize(self._model.linear(states).float(), dim=-1).cpu()
