"""Loads DocNLI (Yin, Radev and Xiong, 2021) from its release: one file of bare weights."""

import hashlib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import is_zipfile

import torch
from huggingface_hub import cached_assets_path
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    RobertaConfig,
    RobertaModel,
    RobertaPreTrainedModel,
)
from transformers.modeling_outputs import SequenceClassifierOutput

BASE_MODEL = "FacebookAI/roberta-large"
"""The release has no configuration or tokenizer, and was trained with this model's."""
_LABELS = {0: "entailment", 1: "not_entailment"}


class DocNLIConfig(RobertaConfig):  # type: ignore[no-untyped-call]
    model_type = "docnli"


class DocNLI(RobertaPreTrainedModel):  # type: ignore[no-untyped-call]
    """Unlike RoBERTa's own head, this one follows the pooler. Its names are the release's."""

    config_class = DocNLIConfig
    base_model_prefix = "roberta_single"

    def __init__(self, config: DocNLIConfig) -> None:
        super().__init__(config)
        width = config.hidden_size
        self.roberta_single = RobertaModel(config)
        self.single_hidden2tag = torch.nn.ModuleDict(
            {"dense": torch.nn.Linear(width, width), "out_proj": torch.nn.Linear(width, 2)}
        )
        self.post_init()  # type: ignore[no-untyped-call]

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor, **_: Any) -> Any:
        pooled = self.roberta_single(input_ids, attention_mask).pooler_output
        head = self.single_hidden2tag
        return SequenceClassifierOutput(logits=head["out_proj"](head["dense"](pooled).tanh()))


AutoConfig.register(DocNLIConfig.model_type, DocNLIConfig)
AutoModelForSequenceClassification.register(DocNLIConfig, DocNLI)


def as_model_folder(checkpoint: Path) -> str:
    """Return a folder that links to the file, and has what transformers needs to load it."""
    checkpoint = checkpoint.resolve()
    name = hashlib.sha256(bytes(checkpoint)).hexdigest()[:16]
    target = cached_assets_path("factstream", "docnli", "models") / name
    if not target.exists():
        _require_docnli(checkpoint)
        with TemporaryDirectory(prefix="draft-", dir=target.parent) as scratch:
            draft = Path(scratch, name)
            fields = RobertaConfig.from_pretrained(BASE_MODEL).to_diff_dict()
            del fields["model_type"]
            DocNLIConfig(id2label=_LABELS, **fields).save_pretrained(draft)
            AutoTokenizer.from_pretrained(BASE_MODEL).save_pretrained(draft)
            (draft / "pytorch_model.bin").symlink_to(checkpoint)
            if not target.exists():  # Another worker may have been quicker.
                draft.rename(target)
    return str(target)


def _require_docnli(checkpoint: Path) -> None:
    # torch refuses its older format, which can run code as it is read.
    if not is_zipfile(checkpoint):
        raise ValueError("it is a file, and not in the format of torch 1.6 and later")
    weights = torch.load(checkpoint, map_location="meta", weights_only=True)
    if not isinstance(weights, dict) or "single_hidden2tag.out_proj.weight" not in weights:
        raise ValueError("it is a file, and not DocNLI's RoBERTa checkpoint")
