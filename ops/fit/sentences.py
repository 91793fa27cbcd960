"""Fits the judgements of a single sentence: is it worth checking, changing, or only reported?"""

import asyncio
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from factstream.engines.local.embedding import Encoder
from factstream.engines.local.scheduler import Scheduler
from factstream.engines.local.sentences import WEIGHTS, sentence_features
from factstream.language.en.quantities import find_quantities
from factstream.language.en.words import capitalized
from factstream.language.markup import find_sentences
from factstream.language.sentences import split_sentences
from factstream.verify.screening import Candidate, screen
from fit.sets import EXAMPLES, Case, is_held_out, read_cases, read_lines, to_fit

ENCODER_WIDTH = 384
# The few grammar features are held back less than the encoder's many.
GRAMMAR_EMPHASIS = 4
CLAIMS_PER_SET = 300
# The written examples are few, and stand for all that is not a long LLM answer.
EXAMPLE_WEIGHT = 4
WORTHINESS_THRESHOLD = 0.2
STATEMENTS_TO_A_FRAME = 5


def fit_sentences(data: Path) -> None:
    encoder = Encoder(Scheduler(), "cpu")

    def written(name: str, label: bool, weight: float = 1) -> list[Case]:
        return [
            {"text": line, "label": label, "weight": weight, "set": name}
            for line in read_lines(name)
        ]

    def claims(folder: Path, label: bool) -> list[Case]:
        cases = read_cases(folder / "cases.jsonl")
        stated = [case for case in cases if case["label"] != "not_enough_info"]
        return [c | {"label": label, "set": folder.name} for c in stated[:CLAIMS_PER_SET]]

    claimify = read_cases(data / "claimify/cases.jsonl")
    encyclopedic = [data / name for name in ("fever-correction", "fool-me-twice", "scifact")]
    worthiness = [
        *(case | {"label": case["checkworthy"], "set": "claimify"} for case in claimify),
        *written("factual", True, EXAMPLE_WEIGHT),
        *written("not_factual", False, EXAMPLE_WEIGHT),
        *(case for folder in (*encyclopedic, EXAMPLES / "news") for case in claims(folder, True)),
    ]
    changes = [
        *written("changes_daily", True, 2),
        *written("changes_yearly", True, 2),
        *written("timeless", False, 2),
        # A rumour with no figure in it stays as false as it was.
        *(
            {"text": claim, "label": False, "set": "rumours", "weight": 0.3}
            for claim in sorted({c["claim"] for c in read_cases(EXAMPLES / "assertions.jsonl")})
            if not find_quantities(claim)
        ),
        *(case for name in ("scifact", "fool-me-twice") for case in claims(data / name, False)),
    ]
    daily = written("changes_daily", True) + written("changes_yearly", False)
    reported = [
        *written("source_reports", True, 2),
        *written("source_asserts", False, 2),
        *(case for name in ("fool-me-twice", "scifact") for case in _prose(data / name)),
    ]
    courtesies, refusals = (
        written("answer_courtesies", True, 2),
        written("answer_refusals", True, 2),
    )
    statements = [
        *written("answer_statements", False, 2),
        *written("factual", False),
        *({"text": text, "label": False, "set": "answers"} for text in _supported_answers()),
        *(c | {"label": False, "set": "claimify"} for c in claimify[::4] if c["checkworthy"]),
    ]
    heads = {
        "version": 1,
        "checkworthy": _fit("checkworthy", worthiness, encoder, 0.004, WORTHINESS_THRESHOLD),
        "changes": _fit("changes", changes, encoder, 0.01),
        "changes_daily": _fit("changes_daily", daily, encoder, 0.02),
        "reported": _fit("reported", reported, encoder, 0.02, as_written=True),
        "courtesy": _fit("courtesy", courtesies + statements, encoder, 0.04, -1),
        "refusal": _fit(
            "refusal",
            refusals + statements + written("answer_courtesies", False),
            encoder,
            0.04,
            -0.5,
        ),
        "opinionated": fit_opinions(data, encoder),
    }
    WEIGHTS.write_bytes(orjson.dumps(heads, option=orjson.OPT_APPEND_NEWLINE))


