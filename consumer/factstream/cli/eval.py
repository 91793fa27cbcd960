"""Measure the pipeline on labelled cases.

DIR holds cases.jsonl and, unless there is an --index, the corpus.jsonl to check them against.
With --web-search the web is used beside that, or alone.
"""

import argparse
import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from factstream.checker.settings import CheckerSettings
from factstream.cli.loading import loaded_checker
from factstream.cli.terminal import progress_bar, report, stdout
from factstream.evaluate.case_results import CaseResult, EvidenceMode, read_results
from factstream.evaluate.cases import (
    NO_ANSWER,
    VERIFIED_LABELS,
    Case,
    Kind,
    read_cases,
    sample,
    with_label,
)
from factstream.evaluate.gold import Trial, prepare_trials, with_gold_passages
from factstream.evidence.opensearch.address import IndexAddress
from factstream.runtime.errors import FactstreamError

if TYPE_CHECKING:
    from factstream.evaluate.output import OutputFolder
    from factstream.evidence.protocols import Document

Settings = CheckerSettings
_RUN_OPTIONS = (
    "web_only",
    "fact_checks",
    "held_out",
    "sample",
    "only_label",
    "strip_citations",
    "evidence_mode",
    "compare",
    "paper_mode",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("folder", nargs="?", type=Path, metavar="DIR", help="the labelled set")
    source.add_argument(
        "--rescore", type=Path, metavar="FILE", help="score an earlier run's results.jsonl instead"
    )
    add = parser.add_argument
    add("--fact-checks", type=Path, metavar="FILE", help="index these beside corpus.jsonl")
    add("--held-out", action="store_true", help="use the third that no weights are fitted to")
    add("--sample", type=_positive, metavar="N", help="use N cases, drawn at random")
    add("--sample-seed", type=int, default=0, metavar="N", help="another draw (default: 0)")
    add("--only-label", choices=list(map(str, VERIFIED_LABELS)), help="use one gold label's cases")
    add("--strip-citations", action="store_true", help="remove marks such as [^2^] and [3] first")
    add(
        "--evidence-mode",
        choices=list(map(str, EvidenceMode)),
        help="hide each claim's own pages or gold passages, or give those passages as its context "
        "(default: retrieved)",
    )
    add("--web-only", action="store_true", help="use --web-search with no index or corpus")
    add("--compare", choices=["routing", "masker"], help="run every value of this setting")
    add("--paper-mode", action="store_true", help="correct every claim, with no verdict first")
    add(
        "--bartscore",
        nargs="?",
        const="facebook/bart-large-cnn",
        metavar="MODEL",
        help="add BARTScore, which is slow (default model: %(const)s, 1.6 GB)",
    )
    add("--out", type=Path, metavar="DIR", help="save the report, plot, mistakes and all results")
    add("--json", action="store_true", help="print the report as JSON")


async def run(settings: Settings, arguments: argparse.Namespace) -> int:
    from factstream.evaluate.corpus import meets_fact_checks, read_evidence
    from factstream.evaluate.output import OutputFolder
    from factstream.evaluate.report import build_report
    from factstream.evaluate.tables import render

    if arguments.rescore:
        if given := next((name for name in _RUN_OPTIONS if getattr(arguments, name)), None):
            raise FactstreamError(f"--{given.replace('_', '-')} has no effect with --rescore")
        results = read_results(arguments.rescore)
        output = arguments.out and OutputFolder(arguments.out)
    else:
        # All input is read and checked before any model is loaded.
        cases = _cases(settings, arguments)
        corpus = read_evidence(arguments.folder, cases, arguments.fact_checks)
        against_fact_checks = not _why_no_matching(cases, arguments) and meets_fact_checks(
            cases, corpus, settings
        )
        trials = prepare_trials(cases, corpus, _mode(arguments))
        output = arguments.out and OutputFolder(arguments.out)
        if cases[0].kind == Kind.CHECKWORTHINESS:
            settings = settings.model_copy(update={"web_search": None, "web_mode": "snippets"})
        async with _index_for(trials, corpus, settings, arguments.web_only) as index:
            settings = settings.model_copy(update={"index": index})
            results = await _run_trials(trials, settings, arguments, output, against_fact_checks)
    if arguments.bartscore:
        await _add_bartscores(results, arguments.bartscore, settings.device)

    figures = build_report(results)
    if output:
        output.finish(results, figures)
        report(f"Saved the report, the mistakes and all results in {output.path}.")
    if arguments.json:
        print(figures.model_dump_json())
    else:
        for part in render(figures):
            stdout.print(part)
    return 0


def _mode(arguments: argparse.Namespace) -> EvidenceMode:
    return EvidenceMode(arguments.evidence_mode or EvidenceMode.RETRIEVED)


def _cases(settings: Settings, arguments: argparse.Namespace) -> list[Case]:
    if not arguments.folder.is_dir():
        raise FactstreamError(f"{arguments.folder} is not a folder. Name the one with cases.jsonl.")
    cases = read_cases(arguments.folder / "cases.jsonl", held_out=arguments.held_out)
    _refuse_conflicts(cases, settings, arguments)
    if arguments.only_label:
        cases = with_label(cases, arguments.only_label)
    if (mode := _mode(arguments)) != EvidenceMode.RETRIEVED:
        cases, before = with_gold_passages(cases, mode), len(cases)
        if len(cases) < before:
            report(f"Left out {before - len(cases):,} of {before:,} cases: no gold passages.")
    if arguments.sample:
        cases = sample(cases, arguments.sample, arguments.sample_seed)
    if arguments.strip_citations:
        cases = [case.without_citation_marks() for case in cases]
    return cases


def _refuse_conflicts(
    cases: Sequence[Case], settings: Settings, arguments: argparse.Namespace
) -> None:
    kind = cases[0].kind
    corrects = settings.correct and kind.has_corrections
    needing_corrections = {
        "--paper-mode": arguments.paper_mode,
        "--compare masker": arguments.compare == "masker",
        "--bartscore": arguments.bartscore,
    }
    for flag, given in needing_corrections.items():
        if given and not corrects:
            raise FactstreamError(f"{flag} needs corrections, and this run makes none")
    if arguments.fact_checks and settings.index:
        raise FactstreamError("--fact-checks cannot add to an --index: use 'factstream index'")
    if cause := _why_no_matching(cases, arguments):
        if arguments.fact_checks or kind == Kind.MATCHING:
            raise FactstreamError(f"fact-checks cannot be matched {cause}")
        if kind == Kind.UNLABELLED:
            raise FactstreamError(NO_ANSWER)
    if arguments.web_only and not settings.web_search:
        raise FactstreamError("--web-only needs a search service: set --web-search")
    if settings.web_search and _mode(arguments).hides:
        raise FactstreamError(
            f"--evidence-mode {arguments.evidence_mode} cannot hide pages from --web-search"
        )
    if arguments.paper_mode and kind != Kind.CLAIMS:
        raise FactstreamError("--paper-mode needs single claims, each with a 'label'")
    if arguments.compare == "routing" and (arguments.paper_mode or kind == Kind.CHECKWORTHINESS):
        raise FactstreamError("--compare routing needs verdicts, and this run verifies nothing")


def _why_no_matching(cases: Sequence[Case], arguments: argparse.Namespace) -> str | None:
    causes = {
        "with --web-only": arguments.web_only,
        f"with --evidence-mode {_mode(arguments)}": _mode(arguments) != EvidenceMode.RETRIEVED,
        "in a set of check-worthiness": cases[0].kind == Kind.CHECKWORTHINESS,
        "when every case has its own 'evidence'": all(case.evidence is not None for case in cases),
    }
    return next((cause for cause, applies in causes.items() if applies), None)


@asynccontextmanager
async def _index_for(
    trials: Sequence[Trial], corpus: Sequence["Document"] | None, settings: Settings, web_only: bool
) -> AsyncIterator[Path | IndexAddress | None]:
    from factstream.evaluate.corpus import index_documents

    if trials[0].case.kind == Kind.CHECKWORTHINESS or web_only:
        yield None
    elif settings.index or all(trial.message.evidence is not None for trial in trials):
        yield settings.index
    elif corpus is None and settings.web_search:
        yield None
    elif corpus is None:
        raise FactstreamError(
            "there is no evidence to check against: put corpus.jsonl beside the cases, name an "
            "--index, set --web-search, or give every case its own 'evidence'"
        )
    else:
        report("Indexing the evidence for this run. 'factstream index' does it once, for --index.")
        with TemporaryDirectory(prefix="factstream-eval-") as folder:
            with progress_bar() as bar:
                task = bar.add_task("Indexing documents", total=len(corpus))
                await index_documents(
                    corpus, Path(folder), settings, lambda read: bar.update(task, completed=read)
                )
            yield Path(folder)


async def _run_trials(
    trials: Sequence[Trial],
    settings: Settings,
    arguments: argparse.Namespace,
    output: "OutputFolder | None",
    against_fact_checks: bool,
) -> list[CaseResult]:
    from factstream.evaluate.runner import Runner

    async with loaded_checker(settings) as checker:
        runner = Runner(
            checker,
            compare=arguments.compare,
            paper_mode=arguments.paper_mode,
            against_fact_checks=against_fact_checks,
            rank_matches=trials[0].case.kind == Kind.MATCHING,
        )
        with progress_bar() as bar:
            task = bar.add_task("Checking cases", total=len(trials))

            def on_case(results: list[CaseResult]) -> None:
                bar.advance(task)
                if output:
                    output.add(results)

            return await runner.run(trials, on_case)


async def _add_bartscores(results: Sequence[CaseResult], model: str, device: str) -> None:
    from factstream.evaluate.bartscore import BartScorer, can_be_scored

    if not (scored := list(filter(can_be_scored, results))):
        report("No BARTScore: it needs refuted cases with gold passages, and corrections.")
        return
    scorer = await asyncio.to_thread(BartScorer, model, device)
    with progress_bar() as progress:
        for result in progress.track(scored, description="BARTScore"):
            evidence = " ".join(passage.text for passage in result.gold_evidence)
            result.bartscore = await asyncio.to_thread(scorer.score, result.output, evidence)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
