"""Refits the shipped weights, or fits weights to other models."""

import argparse
import asyncio
import pickle
import sys
from pathlib import Path

from platformdirs import user_cache_path

from factstream.checker.settings import CheckerSettings
from factstream.engines.local.decision import GENERIC_WEIGHTS, WEIGHTS
from factstream.engines.local.models import LocalModels
from factstream.engines.local.readings import Reader
from factstream.runtime.metrics import CheckerMetrics
from factstream.verify.assertion import MIN_ASSERTION
from fit.cache import CachedModel
from fit.collect import Collector
from fit.decision import fit_decision, load_claims, mix
from fit.sentences import fit_sentences
from fit.sets import EXAMPLES, digest, is_held_out, read_cases
from fit.stance import collect_stances

DEFAULTS = CheckerSettings()
STANCES = "stances.pickle"


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make fit", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of labelled sets")
    parser.add_argument("--cache", type=Path, default=user_cache_path("factstream") / "fit")
    parser.add_argument("--nli-model", default=DEFAULTS.nli_model)
    parser.add_argument("--reranker-model", default=DEFAULTS.reranker_model)
    parser.add_argument("--out", type=Path, help="write a file for --decision-weights")
    parser.add_argument("--reread", action="store_true", help="after changing features or examples")
    parser.add_argument("--sentences", action="store_true", help="refit sentences.json first")
    return parser.parse_args()


async def read(settings: CheckerSettings, data: Path, cache: Path, *, again: bool) -> None:
    """Fill the cache with the readings that it lacks."""
    parts = [part for part in mix(data) if again or not (cache / f"{part.name}.pickle").exists()]
    if not parts and (cache / STANCES).exists():
        return
    models = LocalModels(settings, settings, CheckerMetrics())
    nli = CachedModel(models.nli.infer, cache / "nli.pickle")
    reranker = CachedModel(models.retrieval.reranker.relevance, cache / "reranker.pickle")
    reader = Reader(nli, reranker, models.encoder, models.sentence_judge)
    collector = Collector(settings, models.retrieval, models.claim_finder(), reader, cache.parent)
    for part in parts:
        print(f"Reading {part.name}.", file=sys.stderr)
        (cache / f"{part.name}.pickle").write_bytes(pickle.dumps(await collector.collect(part)))
    plain = [EXAMPLES / "news", EXAMPLES / "reference"]
    plain += [data / name for name in ("fever-correction", "fool-me-twice", "scifact")]
    stances = await collect_stances(nli, [read_cases(folder / "cases.jsonl") for folder in plain])
    (cache / STANCES).write_bytes(pickle.dumps(stances))
    await models.close()


def main() -> None:
    args = arguments()
    models = (args.nli_model, args.reranker_model)
    if args.out is None and models != (DEFAULTS.nli_model, DEFAULTS.reranker_model):
        sys.exit("The shipped weights belong to the default models. Give --out for others.")
    if args.sentences:
        fit_sentences(args.data)
    cache = args.cache / f"models-{digest(repr(models)) % 10**8}"
    cache.mkdir(parents=True, exist_ok=True)
    settings = CheckerSettings(nli_model=args.nli_model, reranker_model=args.reranker_model)
    asyncio.run(read(settings, args.data, cache, again=args.reread))

    claims = [c for p in mix(args.data) for c in load_claims(p, cache / f"{p.name}.pickle")]
    stances = pickle.loads((cache / STANCES).read_bytes())
    decision = fit_decision(claims, stances, models)
    (args.out or WEIGHTS).write_text(decision.model_dump_json() + "\n")
    if args.out is None:
        GENERIC_WEIGHTS.write_text(fit_decision(claims, stances, None).model_dump_json() + "\n")

    false = sum(claim["weight"] for claim in claims if claim["label"] == "refuted")
    share = false / sum(claim["weight"] for claim in claims)
    print(f"Fitted to {len(claims)} claims, {share:.0%} false by weight.")
    for asserted in (True, False):
        held = [c for c in stances if is_held_out(c) and "truth" in c and c["asserted"] is asserted]
        right = sum(
            (decision.asserted(c["readings"][0]) >= MIN_ASSERTION) is asserted for c in held
        )
        print(f"asserted: {right / len(held):.1%} right of {len(held)} held out ({asserted})")


if __name__ == "__main__":
    main()
