"""DocNLI's release, imitated by a tiny model with random weights under the release's names."""

import pytest
import torch
from transformers import AutoTokenizer, RobertaConfig, RobertaModel

from factstream.engines.local import docnli
from factstream.engines.local.loading import model_folder
from factstream.engines.local.nli import NLIModel
from factstream.engines.local.scheduler import Scheduler
from factstream.runtime.errors import FactstreamError

PAIRS = [
    ("The tower is in Paris.", "It is in Rome."),
    ("Bees make honey from nectar.", "Bees fly."),
]


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(docnli, "cached_assets_path", lambda *_: tmp_path)


async def test_the_bare_checkpoint_scores_as_its_definition_does(tmp_path, monkeypatch):
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(
        model_folder("sentence-transformers/all-MiniLM-L6-v2")
    )
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = RobertaConfig(type_vocab_size=1, pad_token_id=0, initializer_range=0.5, **sizes)
    for part in (config, tokenizer):
        part.save_pretrained(tmp_path / "base")
    monkeypatch.setattr(docnli, "BASE_MODEL", str(tmp_path / "base"))
    encoder, dense, out = RobertaModel(config).eval(), torch.nn.Linear(8, 8), torch.nn.Linear(8, 2)
    out.weight.data *= 4
    parts = {"roberta_single": encoder, "single_hidden2tag.dense": dense}
    parts["single_hidden2tag.out_proj"] = out
    weights = {f"{p}.{k}": v for p, part in parts.items() for k, v in part.state_dict().items()}
    # Old transformers saved this too.
    weights["roberta_single.embeddings.position_ids"] = torch.arange(512)[None]
    torch.save(weights, checkpoint := tmp_path / "DocNLI.pretrained.RoBERTA.model.pt")

    def entailment(pair):
        pooled = encoder(tokenizer(*pair, return_tensors="pt")["input_ids"])[1]
        return out(torch.tanh(dense(pooled))).softmax(-1)[0, 0].item()

    expected = list(map(entailment, PAIRS))
    nli = NLIModel(str(checkpoint), Scheduler(), "cpu")
    assert await nli.entailment(PAIRS) == pytest.approx(expected, abs=0.02)
    assert abs(expected[0] - 0.5) > 0.05 and not nli.can_contradict


def test_another_file_is_refused(tmp_path):
    torch.save({"weight": torch.ones(1)}, tmp_path / "other.pt")
    (tmp_path / "page.pt").write_text("<html>Access denied</html>")
    for name, cause in (("other.pt", "not DocNLI's"), ("page.pt", "not in the format")):
        with pytest.raises(FactstreamError, match=cause):
            model_folder(str(tmp_path / name))
