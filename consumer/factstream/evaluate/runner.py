"""Runs cases through the same Checker calls that a worker makes."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Literal

from factstream.checker.checker import Checker
from factstream.engines.usage import count_model_inputs
from factstream.evaluate.cases import Kind
from factstream.evaluate.correction_measures import NDCG_DEPTH
from factstream.evaluate.gold import Trial
from factstream.evaluate.outcomes import EvidenceMode, Outcome, Rewritten
from factstream.runtime.errors import FactstreamError
from factstream_schemas import Label

Comparison = Literal["routing", "masker"]
_CHOICES = {
    "routing": ("direct", "element", "graph"),
    "masker": ("diversity", "entity", "heuristic", "random"),
}
_CASES_AT_ONCE = 64  # Enough to fill the models' batches.


class Runner:
    def __init__(
        self, checker: Checker, *, compare: Comparison | None = None, paper_mode: bool = False
    ) -> None:
        self._checker = checker
        self._paper_mode = paper_mode
        self._shares_verdicts = compare == "masker"
        self._runs = {"factstream": checker}
        if compare:
            self._runs = {
                f"{compare}={choice}": checker.with_settings(**{compare: choice})
                for choice in _CHOICES[compare]
            }

    async def run(
        self, trials: Sequence[Trial], on_case: Callable[[list[Outcome]], None] | None = None
    ) -> list[Outcome]:
        """Return outcomes in the cases' order. `on_case` gets each case's as they finish."""
        slots = asyncio.Semaphore(_CASES_AT_ONCE)

        async def run_one(trial: Trial) -> list[Outcome]:
            try:
                async with slots:
                    outcomes = await self._run_case(trial)
            except FactstreamError as error:
                raise FactstreamError(f"case {trial.case.id!r}: {error}") from error
            if on_case:
                on_case(outcomes)
            return outcomes

        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(run_one(trial)) for trial in trials]
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from errors.exceptions[0].__cause__
        return [outcome for task in tasks for outcome in task.result()]

    async def _run_case(self, trial: Trial) -> list[Outcome]:
        correcting = self._checker.settings.correct and trial.case.kind != Kind.CHECKWORTHINESS
        rankings = await self._rankings(trial) if correcting else {}
        outcomes: list[Outcome] = []
        for name, checker in self._runs.items():
            outcome = Outcome(
                run=name,
                evidence_mode=trial.mode,
                case=trial.case,
                gold_evidence=trial.gold,
                correcting=correcting,
                rankings=rankings,
            )
            if self._paper_mode:
                await _rewrite(checker, trial, outcome)
            else:
                if outcomes and self._shares_verdicts:
                    outcome.verdict = outcomes[0].verdict
                    outcome.model_inputs["verify"] = outcomes[0].model_inputs["verify"]
                await _check(checker, trial, outcome)
            outcomes.append(outcome)
        return outcomes

    async def _rankings(self, trial: Trial) -> dict[str, list[str]]:
        if trial.mode != EvidenceMode.RETRIEVED or not trial.case.evidence_ids:
            return {}
        evidence = await self._checker.evidence_for(trial.message)
        if evidence is None:
            return {}
        rankings = await evidence.rankings(trial.case.text, NDCG_DEPTH)
        return {
            name: list(dict.fromkeys(hit.id for hit in hits)) for name, hits in rankings.items()
        }


async def _check(checker: Checker, trial: Trial, outcome: Outcome) -> None:
    if outcome.verdict is None:
        with count_model_inputs() as inputs:
            outcome.verdict = await checker.verify(trial.message, hide=trial.hide)
        outcome.model_inputs["verify"] = dict(inputs)
    if outcome.correcting and outcome.verdict.label == Label.REFUTED:
        with count_model_inputs() as inputs:
            outcome.correction = await checker.correct(
                trial.message, outcome.verdict, hide=trial.hide
            )
        outcome.model_inputs["correct"] = dict(inputs)


async def _rewrite(checker: Checker, trial: Trial, outcome: Outcome) -> None:
    with count_model_inputs() as inputs:
        rewrite = await checker.rewrite(trial.message, hide=trial.hide)
    outcome.rewritten = Rewritten(text=rewrite.text, votes=rewrite.votes)
    outcome.model_inputs["correct"] = dict(inputs)
