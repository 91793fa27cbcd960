"""Fits the check-worthiness weights, and scores them on groups that they were not trained on.

Usage: python ops/train_worthiness.py CLAIMIFY_CASES.jsonl
"""

import sys
from pathlib import Path

import numpy as np
import orjson
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, recall_score
from sklearn.model_selection import GroupKFold

from factstream.engines.local.worthiness import WEIGHTS, SentenceFeatures
from factstream.language.markup import find_sentences
from factstream.verify.screening import Candidate, screen
from factstream.verify.steps import Claim

EXAMPLES = Path(__file__).with_name("worthiness")
# The written examples are few, and stand for all that is not a long LLM answer.
EXAMPLE_WEIGHT = 5
REGULARISATION = 0.003
THRESHOLD = 0.2
ENCODER_WIDTH = 384
# The few grammar features are held back less than the encoder's many.
GRAMMAR_EMPHASIS = 4

Floats = NDArray[np.floating]


def candidates(text: str) -> list[str]:
    """Return what the rules pass on to the classifier. Citation marks are gone by then."""
    screened = screen(find_sentences(text), None)
    return [item.wording for item in screened if isinstance(item, Candidate)]


def is_kept_by_rule(text: str) -> bool:
    return any(isinstance(item, Claim) for item in screen(find_sentences(text), None))


def fit(vectors: Floats, labels: NDArray[np.bool_], weights: Floats) -> tuple[Floats, float]:
    spread = vectors.std(axis=0)
    spread[ENCODER_WIDTH:] /= GRAMMAR_EMPHASIS
    model = LogisticRegression(C=REGULARISATION, max_iter=500)
    model.fit(vectors / spread, labels, sample_weight=weights)
    return model.coef_[0] / spread, float(model.intercept_[0]) - THRESHOLD


def main(claimify: Path) -> None:
    cases = [orjson.loads(line) for line in claimify.read_bytes().splitlines()]
    written = [
        {"text": line, "checkworthy": name == "factual"}
        for name in ("factual", "not_factual")
        for line in (EXAMPLES / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    ]
    gold = np.array([case["checkworthy"] for case in cases + written])
    rows = [
        (n, text) for n, case in enumerate(cases + written) for text in candidates(case["text"])
    ]
    rows.sort(key=lambda row: len(row[1]))
    owner = np.array([n for n, _ in rows])
    features = SentenceFeatures("cpu")
    vectors = np.concatenate(
        [features([text for _, text in rows[i : i + 32]]) for i in range(0, len(rows), 32)]
    )
    weights = np.where(owner < len(cases), 1.0, EXAMPLE_WEIGHT)

    kept = np.array([is_kept_by_rule(case["text"]) for case in cases])
    for _, held_out in GroupKFold(5).split(cases, groups=[case["group"] for case in cases]):
        test = np.isin(owner, held_out)
        coefficients, bias = fit(vectors[~test], gold[owner[~test]], weights[~test])
        kept[owner[test][vectors[test] @ coefficients + bias > 0]] = True
    truth = gold[: len(cases)]
    print(
        f"Held-out groups, {len(cases)} cases: balanced accuracy "
        f"{balanced_accuracy_score(truth, kept):.1%}, recall {recall_score(truth, kept):.1%}"
    )

    coefficients, bias = fit(vectors, gold[owner], weights)
    head = {"weights": [round(float(value), 5) for value in coefficients], "bias": round(bias, 5)}
    WEIGHTS.write_bytes(orjson.dumps(head, option=orjson.OPT_APPEND_NEWLINE))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
