"""How well answers are checked against their own context.

An answer is ungrounded if its gold label is `refuted` or `not_enough_info`, and it is flagged if
its `score` is under 0.5. The `answers` figures count each case by its `weight`, and are then
estimates.

- `answers.precision`, `answers.recall`, `answers.f1` and `answers.balanced_accuracy` take
  ungrounded answers as the positives. `answers.faithful_flagged` is the rate of false alarms.
- `answers.calibration_error` is the ECE of `score`, and `answers.scored` the share that has one.
- `answers.contradicting_called_refuted` and `answers.faithful_called_refuted` are the refuted
  shares of each kind.
- `sentences.recall`, `sentences.specificity` and `sentences.balanced_accuracy` take sentences that
  overlap a gold span as the positives. A sentence is flagged unless it is `supported` or
  `not_checkworthy`.
- `spans.f1` is F1 by characters, and `spans.f1_of_sentences` is the same had those sentences been
  marked whole.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

import numpy as np

from factstream.evaluate.bootstrap import Bootstrap, Estimate, average, derive
from factstream.evaluate.case_results import CaseResult
from factstream.evaluate.cases import Case
from factstream.evaluate.verdict_measures import Forecast, calibration_error
from factstream.language.spans import Span
from factstream_schemas import UNGROUNDED_BELOW, Label, SentenceVerdict

_Test = Callable[[CaseResult], object]


class _Ranged(Protocol):
    start: int
    end: int


def is_labelled_answer(result: CaseResult) -> bool:
    return bool(result.verdict) and result.has_own_context and result.case.is_faithful is not None


def score_of(result: CaseResult) -> float | None:
    return result.verdict.score if result.verdict else None


def is_flagged(result: CaseResult) -> bool:
    """An answer with no score raises no alert."""
    return (score := score_of(result)) is not None and score < UNGROUNDED_BELOW


def answer_measures(results: Sequence[CaseResult], bootstrap: Bootstrap) -> dict[str, Estimate]:
    """Each case counts by its weight."""
    answers = list(filter(is_labelled_answer, results))
    faithful = [answer for answer in answers if answer.case.is_faithful]
    ungrounded = [answer for answer in answers if not answer.case.is_faithful]
    contradicting = [answer for answer in answers if answer.case.is_false]
    flagged = list(filter(is_flagged, answers))
    forecasts = [
        Forecast(answer.case.group_id, score, bool(answer.case.is_faithful), answer.case.weight)
        for answer in answers
        if (score := score_of(answer)) is not None
    ]

    def share(among: Sequence[CaseResult], test: _Test) -> Estimate:
        return bootstrap.weighted_share(
            (a.case.group_id, bool(test(a)), a.case.weight) for a in among
        )

    def total(among: Sequence[CaseResult]) -> Estimate:
        return bootstrap.total((a.case.group_id, a.case.weight) for a in among)

    measures = {}
    if forecasts:  # Results that were saved before verdicts had scores say nothing of them.
        recall, alarms = share(ungrounded, is_flagged), share(faithful, is_flagged)
        caught = total(list(filter(is_flagged, ungrounded)))
        measures = {
            "f1": derive(
                lambda caught, *either: 2 * caught / np.sum(either, axis=0),
                *(caught, total(flagged), total(ungrounded)),
                n=len(answers),
            ),
            "precision": share(flagged, lambda answer: not answer.case.is_faithful),
            "recall": recall,
            "faithful_flagged": alarms,
            "balanced_accuracy": derive(lambda tpr, fpr: (tpr + 1 - fpr) / 2, recall, alarms),
            "calibration_error": calibration_error(forecasts, bootstrap),
            "scored": share(answers, lambda answer: score_of(answer) is not None),
        }
    measures["contradicting_called_refuted"] = share(contradicting, _is_refuted)
    measures["faithful_called_refuted"] = share(faithful, _is_refuted)
    return {f"answers.{name}": estimate for name, estimate in measures.items()}


def sentence_measures(results: Sequence[CaseResult], bootstrap: Bootstrap) -> dict[str, Estimate]:
    rows = [(result.case.group_id, *row) for result in results for row in _sentences(result)]
    recall = bootstrap.share((group, flagged) for group, marked, flagged in rows if marked)
    passed = bootstrap.share((group, not flagged) for group, marked, flagged in rows if not marked)
    return {
        "sentences.balanced_accuracy": average(recall, passed),
        "sentences.recall": recall,
        "sentences.specificity": passed,
    }


def span_measures(results: Sequence[CaseResult], bootstrap: Bootstrap) -> dict[str, Estimate]:
    """F1 by characters, of the verdicts' spans and of the whole sentences that have one."""
    judged = [(r.case, r.verdict) for r in results if r.verdict and _has_spans(r.case)]

    def f1(marks: Callable[[SentenceVerdict], Sequence[_Ranged]]) -> Estimate:
        shared, sizes = [], []
        for case, verdict in judged:
            gold = _characters(case.spans or ())
            ours = _characters(
                mark for own in verdict.sentences if own.spans for mark in marks(own)
            )
            shared.append((case.group_id, 2 * len(gold & ours)))
            sizes.append((case.group_id, len(gold) + len(ours)))
        return derive(np.divide, bootstrap.total(shared), bootstrap.total(sizes), n=len(judged))

    return {"spans.f1": f1(lambda own: own.spans), "spans.f1_of_sentences": f1(lambda own: [own])}


def _characters(marks: Iterable[_Ranged]) -> set[int]:
    return {place for mark in marks for place in range(mark.start, mark.end)}


def _has_spans(case: Case) -> bool:
    """An ungrounded answer with no spans does not say which of its words are at fault."""
    return case.spans is not None and bool(case.spans or case.is_faithful)


def _is_refuted(result: CaseResult) -> bool:
    return result.verdict is not None and result.verdict.label == Label.REFUTED


def _sentences(result: CaseResult) -> Iterator[tuple[bool, bool]]:
    """Yield whether each sentence has labelled words, and whether it was flagged."""
    case, verdict = result.case, result.verdict
    if verdict is None or not _has_spans(case):
        return
    spans = [Span(span.start, span.end) for span in case.spans or ()]
    places = [Span(sentence.start, sentence.end) for sentence in verdict.sentences]
    for place, sentence in zip(places, verdict.sentences, strict=True):
        passed = sentence.label in (Label.SUPPORTED, Label.NOT_CHECKWORTHY)
        yield any(map(place.overlaps, spans)), not passed
    # Leaving words out of every sentence must not hide a miss.
    yield from ((True, False) for span in spans if not any(map(span.overlaps, places)))
