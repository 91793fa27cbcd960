"""Scores verdicts that are written out here."""

import random

import pytest
from sklearn import metrics

from factstream.evaluate.case_results import CaseResult, read_results
from factstream.evaluate.cases import Case
from factstream.evaluate.mistakes import mistakes
from factstream.evaluate.output import OutputFolder
from factstream.evaluate.report import build_report
from factstream.evaluate.tables import render
from factstream_schemas import LabelledSpan
from monitor_rig import fact_check, verdict


def results(*rows, **fields):
    return [
        CaseResult(run="only", case=Case(id=n, text=made.text, **case), verdict=made, **fields)
        for n, (case, made) in enumerate(rows)
    ]


def figures(made):
    return {name: f.value for name, f in build_report(made).runs["only"].figures.items()}


def kinds(made):
    return [[mistake["kind"] for mistake in mistakes(result)] for result in made]


def answer(score, said="supported", **case):
    return {"evidence": []} | case, verdict("a", "Text.", said, score=score)


def post(ranking, said="not_checkworthy", **case):
    matches = [fact_check("related", id=name, score=score) for name, score in ranking.items()]
    return case, verdict("a", "Text.", said, fact_checks=matches)


def test_weighted_answers_agree_with_scikit_learn_and_are_called_estimates():
    chance = random.Random(1)
    labels = chance.choices(["supported", "refuted", "not_enough_info"], k=200)
    scores = chance.choices([None, 0, 0.2, 0.49, 0.5, 0.8, 1], k=200)
    weights = chance.choices([1, 1.9], k=200)
    rows = zip(scores, labels, weights, strict=True)
    made = results(*(answer(score, label=label, weight=weight) for score, label, weight in rows))
    truth, flags = [label != "supported" for label in labels], [s in (0, 0.2, 0.49) for s in scores]
    found = figures(made)
    for name in ("f1", "precision", "recall", "balanced_accuracy"):
        expected = getattr(metrics, f"{name}_score")(truth, flags, sample_weight=weights)
        assert found[f"answers.{name}"] == pytest.approx(100 * expected, abs=0.001)
    assert "are estimates" in str(list(render(build_report(made))))


def test_the_scores_calibration_is_weighted_and_leaves_out_answers_without_one():
    made = results(
        answer(0.9, label="supported", weight=3),
        answer(0.9, label="refuted"),
        answer(0.2, label="refuted"),
        answer(None, label="refuted", weight=5),
    )
    found = figures(made)
    assert found["answers.calibration_error"] == pytest.approx((4 * 15 + 20) / 5)
    assert found["answers.scored"] == 50


def test_accepted_labels_say_which_answers_are_faithful_or_contradict():
    made = results(
        answer(0.1, "refuted", accept=["refuted"]),
        answer(0.6, "supported", accept=["refuted"]),
        answer(0.1, "refuted", accept=["refuted", "not_enough_info"]),
        answer(0.4, "supported", accept=["supported", "not_checkworthy"]),
        answer(0.1, "refuted", accept=["supported", "not_enough_info"]),
    )
    found = figures(made)
    names = ("contradicting_called_refuted", "faithful_called_refuted", "faithful_flagged", "f1")
    assert [found[f"answers.{name}"] for name in names] == [50, 0, 100, 66.667]
    assert kinds(made)[1] == ["label not accepted", "ungrounded answer not flagged"]
    assert kinds(made)[3] == ["faithful answer flagged"]
    assert "estimates" not in str(list(render(build_report(made))))


def test_there_are_no_figures_for_a_score_or_a_context_that_was_not_there():
    assert "answers.f1" not in figures(results(answer(None, label="refuted")))
    found = figures(results(answer(0.1, label="refuted", evidence=None)))
    assert not [name for name in found if name.startswith(("answers.", "sentences.", "match"))]


def test_sentences_are_scored_against_the_spans():
    said = {
        "Hi.": "not_checkworthy",
        "True.": "supported",
        "Fine.": "unchecked",
        "Wrong.": "refuted",
        "Made up.": "not_enough_info",
        "Skipped.": "not_checkworthy",
    }
    text = f"{' '.join(said)} `unsplit`"
    made = verdict("a", text, parts=[{"text": t, "label": label} for t, label in said.items()])
    marked = [" Wrong. Made", "Skip", "unsplit"]
    spans = [
        {"start": text.index(words), "end": text.index(words) + len(words)} for words in marked
    ]
    unplaced = {"label": "refuted", "spans": []}
    found = figures(results(({"label": "refuted", "spans": spans}, made), (unplaced, made)))
    assert (found["sentences.recall"], found["sentences.specificity"]) == (50, 66.667)
    assert found["sentences.balanced_accuracy"] == 58.333


def test_spans_are_scored_by_characters_beside_whole_sentences():
    made = verdict("a", "It is 9 km long.", "refuted")
    made.sentences[0].spans = [LabelledSpan(start=6, end=10, label="refuted")]
    found = figures(results(({"label": "refuted", "spans": [{"start": 6, "end": 7}]}, made)))
    assert (found["spans.f1"], found["spans.f1_of_sentences"]) == (40, round(200 / 17, 3))


def test_the_ranking_ignores_the_threshold_and_the_first_match_does_not(tmp_path):
    made = results(
        post({"a": 0.5, "b": 0.1}, match_ids=["a"]),
        post({"b": 0.9, "a": 0.8}, match_ids=["a"]),
        post({"a": 0.4, "b": 0.3, "c": 0.2}, match_ids=["a", "c", "d"]),
        post({}, match_ids=["a"]),
        post({"a": 0.7}, match_ids=[]),
        post({"a": 0.1}, match_ids=[]),
        against_fact_checks=True,
        min_match_score=0.5,
    )
    found = figures(made)
    assert found["map_at_5"] == pytest.approx(100 * (1 + 1 / 2 + (1 + 2 / 3) / 3) / 4, abs=0.001)
    assert [found[f"first_match.{name}"] for name in ("right", "wrong", "absent")] == [25, 25, 50]
    assert found["matched"] == 50
    wrong = ["first match is wrong"]
    assert kinds(made) == [[], wrong, ["no match"], ["no match"], wrong, []]
    OutputFolder(tmp_path).finish(made, build_report(made))
    assert figures(read_results(tmp_path / "results.jsonl")) == found


def test_an_asserted_claim_is_a_match_at_any_threshold():
    made = verdict("a", "Text.", fact_checks=[fact_check("asserts", id="a", score=0.6)])
    checked = results(({"match_ids": ["a"]}, made), against_fact_checks=True, min_match_score=0.9)
    assert figures(checked)["first_match.right"] == 100


def test_false_posts_are_refuted_or_matched():
    found = figures(
        results(
            post({}, "refuted", accept=["refuted"]),
            post({"a": 0.9}, accept=["refuted"]),
            post({}, accept=["refuted"]),
            post({}, accept=["refuted"]),
            post({"a": 0.9}, accept=["not_checkworthy"]),
            against_fact_checks=True,
        )
    )
    names = ("false_called_refuted", "false_refuted_or_matched", "innocent_called_refuted")
    assert [found[name] for name in (*names, "matched")] == [25, 50, 0, 40]


def test_no_match_among_unlabelled_posts_is_a_figure_too():
    made = results(post({}), post({}, "refuted"), against_fact_checks=True)
    assert figures(made) == {"matched": 0, "called_refuted": 50}
    assert kinds(made) == [[], []]
