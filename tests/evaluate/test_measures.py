import random

import numpy as np
import pytest
from sklearn import metrics

from factstream.evaluate.bootstrap import Bootstrap, difference
from factstream.evaluate.correction_measures import ndcg
from factstream.evaluate.judgements import Judgement
from factstream.evaluate.verdict_measures import (
    checkworthiness_measures,
    precision_recall,
    verdict_measures,
)
from factstream_schemas import Label

TRUE, FALSE, UNKNOWN = Label.SUPPORTED, Label.REFUTED, Label.NOT_ENOUGH_INFO


def judge(*rows):
    return [
        Judgement(str(number), "", gold, ours, confidence, ours != Label.NOT_CHECKWORTHY)
        for number, (gold, ours, confidence) in enumerate(rows)
    ]


def random_judgements(golds, ours=tuple(Label)):
    chance = random.Random(1)
    return judge(
        *(
            (chance.choice(golds), chance.choice(ours), chance.randint(1, 20) / 20)
            for _ in range(300)
        )
    )


def values(judged, measures=verdict_measures):
    estimates = measures(judged, Bootstrap(item.group for item in judged))
    return {name: figure.value for name, e in estimates.items() if (figure := e.figure())}


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
@pytest.mark.parametrize("golds", [(TRUE, FALSE), (TRUE, FALSE, UNKNOWN)])
def test_balanced_accuracy_and_recall_agree_with_scikit_learn(golds):
    judged = random_judgements(golds)
    gold, ours = [str(j.gold) for j in judged], [str(j.predicted) for j in judged]
    found = values(judged)
    assert found["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(gold, ours))
    recalls = metrics.recall_score(gold, ours, labels=list(map(str, golds)), average=None)
    assert [found[f"recall.{label}"] for label in golds] == pytest.approx(recalls)


def test_supported_against_rest_agrees_with_scikit_learn():
    judged = random_judgements((TRUE, FALSE, UNKNOWN), ours=(TRUE, FALSE, UNKNOWN))
    expected = metrics.balanced_accuracy_score(
        [j.gold == TRUE for j in judged], [j.predicted == TRUE for j in judged]
    )
    assert values(judged)["supported_against_rest"] == pytest.approx(expected)


def test_dropping_claims_earns_nothing():
    found = values(
        judge(
            (TRUE, Label.UNCHECKED, None),
            (FALSE, Label.NOT_CHECKWORTHY, None),
            (UNKNOWN, Label.UNCHECKED, None),
        )
    )
    assert found["balanced_accuracy"] == found["supported_against_rest"] == found["coverage"] == 0


def test_one_label_alone_has_no_balanced_accuracy():
    found = values(judge((TRUE, TRUE, 0.9), (TRUE, FALSE, 0.9)))
    assert found["true_called_refuted"] == 0.5
    assert not {"balanced_accuracy", "supported_against_rest", "recall.refuted"} & found.keys()


def test_a_small_rate_of_false_accusations_compounds():
    true = [(TRUE, FALSE, 0.9)] * 2 + [(TRUE, TRUE, 0.9)] * 98
    found = values(judge(*true, *[(FALSE, FALSE, 0.9)] * 8, *[(FALSE, TRUE, 0.9)] * 2))
    # Of 10,000 claims 100 are false: 80 are caught, and 198 true ones accused.
    assert found["refuted_precision_at_1_percent"] == pytest.approx(80 / 278)
    assert found["true_20_sentences_flagged"] == pytest.approx(0.3324, abs=1e-4)
    assert found["false_called_supported"] == 0.2


def test_calibration_error_weighs_each_bins_gap_by_its_size():
    overconfident = [(TRUE, TRUE, 1.0), (TRUE, TRUE, 0.9), (FALSE, TRUE, 0.95)]
    modest = [(FALSE, FALSE, 0.6)]
    unscored = [(TRUE, UNKNOWN, 0.99), (TRUE, TRUE, None)]
    expected = 3 / 4 * (0.95 - 2 / 3) + 1 / 4 * 0.4
    found = values(judge(*overconfident, *modest, *unscored))
    assert found["calibration_error"] == pytest.approx(expected)


def test_checkworthiness_agrees_with_scikit_learn():
    judged = random_judgements((None, Label.NOT_CHECKWORTHY))
    pair = [j.checkworthy for j in judged], [j.kept for j in judged]
    found = values(judged, checkworthiness_measures)
    for name in ("balanced_accuracy", "recall", "precision"):
        assert found[f"checkworthy.{name}"] == pytest.approx(
            getattr(metrics, f"{name}_score")(*pair)
        )


def test_the_precision_recall_curve_agrees_with_scikit_learn():
    judged = random_judgements((TRUE, FALSE))
    precision, recall, _ = metrics.precision_recall_curve(
        [j.gold == FALSE for j in judged],
        [j.confidence if j.predicted == FALSE else -1 for j in judged],
    )
    # Its first point flags every claim, and its last flags none.
    expected = np.column_stack([recall, precision])[-2:0:-1]
    assert np.array(precision_recall(judged, FALSE)) == pytest.approx(expected)


@pytest.mark.parametrize("relevant", [{0}, {3, 7}, {2, 15}, {19}, set(range(4, 18))])
def test_ndcg_agrees_with_scikit_learn(relevant):
    expected = metrics.ndcg_score([[n in relevant for n in range(20)]], [range(20, 0, -1)], k=10)
    assert ndcg(list(map(str, range(20))), set(map(str, relevant))) == pytest.approx(expected)


def interval(items):
    figure = Bootstrap(group for group, _ in items).share(items).figure()
    return figure.low, figure.high


def test_independent_cases_get_the_textbook_interval():
    items = [(str(number), number < 200) for number in range(400)]
    assert interval(items) == pytest.approx((0.451, 0.549), abs=0.006)


def test_copies_within_a_group_do_not_narrow_the_interval():
    items = [(str(number), number < 10) for number in range(40)]
    assert interval(items * 10) == pytest.approx(interval(items))


def test_seeing_no_mistakes_is_not_certainty():
    assert interval([(str(n), False) for n in range(20)]) == pytest.approx((0, 0.117), abs=0.015)
    assert interval([(str(n), True) for n in range(20)]) == pytest.approx((0.883, 1), abs=0.015)


def test_differences_are_paired():
    items = [(str(number), number % 2) for number in range(50)]
    bootstrap = Bootstrap(group for group, _ in items)
    better = bootstrap.mean((group, value + 0.1) for group, value in items)
    figure = difference(better, bootstrap.mean(items)).figure()
    assert (figure.low, figure.high) == pytest.approx((0.1, 0.1))
