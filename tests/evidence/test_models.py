import json
import shutil
import string
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel, AutoTokenizer

from factstream.engines.local.embedding import SentenceEmbedder
from factstream.engines.local.loading import model_folder
from factstream.engines.local.retrieval import RetrievalModels
from factstream.engines.local.retrieval_colbert import ColBERT
from factstream.engines.usage import count_model_inputs
from factstream.evidence.build import build_index
from factstream.evidence.settings import EvidenceSettings
from factstream.evidence.sources import ConfiguredStore
from factstream.runtime.errors import FactstreamError

DEFAULTS = EvidenceSettings()
QUESTION = "When was the Eiffel Tower completed?"
PAIRS = [(QUESTION, "The Eiffel Tower was completed in 1889."), (QUESTION, "Bees make honey.")]


@pytest.fixture(scope="module")
async def index(tmp_path_factory, documents, models):
    folder = tmp_path_factory.mktemp("index")
    await build_index(folder, documents, models.embedder)
    return folder


async def test_the_papers_four_retrievers_can_vote(index, models, evidence_of):
    settings = EvidenceSettings(index=index, retrievers=(*DEFAULTS.retrievers, "colbert"))
    evidence = await evidence_of(ConfiguredStore(settings, models))
    rankings = await evidence.rankings("Marie Curie won a Nobel Prize in literature.", 3)
    assert {name: hits[0].id for name, hits in rankings.items()} == dict.fromkeys(
        ["bm25", "dense", "colbert", "cross-encoder"], "curie"
    )
    assert len(rankings["colbert"]) == 3


async def test_search_finds_a_paraphrase_that_shares_no_word(index, models, evidence_of):
    evidence = await evidence_of(ConfiguredStore(EvidenceSettings(index=index), models))
    assert (await evidence.search("cardiac doctors", 1))[0].id == "heart"


async def test_one_retriever_runs_no_other_rescorer(index, models, evidence_of):
    settings = EvidenceSettings(index=index, retrievers=["cross-encoder"], rescore_depth=4)
    evidence = await evidence_of(ConfiguredStore(settings, models))
    with count_model_inputs() as inputs:
        assert list(await evidence.rankings(QUESTION, 3)) == ["cross-encoder"]
    assert inputs == {"embed": 1, "rerank": 4}


async def test_the_embedder_reads_to_the_end_of_a_full_passage(models):
    start = "Item 4711 was logged at 09:45 on shelf B-12. " * 25
    one, other = await models.embedder.embed_passages([start + "Bees. " * 40, start + "War. " * 40])
    assert np.linalg.norm(one) == pytest.approx(1)
    assert one @ other < 0.99
    assert (await models.embedder.embed_queries([])).shape == (0, 384)


async def test_the_reranker_gives_log_odds(models):
    relevant, irrelevant = await models.reranker.relevance(PAIRS)
    assert relevant > 3 and irrelevant < -3


async def test_colbert_agrees_with_its_definition_worked_one_pair_at_a_time(models):
    folder = model_folder(DEFAULTS.colbert_model)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    bert = AutoModel.from_pretrained(folder, dtype=torch.float32)
    projection = load_file(Path(folder, "model.safetensors"))["linear.weight"].float()

    def encode(marker, text, length):
        tokens = ["[CLS]", marker, *tokenizer.tokenize(text), "[SEP]"]
        masks = ["[MASK]"] * (length - len(tokens))
        ids = torch.tensor([tokenizer.convert_tokens_to_ids(tokens + masks)])
        states = bert(ids, torch.tensor([[1] * len(tokens) + [0] * len(masks)]))[0][0]
        return tokens, torch.nn.functional.normalize(states @ projection.T)

    def max_sim(query, passage):
        _, queries = encode("[unused0]", query, 32)
        tokens, passages = encode("[unused1]", passage, 0)
        passages = passages[[token not in string.punctuation for token in tokens]]
        return (queries @ passages.T).max(dim=1).values.sum().item()

    pairs = [*PAIRS, (QUESTION * 6, "Paris, France: a tower (1889)!"), ("?!", "Well... yes?!")]
    expected = [max_sim(*pair) for pair in pairs]
    assert await models.colbert.relevance(pairs) == pytest.approx(expected, abs=0.3)
    assert expected[0] > expected[1] + 10


async def test_a_plain_encoder_like_contriever_is_mean_pooled(tmp_path, scheduler, models):
    """Contriever is a bare BERT with a class name of its own. MiniLM's weights stand in."""
    source = Path(model_folder(DEFAULTS.embedding_model))
    for name in ("model.safetensors", "tokenizer.json", "tokenizer_config.json", "vocab.txt"):
        shutil.copy(source / name, tmp_path)
    config = json.loads((source / "config.json").read_text()) | {"architectures": ["Contriever"]}
    (tmp_path / "config.json").write_text(json.dumps(config))

    [vector] = await SentenceEmbedder(str(tmp_path), scheduler, "cpu").embed_queries([QUESTION])
    [mean_pooled] = await models.embedder.embed_passages([QUESTION])
    assert vector @ mean_pooled == pytest.approx(1, abs=0.001)


async def test_a_t5_reranker_is_asked_as_monot5_is(scheduler):
    """Flan-T5 has MonoT5's architecture and vocabulary, and stands in for it."""
    name = "google/flan-t5-small"
    reranker = RetrievalModels(EvidenceSettings(reranker_model=name), scheduler, "cpu").reranker
    tokenizer = AutoTokenizer.from_pretrained(model_folder(name))
    true, false = tokenizer.convert_tokens_to_ids(["▁true", "▁false"])

    def log_odds(query, passage):
        prompt = tokenizer(f"Query: {query} Document: {passage} Relevant:", return_tensors="pt")
        [logits] = reranker._model.generate(
            **prompt, max_new_tokens=1, output_logits=True, return_dict_in_generate=True
        ).logits
        return (logits[0, true] - logits[0, false]).item()

    scores = await reranker.relevance([*PAIRS, (QUESTION, "Very long. " * 500)])
    assert scores[:2] == pytest.approx([log_odds(*pair) for pair in PAIRS], abs=0.2)
    assert np.isfinite(scores[2])


def test_a_tokenizer_that_is_only_a_sentencepiece_file_loads_as_monot5s_must(tmp_path):
    source = Path(model_folder("google/flan-t5-small"))
    for name in ("config.json", "spiece.model"):
        shutil.copy(source / name, tmp_path)
    bare, whole = (AutoTokenizer.from_pretrained(folder) for folder in (tmp_path, source))
    assert bare.encode(QUESTION) == whole.encode(QUESTION)
    # Other packages bring it along only on some platforms.
    assert '"protobuf"' in (Path(__file__).parents[2] / "pyproject.toml").read_text()


def test_a_model_of_the_wrong_kind_is_refused(scheduler):
    with pytest.raises(FactstreamError, match="as the reranker_model: it has no trained"):
        RetrievalModels(EvidenceSettings(reranker_model=DEFAULTS.embedding_model), scheduler, "cpu")
    with pytest.raises(FactstreamError, match="as the colbert_model"):
        ColBERT(DEFAULTS.embedding_model, scheduler, "cpu").load()
