"""Scores outcomes that are written out here, so that every figure can be worked out."""

import pytest

from factstream.evaluate.case_results import CaseResult, read_results
from factstream.evaluate.cases import Case
from factstream.evaluate.judgements import judgements, revisions
from factstream.evaluate.mistakes import mistakes
from factstream.evaluate.output import OutputFolder
from factstream.evaluate.report import build_report
from factstream_schemas import Correction, Label, Verdict

WRONG = "The tower was built in 1920 by a French firm ."
RIGHT = WRONG.replace("1920", "1889")
FALSE_CLAIM = {"text": WRONG, "label": "refuted", "correction": RIGHT}
TRUE_CLAIM = {"text": RIGHT, "label": "supported", "correction": RIGHT}


def outcome(case, said, fix=None, reason=None, id="a", **fields):
    """`said` is one label, or a label for each sentence. `fix` is (old, new)."""
    text = case["text"]
    said = {text: said} if isinstance(said, str) else said
    sentences = [
        {"start": text.index(part), "end": text.index(part) + len(part), "text": part}
        | {"label": label, "reason": reason, "confidence": 0.9, "route": "direct"}
        for part, label in said.items()
    ]
    common = {"id": id, "message_id": id, "text": text}
    label = next(label for label in Label if label in said.values())
    fields["verdict"] = Verdict(
        **common, label=label, counts={}, sentences=sentences, provenance={}
    )
    if fix:
        start = text.index(fix[0])
        edit = {"start": start, "end": start + len(fix[0]), "replacement": fix[1]}
        fields["correction"] = Correction(
            **common,
            verdict_id=id,
            status="corrected",
            corrected_text=text.replace(*fix),
            sentences=[sentences[0] | {"corrected_text": "", "edits": [edit]}],
        )
    return CaseResult(**{"run": "only"} | fields, case=Case(id=id, **case))


def figures(*outcomes):
    return {name: f.value for name, f in build_report(outcomes).runs["only"].figures.items()}


def kinds(outcome):
    return [mistake["kind"] for mistake in mistakes(outcome)]


def test_gold_sentences_take_the_first_label_of_ours_that_they_span():
    answer = {
        "text": "Hello there! Oslo is cold. It is in Peru. 2. Ice is hard. Rain is wet.",
        "sentences": [
            {"text": "Hello there!", "checkworthy": False},
            {"text": "Oslo is cold. It is in Peru.", "label": "refuted"},
            {"text": "2. Ice is hard.", "label": "supported"},
            {"text": "Rain is wet.", "label": "supported"},
        ],
    }
    said = {
        "Hello there!": "not_checkworthy",
        "Oslo is cold.": "supported",
        "It is in Peru. 2.": "refuted",
        "Ice is hard.": "supported",
        "Rain is wet.": "not_checkworthy",
    }
    checked = outcome(answer, said, fix=("Peru", "Norway"), correcting=True)
    assert [item.predicted for item in judgements(checked)] == [
        "not_checkworthy",
        "refuted",
        "supported",
        "not_checkworthy",
    ]
    assert [revision.output for revision in revisions(checked)] == [
        "Oslo is cold. It is in Norway.",
        "2. Ice is hard.",
        "Rain is wet.",
    ]
    found = figures(checked)
    assert found["coverage"] == pytest.approx(66.67, abs=0.01)
    assert found["supported_against_rest"] == 75
    assert kinds(checked) == ["supported called not_checkworthy"]


@pytest.mark.parametrize(
    ("said", "reason", "kept"),
    [
        ({"One.": "not_checkworthy", "Two.": "unchecked"}, "no_evidence_source", True),
        ("unchecked", "unsupported_language", False),
        ("not_checkworthy", "opinion", False),
    ],
)
def test_a_case_is_checkworthy_if_any_sentence_is_kept(said, reason, kept):
    checked = outcome({"text": "One. Two.", "checkworthy": True}, said, reason=reason)
    assert figures(checked)["checkworthy.recall"] == 100 * kept
    assert kinds(checked) == ([] if kept else ["check-worthy skipped"])


