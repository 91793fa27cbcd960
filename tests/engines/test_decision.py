"""The fitted weights, and the models that they belong to."""

import numpy as np
import pytest

from factstream.checker.settings import CheckerSettings
from factstream.engines.local.decision import WEIGHTS, load_decision
from factstream.engines.local.readings import Reading
from factstream.runtime.errors import FactstreamError
from fit.heads import fit_head

DEFAULTS = (CheckerSettings().nli_model, CheckerSettings().reranker_model)


def test_the_shipped_weights_belong_to_the_default_models(caplog):
    assert load_decision(None, *DEFAULTS).models == DEFAULTS
    assert not caplog.records


@pytest.mark.parametrize("models", [("other", DEFAULTS[1]), (DEFAULTS[0], "other")])
def test_other_models_get_weights_that_read_no_score_or_state_of_ours(models, caplog):
    decision = load_decision(None, *models)
    factors = [*decision.refuted.root, *decision.supported.root, *decision.asserted.root]
    assert not any(factor.state or "relevance" in factor.weights for factor in factors)
    assert "not fitted to" in caplog.text
    with pytest.raises(FactstreamError, match="were fitted to"):
        load_decision(WEIGHTS, *models)


@pytest.mark.parametrize(("content", "cause"), [(None, "No such file"), ("[]", "not a file of")])
def test_a_bad_file_of_weights_is_refused_by_its_cause(tmp_path, content, cause):
    if content:
        (tmp_path / "weights.json").write_text(content)
    with pytest.raises(FactstreamError, match=cause):
        load_decision(tmp_path / "weights.json", *DEFAULTS)


def test_a_fitted_head_needs_both_factors_in_one_reading_and_keeps_its_signs():
    random = np.random.default_rng(0)

    def reading(a, b):
        return Reading((), {"a": a, "b": b, "reversed": -a}, random.normal(5, 1, 3))

    claims = [[reading(*random.choice([-1, 1], 2)) for _ in range(2)] for _ in range(300)]
    labels = [any(r.features["a"] == r.features["b"] == 1 for r in own) for own in claims]
    head = fit_head(claims, labels, [1] * 300, [{"a": 1, "reversed": 1}, {"b": 1}], 0.02)
    assert head(reading(1, 1)) > 0.9
    assert max(head(reading(1, -1)), head(reading(-1, 9))) < 0.1
    assert "reversed" not in head.root[0].weights