def fit_opinions(data: Path, encoder: Encoder) -> dict[str, Any]:
    """The same statements stand in a frame and alone, so that only the frame tells them apart."""
    plain = read_lines("plain_statements")
    framed = [
        {"text": frame.format(text), "label": True, "set": "opinion_frames", "group": frame}
        for frame in read_lines("opinion_frames")
        for text in random.Random(frame).sample(plain, STATEMENTS_TO_A_FRAME)
    ]
    alone = [
        {"text": f"{capitalized(text)}.", "label": False, "set": "plain", "weight": EXAMPLE_WEIGHT}
        for text in plain
    ]
    claims = [
        {"text": case["text"], "label": False, "set": name}
        for name in ("fever-correction", "fool-me-twice")
        for case in to_fit(data / name / "cases.jsonl", CLAIMS_PER_SET)
    ]
    # A missed opinion is turned against its writer. A false alarm only gives way to a note.
    return _fit("opinionated", framed + alone + claims, encoder, 0.04, -0.5, as_written=True)


def _fit(
    name: str,
    cases: Sequence[Case],
    encoder: Encoder,
    c: float,
    threshold: float = 0,
    *,
    as_written: bool = False,
) -> dict[str, Any]:
    rows = [
        (n, text)
        for n, case in enumerate(cases)
        for text in ([case["text"]] if as_written else _wordings(case["text"]))
    ]
    owners = np.array([n for n, _ in rows])
    vectors = asyncio.run(sentence_features(encoder, [text for _, text in rows]))
    labels = np.array([case["label"] for case in cases])
    weights = np.array([case.get("weight", 1) for case in cases])
    held_out = np.array(list(map(is_held_out, cases)))

    spread = vectors.std(axis=0).clip(1e-3)
    spread[ENCODER_WIDTH:] = 0.5 / GRAMMAR_EMPHASIS
    fitted = ~held_out[owners]
    model = LogisticRegression(C=c, max_iter=1000).fit(
        vectors[fitted] / spread, labels[owners[fitted]], sample_weight=weights[owners[fitted]]
    )
    coefficients, bias = model.coef_[0] / spread, float(model.intercept_[0]) - threshold

    said = np.isin(np.arange(len(cases)), owners[vectors @ coefficients + bias > 0])
    _report(
        name, np.array([case["set"] for case in cases])[held_out], labels[held_out], said[held_out]
    )
    return {"weights": [round(float(value), 5) for value in coefficients], "bias": round(bias, 5)}


def _supported_answers() -> list[str]:
    answers = (a for case in read_cases(EXAMPLES / "answers.jsonl") for a in case["answers"])
    return [answer["text"] for answer in answers if answer["label"] == "supported"]


def _prose(folder: Path) -> list[Case]:
    """Sentences of encyclopedias and abstracts, which nearly all speak in their own voice."""
    texts = [passage["text"] for passage in read_cases(folder / "corpus.jsonl")[:CLAIMS_PER_SET]]
    middle = [spans[len(spans) // 2].of(text) for text in texts if (spans := split_sentences(text))]
    return [{"text": text, "label": False, "set": folder.name} for text in middle]


def _wordings(text: str) -> list[str]:
    """Return what the classifier is shown of a text. Citation marks are gone by then."""
    screened = screen(find_sentences(text), None)
    return [item.wording for item in screened if isinstance(item, Candidate) and item.wording]


def _report(
    name: str, sets: NDArray[np.str_], labels: NDArray[np.bool_], said: NDArray[np.bool_]
) -> None:
    for part, label in sorted(set(zip(sets.tolist(), labels.tolist(), strict=True))):
        right = said[(sets == part) & (labels == label)] == label
        print(f"{name}: {right.mean():.1%} right of {len(right)} held out from {part} ({label})")
