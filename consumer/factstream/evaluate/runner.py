"""Runs cases through the same Checker calls that a worker makes."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Literal

from factstream.checker.checker import Checker
from factstream.correct.settings import calls_for_correction
from factstream.engines.usage import count_model_inputs
from factstream.evaluate.case_results import CaseResult, EvidenceMode, Rewritten
from factstream.evaluate.correction_measures import NDCG_DEPTH
from factstream.evaluate.gold import Trial
from factstream.evaluate.hiding import HidingStore
from factstream.runtime.errors import FactstreamError

Comparison = Literal["routing", "masker"]
_CHOICES = {
    "routing": ("direct", "element", "graph"),
    "masker": ("diversity", "entity", "heuristic", "random"),
}
_CASES_AT_ONCE = 64  # Enough to fill the models' batches.


class Runner:
    def __init__(
        self,
        checker: Checker,
        *,
        compare: Comparison | None = None,
        paper_mode: bool = False,
        against_fact_checks: bool = False,
        rank_matches: bool = False,
    ) -> None:
        self._against_fact_checks = against_fact_checks
        self._min_match_score = 0.0
        if rank_matches:
            # One run gives both the whole ranking and what a worker would have published.
            self._min_match_score = checker.settings.min_match_score
            checker = checker.with_settings(min_match_score=0)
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
        self, trials: Sequence[Trial], on_case: Callable[[list[CaseResult]], None] | None = None
    ) -> list[CaseResult]:
        """Return results in the cases' order. `on_case` gets each case's as they finish."""
        slots = asyncio.Semaphore(_CASES_AT_ONCE)

        async def run_one(trial: Trial) -> list[CaseResult]:
            try:
                async with slots:
                    results = await self._run_case(trial)
            except FactstreamError as error:
                raise FactstreamError(f"case {trial.case.id!r}: {error}") from error
            if on_case:
                on_case(results)
            return results

        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(run_one(trial)) for trial in trials]
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from errors.exceptions[0].__cause__
        return [result for task in tasks for result in task.result()]

    async def _run_case(self, trial: Trial) -> list[CaseResult]:
        correcting = self._checker.settings.correct and trial.case.kind.has_corrections
        rankings = await self._rankings(trial) if correcting else {}
        results: list[CaseResult] = []
        for name, checker in self._runs.items():
            if trial.hide:
                checker = checker.with_evidence(HidingStore(checker.evidence_store, trial.hide))
            result = CaseResult(
                run=name,
                evidence_mode=trial.mode,
                case=trial.case,
                gold_evidence=trial.gold,
                against_fact_checks=self._against_fact_checks,
                min_match_score=self._min_match_score,
                correcting=correcting,
                rankings=rankings,
            )
            if self._paper_mode:
                await _rewrite(checker, trial, result)
            else:
                if results and self._shares_verdicts:
                    result.verdict = results[0].verdict
                    result.model_inputs["verify"] = results[0].model_inputs["verify"]
                await _check(checker, trial, result)
            results.append(result)
        return results

    async def _rankings(self, trial: Trial) -> dict[str, list[str]]:
        if trial.mode != EvidenceMode.RETRIEVED or not trial.case.evidence_ids:
            return {}
        evidence = await self._checker.evidence_store.evidence_for(trial.message, None)
        web_only = self._checker.settings.index is None and trial.message.evidence is None
        if evidence is None or web_only:
            return {}
        rankings = await (await evidence.local()).rankings(trial.case.text, NDCG_DEPTH)
        return {
            name: list(dict.fromkeys(hit.id for hit in hits)) for name, hits in rankings.items()
        }


async def _check(checker: Checker, trial: Trial, result: CaseResult) -> None:
    if result.verdict is None:
        with count_model_inputs() as inputs:
            result.verdict = await checker.verify(trial.message)
        result.model_inputs["verify"] = dict(inputs)
    if result.correcting and calls_for_correction(checker.settings, result.verdict):
        with count_model_inputs() as inputs:
            result.correction = await checker.correct(trial.message, result.verdict)
        result.model_inputs["correct"] = dict(inputs)


async def _rewrite(checker: Checker, trial: Trial, result: CaseResult) -> None:
    with count_model_inputs() as inputs:
        rewrite = await checker.rewrite(trial.message)
    result.rewritten = Rewritten(text=rewrite.text, votes=rewrite.votes)
    result.model_inputs["correct"] = dict(inputs)
