"""Turns results into the figures of a report."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field

from factstream.evaluate.answer_measures import answer_measures, sentence_measures, span_measures
from factstream.evaluate.bootstrap import Bootstrap, Estimate, Figure, difference
from factstream.evaluate.case_results import CaseResult, EvidenceMode
from factstream.evaluate.cases import Kind
from factstream.evaluate.correction_measures import correction_measures, retriever_measures
from factstream.evaluate.judgements import judgements
from factstream.evaluate.match_measures import match_measures
from factstream.evaluate.mistakes import correction_as_expected, label_accepted, mistakes
from factstream.evaluate.verdict_measures import (
    checkworthiness_measures,
    message_measures,
    verdict_measures,
)
from factstream_schemas import Label

_COMPARED = (
    "balanced_accuracy",
    "supported_against_rest",
    "true_called_refuted",
    "sari",
    "answers.f1",
    "sentences.balanced_accuracy",
)
_NOT_PERCENTAGES = ("bartscore", "model_inputs")


class RunReport(BaseModel):
    figures: dict[str, Figure]
    minus_first_run: dict[str, Figure] = Field(description="Paired differences.")
    confusion: dict[Label, dict[Label, int]] = Field(description="By gold label, then by ours.")
    mistakes: dict[str, int]
    provenance: dict[str, Any]


class Report(BaseModel):
    """Figures are out of 100, except BARTScore and model inputs."""

    schema_version: Literal[1] = 1
    kind: str
    evidence_mode: EvidenceMode
    paper_mode: bool
    weighted: bool = Field(False, description="Whether the `answers` figures are estimates.")
    cases: int
    groups: int
    runs: dict[str, RunReport]


def by_run(results: Sequence[CaseResult]) -> dict[str, list[CaseResult]]:
    runs = defaultdict(list)
    for result in results:
        runs[result.run].append(result)
    return runs


def build_report(results: Sequence[CaseResult]) -> Report:
    groups = {result.case.group_id for result in results}
    bootstrap = Bootstrap(groups)
    runs: dict[str, RunReport] = {}
    first: dict[str, Estimate] = {}
    for name, run in by_run(results).items():
        measures = _measures(run, bootstrap)
        paired = [key for key in _COMPARED if key in first and key in measures]
        runs[name] = RunReport(
            figures=_figures(measures),
            minus_first_run=_figures(
                {key: difference(measures[key], first[key]) for key in paired}
            ),
            confusion=_confusion(run),
            mistakes=dict(Counter(m["kind"] for o in run for m in mistakes(o)).most_common()),
            provenance=run[0].verdict.provenance if run[0].verdict else {},
        )
        first = first or measures
    return Report(
        kind=results[0].case.kind.name.lower(),
        evidence_mode=results[0].evidence_mode,
        paper_mode=results[0].rewritten is not None,
        weighted=any(result.case.weight != 1 for result in results),
        cases=len({result.case.id for result in results}),
        groups=len(groups),
        runs=runs,
    )


def _measures(run: Sequence[CaseResult], bootstrap: Bootstrap) -> dict[str, Estimate]:
    kind = run[0].case.kind
    judged = [item for result in run for item in judgements(result)]
    measures = answer_measures(run, bootstrap) | sentence_measures(run, bootstrap)
    measures |= span_measures(run, bootstrap)
    measures |= match_measures(run, bootstrap) | verdict_measures(judged, bootstrap)
    if kind in (Kind.EXPECTATIONS, Kind.UNLABELLED):
        measures |= message_measures(run, bootstrap)
    if kind in (Kind.CHECKWORTHINESS, Kind.ANSWERS):
        measures |= checkworthiness_measures(judged, bootstrap)
    for name, test in (("accepted", label_accepted), ("corrected_has", correction_as_expected)):
        tested = ((result.case.group_id, test(result)) for result in run)
        measures[name] = bootstrap.share(
            (group, passed) for group, passed in tested if passed is not None
        )
    return (
        measures
        | correction_measures(run, bootstrap)
        | retriever_measures(run, bootstrap)
        | _shares(run, bootstrap)
        | _model_inputs(run, bootstrap)
    )


def _shares(run: Sequence[CaseResult], bootstrap: Bootstrap) -> dict[str, Estimate]:
    """Say which way the sentences went, and why corrections were withheld."""
    routes = [
        (result.case.group_id, sentence.route)
        for result in run
        if result.verdict
        for sentence in result.verdict.sentences
        if sentence.route
    ]
    withheld = [
        (
            result.case.group_id,
            result.correction.status == "withheld" and result.correction.reason,
        )
        for result in run
        if result.correction
    ]
    return {
        f"{name}.{value}": bootstrap.share((group, item == value) for group, item in items)
        for name, items in (("route", routes), ("withheld", withheld))
        for value in sorted({item for _, item in items if item})
    }


def _model_inputs(run: Sequence[CaseResult], bootstrap: Bootstrap) -> dict[str, Estimate]:
    steps = {(stage, step) for o in run for stage, used in o.model_inputs.items() for step in used}
    return {
        f"model_inputs.{stage}.{step}": bootstrap.mean(
            (o.case.group_id, o.model_inputs[stage].get(step, 0))
            for o in run
            if stage in o.model_inputs
        )
        for stage, step in sorted(steps)
    }


def _figures(measures: dict[str, Estimate]) -> dict[str, Figure]:
    figures = {}
    for name, estimate in measures.items():
        scale = 1 if name.startswith(_NOT_PERCENTAGES) else 100
        if figure := Estimate((estimate.draws * scale).round(3), estimate.n).figure():
            figures[name] = figure
    return figures


def _confusion(run: Sequence[CaseResult]) -> dict[Label, dict[Label, int]]:
    if run[0].case.kind not in (Kind.CLAIMS, Kind.ANSWERS):
        return {}
    counts = Counter((item.gold, item.predicted) for o in run for item in judgements(o))
    rows = {gold: {ours: counts[gold, ours] for ours in Label} for gold in Label}
    return {gold: row for gold, row in rows.items() if any(row.values())}
