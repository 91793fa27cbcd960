"""The 8-bit models against the float32 ones that they were made from."""

import json
import logging
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from transformers import (
    AutoTokenizer,
    DebertaV2Config,
    DebertaV2ForSequenceClassification,
)

from factstream.checker.settings import CheckerSettings
from factstream.engines.local import classifier
from factstream.engines.local.classifier import fast_classifier, uses_int8
from factstream.engines.local.compact import placed
from factstream.engines.local.embedding import MiniLM
from factstream.engines.local.fluency import Fluency
from factstream.engines.local.loading import load_classifier, model_folder
from factstream.engines.local.same_claim import PAIR_MODEL
from factstream.engines.local.scheduler import Scheduler

pytestmark = pytest.mark.skipif(not uses_int8("openvino", "cpu"), reason="OpenVINO is for x86-64")

DEFAULTS = CheckerSettings()
PITFALLS = Path(__file__).parent.parent / "pitfalls"


def real_pairs():
    """Short claims, each with the passage that shares most words with it."""
    corpus, cases = (
        [json.loads(line)["text"] for line in (PITFALLS / name).read_bytes().splitlines()]
        for name in ("corpus.jsonl", "cases.jsonl")
    )
    return [
        (max(corpus, key=lambda text: len(set(text.split()) & set(claim.split()))), claim)
        for claim in cases
        if len(claim) < 80
    ][:16]


@pytest.fixture(params=["openvino", "torch"])
def either_runtime(request, monkeypatch, caplog):
    """Both run on any x86-64 CPU, though each is the faster on only some."""
    monkeypatch.setattr(classifier, "has_vnni", lambda: request.param == "openvino")
    yield
    assert "runs in torch" not in str(caplog.get_records("call"))


@torch.inference_mode()
def both_ways(name, pairs):
    """Return the logits in 8 bits and in float32, and then the states if there are any."""
    folder = model_folder(name)
    inputs = AutoTokenizer.from_pretrained(folder)(pairs, padding=True, return_tensors="pt")
    found, *states = fast_classifier(name, folder, "cpu", int8=True)(inputs)
    full = load_classifier(folder, torch.float32)(**inputs, output_hidden_states=True)
    kept, mask = full.hidden_states[(len(full.hidden_states) - 1) * 5 // 6], inputs.attention_mask
    return [(found, full.logits), *((own[mask == 1], kept[mask == 1]) for own in states)]


def assert_nli_agrees(name):
    logits, (states, full_states) = both_ways(name, real_pairs())
    found, expected = (own.softmax(-1) for own in logits)
    assert set(expected.argmax(-1).tolist()) == {0, 1, 2}
    assert (found - expected).abs().max() < 0.1
    assert (found - expected).abs().mean() < 0.01
    # The fitted weights read the states, whichever runtime made them.
    assert (states - full_states).norm() < 0.15 * (full_states - full_states.mean(0)).norm()


def test_the_nli_model_agrees_with_float32():
    assert_nli_agrees(DEFAULTS.nli_model)


def test_a_small_nli_model_agrees_with_float32(either_runtime):
    assert_nli_agrees(PAIR_MODEL)


def test_the_embedder_agrees_with_sentence_transformers():
    """Indexes hold vectors from either."""
    from sentence_transformers import SentenceTransformer

    texts = [text for pair in real_pairs() for text in pair]
    expected = SentenceTransformer(model_folder(DEFAULTS.embedding_model)).encode(texts)
    found = MiniLM("cpu", int8=True).encode(texts)
    assert min(own.vector @ full for own, full in zip(found, expected, strict=True)) > 0.99


@pytest.mark.parametrize("width", [7, 48, 384])
@torch.no_grad()
def test_a_huge_number_spoils_neither_its_own_row_nor_another(width):
    torch.manual_seed(width)
    layer, rows = torch.nn.Sequential(torch.nn.Linear(width, 20)), torch.randn(5, width)
    rows[0, 3] = 1000
    expected = layer(rows)
    found = placed(layer, "cpu", torch.float32, int8=True)(rows)
    assert ((found - expected).norm(dim=1) < 0.03 * expected.norm(dim=1)).all()
    assert torch.allclose(layer(rows[1:]), found[1:], atol=1e-2)


def test_the_reranker_agrees_with_float32(either_runtime):
    [(found, expected)] = both_ways(DEFAULTS.reranker_model, [pair[::-1] for pair in real_pairs()])
    assert expected.max() - expected.min() > 10
    assert (found - expected).abs().max() < 0.3


@pytest.mark.parametrize("length", [2, 40, 129, 512])
@torch.no_grad()
def test_the_lean_forward_pass_gives_debertas_own_logits(length):
    from factstream.engines.local.deberta import LeanDeberta, is_deberta_v3

    torch.manual_seed(length)
    sizes = {"hidden_size": 16, "pooler_hidden_size": 16, "intermediate_size": 32, "vocab_size": 50}
    config = DebertaV2Config.from_pretrained(
        model_folder(DEFAULTS.nli_model),
        **sizes,
        num_hidden_layers=2,
        num_attention_heads=2,
        initializer_range=0.5,
    )
    model = DebertaV2ForSequenceClassification(config).float().eval()
    tokens = torch.randint(1, 50, (2, length))
    mask = (torch.arange(length) < torch.tensor([[length], [length // 2]])).long()
    assert is_deberta_v3(config)
    own = model(tokens, mask, output_hidden_states=True)
    logits, states = LeanDeberta(model)(tokens, mask)
    assert torch.allclose(logits, own.logits, atol=1e-3)
    assert torch.allclose(states[mask == 1], own.hidden_states[1][mask == 1], atol=1e-3)


def test_a_model_that_cannot_be_converted_runs_in_torch(tmp_path, monkeypatch, caplog):
    from factstream.engines.local.int8 import runtime

    monkeypatch.setattr(classifier, "has_vnni", lambda: True)
    monkeypatch.setattr(runtime, "cached_assets_path", lambda *_: tmp_path)
    monkeypatch.setattr(runtime.sys, "executable", "false")
    folder = model_folder(DEFAULTS.reranker_model)
    with caplog.at_level(logging.WARNING):
        classify = fast_classifier("reranker", folder, "cpu", int8=True)
    inputs = AutoTokenizer.from_pretrained(folder)([("Mars", "Mars is red.")], return_tensors="pt")
    assert classify(inputs)[0].shape == (1, 1)
    assert "runs in torch" in caplog.text
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]


def test_openvino_cannot_report_home():
    import factstream.engines.local.int8.runtime  # noqa: F401

    with pytest.raises(ImportError):
        import openvino_telemetry  # noqa: F401


def test_openvino_works_after_the_index_library_is_loaded():
    script = (
        "import sys, factstream.evidence.index.passage_index;"
        "from factstream.engines.local.int8.runtime import load_int8; load_int8('', sys.argv[1])"
    )
    subprocess.run(
        [sys.executable, "-c", script, model_folder(DEFAULTS.reranker_model)], check=True
    )


async def test_compact_weights_judge_fluency_as_the_full_ones_do():
    scheduler, claim = Scheduler(), "The Danube flows through ten countries."
    fills = ("runs through", "flow through", "be through", "country through", "flows past")
    pairs = [(claim, claim.replace("flows through", fill)) for fill in fills]
    full, compact = [
        await Fluency(DEFAULTS.fluency_model, scheduler, "cpu", int8=int8).fluency_loss(pairs)
        for int8 in (False, True)
    ]
    await scheduler.close()
    assert max(full) - min(full) > 3
    assert compact == pytest.approx(full, abs=0.3)
