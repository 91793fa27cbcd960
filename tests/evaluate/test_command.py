"""`factstream eval` from end to end, with the real models."""

import argparse
import json
from contextlib import asynccontextmanager

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from factstream.cli import eval as command
from factstream.engines.local.loading import model_folder
from factstream.evaluate.bartscore import BartScorer
from factstream.runtime.errors import FactstreamError

SMALL_MODEL = "google/flan-t5-small"
CORPUS = [
    {
        "id": "opened",
        "title": "Golden Gate Bridge",
        "text": "The Golden Gate Bridge opened in 1937.",
    },
    {
        "id": "also",
        "title": "Golden Gate Bridge",
        "text": "The Golden Gate Bridge, which opened in 1937, is orange.",
    },
    {"id": "capital", "title": "Canberra", "text": "Canberra is the capital of Australia."},
]
TRUE = {
    "text": "The Golden Gate Bridge opened in 1937.",
    "label": "supported",
    "evidence_ids": ["opened"],
}
FALSE = TRUE | {
    "text": "The Golden Gate Bridge opened in 1962.",
    "label": "refuted",
    "correction": TRUE["text"],
}


@pytest.fixture
def evaluate(tmp_path, capsys):
    async def run(cases, *flags, corpus=CORPUS, **settings):
        for name, rows in (("cases", cases), ("corpus", corpus)):
            if rows:
                (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        parser = argparse.ArgumentParser()
        command.add_arguments(parser)
        arguments = parser.parse_args(map(str, [tmp_path, *flags] if cases else flags))
        assert await command.run(command.Settings(**settings), arguments) == 0
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in flags else printed

    return run


@pytest.fixture
def shared_models(checker, monkeypatch):
    @asynccontextmanager
    async def loaded_checker(settings):
        yield checker.with_settings(index=settings.index, correct=settings.correct)

    monkeypatch.setattr(command, "loaded_checker", loaded_checker)


def values(report, run="factstream"):
    return {name: figure["value"] for name, figure in report["runs"][run]["figures"].items()}


async def test_a_set_is_indexed_checked_saved_and_can_be_scored_again(
    evaluate, shared_models, tmp_path
):
    out = tmp_path / "out"
    mislabelled = {
        "id": "x",
        "text": "Canberra is the capital of Australia.",
        "label": "refuted",
        "evidence_ids": ["capital"],
    }
    report = await evaluate([TRUE, FALSE, mislabelled], "--json", "--out", out, correct=False)

    found = values(report)
    assert (found["balanced_accuracy"], found["false_called_supported"]) == (75, 50)
    assert any(name.startswith("model_inputs.verify.") for name in found)
    assert json.loads((out / "report.json").read_text()) == report
    assert (out / "precision-recall.png").read_bytes().startswith(b"\x89PNG")
    (mistake,) = map(json.loads, (out / "mistakes.jsonl").read_text().splitlines())
    assert mistake["mistakes"] == [
        {"kind": "refuted called supported", "text": mislabelled["text"]}
    ]
    assert (
        mistake["gold_evidence"][0]["text"]
        == mistake["verdict"]["sentences"][0]["evidence"][0]["quote"]
    )

    again = ("--rescore", out / "results.jsonl")
    assert await evaluate(None, *again, "--json") == report
    table = [line.split()[:2] for line in (await evaluate(None, *again)).splitlines()]
    assert ["balanced_accuracy", "75.0"] in table


@pytest.mark.parametrize(
    ("mode", "supported"), [("hide-gold", 100), ("hide-pages", 0), ("gold-context", 100)]
)
async def test_evidence_modes_reach_the_pipeline(evaluate, shared_models, mode, supported):
    report = await evaluate([TRUE], "--json", "--evidence-mode", mode, correct=False)
    assert values(report)["recall.supported"] == supported


async def test_routings_are_compared(evaluate, shared_models):
    report = await evaluate([TRUE, FALSE], "--json", "--compare", "routing", correct=False)
    assert values(report, "routing=direct")["route.direct"] == 100
    assert values(report, "routing=element")["route.element"] == 100
    assert "balanced_accuracy" in report["runs"]["routing=graph"]["minus_first_run"]


async def test_checkworthiness_needs_no_evidence(evaluate, shared_models):
    cases = [
        {"text": "Canberra became the capital of Australia in 1927[^1^].", "checkworthy": True},
        {"text": "Would you like to know more?", "checkworthy": False},
    ]
    report = await evaluate(cases, "--json", "--strip-citations", corpus=None)
    assert values(report)["checkworthy.balanced_accuracy"] == 100


async def test_maskers_are_compared_on_shipped_corrections(evaluate, shared_models):
    flags = ("--json", "--compare", "masker", "--bartscore", SMALL_MODEL)
    report = await evaluate([TRUE, FALSE], *flags)
    found = values(report, "masker=diversity")
    assert len(report["runs"]) == 4
    assert (found["exact_match"], found["true_altered"]) == (100, 0)
    assert found["ndcg_at_10.bm25"] > 60
    assert found["bartscore"] < 0


async def test_the_papers_mode_corrects_with_no_verdict(evaluate, shared_models):
    found = values(await evaluate([FALSE], "--json", "--paper-mode"))
    assert found["sari"] > found["sari_of_copying"]
    assert {"sari.bm25", "sari.dense", "sari_vote_minus_best"} <= found.keys()
    assert "coverage" not in found


async def test_fact_checks_are_indexed_for_a_set_with_no_labels(evaluate, shared_models, tmp_path):
    (checks := tmp_path / "checks.csv").write_text(f"claim,rating\n{FALSE['text']},False\n")
    cases = [{"text": "What a lovely morning!"}]
    found = values(await evaluate(cases, "--json", "--fact-checks", checks, corpus=None))
    assert (found["matched"], found["called_refuted"]) == (0, 0)


async def test_a_matching_set_is_ranked_whole_and_judged_at_the_threshold(evaluate, shared_models):
    corpus = [
        {"id": "chips", "text": "Vaccines contain tracking microchips.", "rating": "False"},
        {"id": "shark", "text": "A photo shows a shark on a flooded motorway."},
    ]
    cases = [
        {"text": "Vaccines contain tracking microchips!", "match_ids": ["chips"]},
        {"text": "I like looking at fish.", "match_ids": ["shark"]},
    ]
    found = values(await evaluate(cases, "--json", corpus=corpus))
    assert found["map_at_5"] >= 75
    assert (found["first_match.right"], found["first_match.absent"]) == (50, 50)


async def test_a_match_id_must_name_a_fact_check(evaluate):
    with pytest.raises(FactstreamError, match="no fact-check has the id 'other'"):
        await evaluate([{"text": "Hi.", "match_ids": ["opened", "other"]}])


async def test_a_case_that_the_pipeline_refuses_is_named(evaluate, shared_models):
    case = {"id": "huge", "text": "word " * 30_000, "label": "supported", "evidence": []}
    with pytest.raises(FactstreamError, match=r"case 'huge': .*100,000"):
        await evaluate([case], corpus=None)


@pytest.mark.parametrize(
    ("cases", "flags", "cause"),
    [
        ([TRUE], [], "no evidence to check against"),
        ([TRUE], ["--evidence-mode", "hide-pages"], "needs corpus.jsonl"),
        ([TRUE | {"evidence_ids": []}], ["--evidence-mode", "hide-gold"], "'evidence_ids'"),
        ([TRUE], ["--only-label", "refuted"], "no case has the label 'refuted'"),
        ([{"text": "Hi.", "checkworthy": False}], ["--bartscore"], "needs corrections"),
        ([{"text": "Hi.", "accept": ["refuted"]}], ["--paper-mode"], "needs single claims"),
        ([{"text": "Hi."}], [], "needs a 'label', .* unless the set is checked against fact"),
        ([{"text": "Hi.", "evidence": []}], [], "needs a 'label'"),
        ([{"text": "Hi.", "match_ids": ["a"]}], [], "no fact-checks to match"),
        ([TRUE], ["--fact-checks", "x", "--evidence-mode", "hide-gold"], "cannot be matched with"),
        (None, ["--rescore", "results.jsonl", "--sample", "5"], "--sample has no effect"),
    ],
)
async def test_a_run_that_cannot_work_says_why(evaluate, cases, flags, cause):
    with pytest.raises(FactstreamError, match=cause):
        await evaluate(cases, *flags, corpus=None)


def test_bartscore_is_the_mean_log_probability_of_the_evidence():
    claim, evidence = "Oslo is in Norway.", "Oslo is the capital and largest city of Norway."
    folder = model_folder(SMALL_MODEL)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSeq2SeqLM.from_pretrained(folder)
    source, target = tokenizer.encode(claim), tokenizer.encode(evidence)
    shifted = [model.config.decoder_start_token_id, *target[:-1]]
    logits = model(torch.tensor([source]), decoder_input_ids=torch.tensor([shifted])).logits[0]
    expected = logits.log_softmax(-1)[range(len(target)), target].mean().item()

    scorer = BartScorer(SMALL_MODEL, "cpu")
    assert scorer.score(claim, evidence) == pytest.approx(expected, abs=1e-4)
    assert scorer.score("Lima is in Peru.", evidence) < expected
