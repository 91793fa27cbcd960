"""Label handling, on tiny models whose output is fixed by their bias."""

import pytest
import torch
from transformers import AutoTokenizer, BertConfig, BertForSequenceClassification

from factstream.engines.local.embedding import ENCODER
from factstream.engines.local.loading import model_folder
from factstream.engines.local.nli import NLIModel
from factstream.engines.local.scheduler import Scheduler
from factstream.runtime.errors import FactstreamError


def load(folder, probabilities):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = BertForSequenceClassification(
        BertConfig(id2label=dict(enumerate(probabilities)), **sizes)
    )
    model.classifier.weight.data.zero_()
    model.classifier.bias.data = torch.tensor(list(probabilities.values())).log()
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(model_folder(ENCODER)).save_pretrained(folder)
    return NLIModel(str(folder), Scheduler(), "cpu")


async def test_labels_come_from_the_config_and_a_claim_is_never_cut(tmp_path):
    nli = load(tmp_path, {"CONTRADICTION": 0.7, "ENTAILMENT": 0.2, "NEUTRAL": 0.1})
    long_premise, long_claim = await nli.infer(
        [("word " * 900, "claim"), ("premise", "word " * 900)]
    )
    assert long_premise[:2] == pytest.approx((0.2, 0.7), abs=0.01)
    assert long_claim[:2] == (0, 0)


async def test_a_two_label_model_scores_entailment(tmp_path):
    nli = load(tmp_path, {"not_entailment": 0.25, "entailment": 0.75})
    assert await nli.entailment([("premise", "claim")]) == pytest.approx([0.75], abs=0.01)
    assert not nli.can_contradict


def test_another_kind_of_model_is_refused_by_its_labels(tmp_path):
    with pytest.raises(FactstreamError, match="negative, positive"):
        load(tmp_path, {"negative": 0.5, "positive": 0.5})