def test_no_correction_counts_as_a_copy():
    outcomes = [
        outcome(FALSE_CLAIM, "refuted", ("1920", "1889"), id="a", correcting=True),
        outcome(FALSE_CLAIM, "refuted", ("1920", "1950"), id="b", correcting=True),
        outcome(FALSE_CLAIM, "not_enough_info", id="c", correcting=True),
        outcome(TRUE_CLAIM, "refuted", ("1889", "1950"), id="d", correcting=True),
        outcome(TRUE_CLAIM, "supported", id="e", correcting=True),
    ]
    found = figures(*outcomes)
    names = ("sari", "sari_of_copying", "exact_match", "refuted_corrected", "true_altered")
    expected = [(100 + 66.67 + 27.57) / 3, 27.57, 33.33, 66.67, 50]
    assert [found[name] for name in names] == pytest.approx(expected, abs=0.01)
    assert list(map(kinds, outcomes)) == [
        [],
        ["correction differs from the reference"],
        ["refuted called not_enough_info", "not corrected"],
        ["supported called refuted", "true claim altered"],
        [],
    ]


def test_there_are_no_correction_figures_when_correcting_is_off():
    assert not {"sari", "refuted_corrected"} & figures(outcome(FALSE_CLAIM, "refuted")).keys()


def test_the_papers_mode_scores_the_vote_and_each_retriever():
    found = figures(
        CaseResult(
            run="only",
            case=Case(id="a", evidence_ids=["d"], **FALSE_CLAIM),
            rewritten={"text": WRONG, "votes": {"bm25": WRONG, "dense": RIGHT}},
            rankings={"bm25": ["x", "y", "d"], "dense": ["d"]},
        )
    )
    assert [found["sari"], found["sari.bm25"]] == pytest.approx([27.57, 27.57], abs=0.01)
    assert found["sari_vote_minus_best"] == pytest.approx(-72.43, abs=0.01)
    assert (found["ndcg_at_10.bm25"], found["ndcg_at_10.dense"]) == (50, 100)
    assert "coverage" not in found


def test_not_knowing_is_no_mistake_when_the_evidence_is_hidden():
    hidden = {"evidence_mode": "hide-pages", "correcting": True}
    assert kinds(outcome(FALSE_CLAIM, "not_enough_info", **hidden)) == []
    assert kinds(outcome(TRUE_CLAIM, "refuted", **hidden)) == ["supported called refuted"]


def test_expected_text_must_come_from_a_correction():
    case = {"text": WRONG, "accept": ["refuted"], "corrected_has": "tower"}
    fixed = outcome(case, "refuted", ("1920", "1889"), correcting=True)
    missed = outcome(case, "supported", id="b", correcting=True)
    found = figures(fixed, missed)
    assert (found["accepted"], found["corrected_has"]) == (50, 50)
    assert kinds(fixed) == []
    assert kinds(missed) == ["label not accepted", "correction lacks the expected text"]


def test_later_runs_are_compared_with_the_first():
    report = build_report(
        [
            outcome(FALSE_CLAIM, "supported", run="first"),
            outcome(FALSE_CLAIM, "refuted", run="second"),
            outcome(TRUE_CLAIM, "supported", id="b", run="first"),
            outcome(TRUE_CLAIM, "supported", id="b", run="second"),
        ]
    )
    assert report.cases == 2
    assert report.runs["first"].minus_first_run == {}
    assert report.runs["second"].minus_first_run["balanced_accuracy"].value == 50


def test_an_interrupted_run_leaves_its_own_results_and_no_stale_report(tmp_path):
    earlier = [outcome(TRUE_CLAIM, "supported")]
    OutputFolder(tmp_path).finish(earlier, build_report(earlier))
    folder = OutputFolder(tmp_path)
    assert read_results(tmp_path / "results.jsonl") == earlier

    later = [outcome(FALSE_CLAIM, "refuted", ("1920", "1889"))]
    folder.add(later)
    assert [path.name for path in tmp_path.iterdir()] == ["results.jsonl"]
    assert read_results(tmp_path / "results.jsonl") == later
