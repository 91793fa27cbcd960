import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from factstream.correct.scoring import Scored, bears_out, is_settled, rouge_l, score, vote
from factstream.evidence.protocols import Hit
from factstream.language.spans import Span
from factstream.verify.steps import Fault, Finding
from factstream_schemas import Label


def test_rouge_agrees_with_the_library_on_ascii():
    claim, candidate = "The tower was built in 1920.", "The old tower was built by 1889."
    expected = RougeScorer(["rougeL"]).score(claim, candidate)["rougeL"].fmeasure
    assert rouge_l(claim, candidate) == pytest.approx(expected)


def test_rouge_sees_accents_decimals_and_other_scripts():
    assert rouge_l("Москва 北京", "Москва 北京") == 1
    assert rouge_l("Müller 3.5", "Möller 3.7") == 0


def test_the_score_weighs_entailment_against_closeness():
    assert score(entailment=1, closeness=0.5, entailment_weight=0.8) == pytest.approx(0.9)


def test_the_majority_wins_whatever_its_case_and_punctuation():
    winners = [Scored("In Paris.", 0.7), Scored("in paris", 0.6), Scored("In Lyon.", 0.99)]
    assert vote(winners).text == "In Paris."


def test_a_tie_goes_to_the_higher_score():
    assert vote([Scored("In Paris.", 0.7), Scored("In Lyon.", 0.8)]).text == "In Lyon."


@given(st.lists(st.sampled_from("abc"), max_size=4), st.lists(st.sampled_from("abc"), max_size=3))
def test_no_later_vote_changes_a_settled_one(early, late):
    cast, rest = [Scored(text, 0.5) for text in early], [Scored(text, 1) for text in late]
    if is_settled(cast, len(rest)):
        assert vote(cast + rest).text == vote(cast).text


@pytest.mark.parametrize(
    ("fix", "origin", "confidence", "faults", "is_published"),
    [
        ("Mars has rings.", "context", 0.95, (), True),
        ("Mars has rings.", "context", None, (), True),
        ("Mars has rings.", "context", 0.6, (), False),
        ("Mars has 2 moons.", "context", 0.6, (), True),
        ("Mars has 2 moons.", "index", 0.6, (), False),
        ("Mars has 2 moons.", "context", 0.95, (Fault("Mars has 2 moons.", Span(0, 4)),), False),
    ],
)
def test_a_fix_needs_firm_support_and_no_word_in_doubt(
    fix, origin, confidence, faults, is_published
):
    finding = Finding(
        Label.SUPPORTED,
        None,
        confidence,
        (Hit("a", "", fix, origin=origin).cite(fix),),
        None,
        faults,
    )
    assert bears_out(finding, "Mars has 5 moons.", fix) is is_published
