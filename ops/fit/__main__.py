"""Refits the shipped weights, or fits weights to other models."""

import argparse
import asyncio
import pickle
import sys
from collections.abc import Awaitable, Callable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import orjson
from platformdirs import user_cache_path

from factstream.checker.settings import CheckerSettings
from factstream.engines.local.decision import GENERIC_WEIGHTS, WEIGHTS, Decision
from fit.decision import fit_verdicts, read_claims
from fit.fact_checks import fit_fact_checks, read_matches, read_repeats
from fit.grounding import fit_grounding, read_answers
from fit.models import CachedModels
from fit.same_claim import fit_same_claim
from fit.sentences import fit_sentences
from fit.sets import Case, digest
from fit.stance import fit_stance, read_stances
from fit.triage import fit_triage, read_triage

DEFAULTS = CheckerSettings()


class Job(NamedTuple):
    """Heads that are fitted together, from what each reader returns."""

    fit: Callable[..., Mapping[str, object]]
    readers: list[Callable[[CachedModels, Path], Awaitable[list[Case]]]]


JOBS = {
    "triage": Job(fit_triage, [read_triage]),
    "verdicts": Job(fit_verdicts, [read_claims]),
    "stance": Job(fit_stance, [read_stances]),
    "fact-checks": Job(fit_fact_checks, [read_matches, read_repeats]),
    "grounding": Job(fit_grounding, [read_answers]),
}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make fit", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of labelled sets")
    parser.add_argument("--cache", type=Path, default=user_cache_path("factstream") / "fit")
    parser.add_argument("--nli-model", default=DEFAULTS.nli_model)
    parser.add_argument("--reranker-model", default=DEFAULTS.reranker_model)
    target = parser.add_mutually_exclusive_group()
    target.add_argument("--out", type=Path, help="write a file for --decision-weights")
    target.add_argument("--only", choices=JOBS, help="leave the other shipped heads as they are")
    target.add_argument("--same-claim", action="store_true", help="refit only same-claim.json")
    parser.add_argument("--reread", action="store_true", help="after changing features or examples")
    parser.add_argument("--sentences", action="store_true", help="refit sentences.json first")
    return parser.parse_args()


async def readings(args: argparse.Namespace, jobs: list[Job]) -> list[list[list[Case]]]:
    """Load the models only for the readings that the cache lacks."""
    folder = args.cache / f"models-{digest(repr((args.nli_model, args.reranker_model))) % 10**8}"
    folder.mkdir(parents=True, exist_ok=True)
    settings = CheckerSettings(nli_model=args.nli_model, reranker_model=args.reranker_model)
    models = cache(lambda: CachedModels(settings, folder))
    files = {read: folder / f"{read.__name__}.pickle" for job in jobs for read in job.readers}
    for read, file in files.items():
        if args.reread or not file.exists():
            print(f"Reading the {read.__name__.removeprefix('read_')}.", file=sys.stderr)
            file.write_bytes(pickle.dumps(await read(models(), args.data)))
    return [[pickle.loads(files[read].read_bytes()) for read in job.readers] for job in jobs]


def main() -> None:
    args = arguments()
    models = (args.nli_model, args.reranker_model)
    if args.out is None and models != (DEFAULTS.nli_model, DEFAULTS.reranker_model):
        sys.exit("The shipped weights belong to the default models. Give --out for others.")
    if args.same_claim:
        fit_same_claim(args.data)
        return
    if args.sentences:
        fit_sentences(args.data)
    jobs = [JOBS[args.only]] if args.only else list(JOBS.values())
    cases = asyncio.run(readings(args, jobs))
    for file, generic in (
        [(args.out, False)] if args.out else [(WEIGHTS, False), (GENERIC_WEIGHTS, True)]
    ):
        heads = orjson.loads(file.read_bytes()) if args.only else {}
        for job, own in zip(jobs, cases, strict=True):
            heads.update(job.fit(*own, generic=generic))
        decision = Decision(**heads | {"models": None if generic else models})
        file.write_text(decision.model_dump_json() + "\n")


if __name__ == "__main__":
    main()
