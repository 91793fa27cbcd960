"""How good the corrections are, and the retrievers behind them.

A false claim with no correction counts as a copy, and means are over the false claims alone.

- `sari` is the mean of keep F1, add F1 and delete precision over 1- to 4-grams (Xu et al., 2016),
  on lower-cased words, with 0/0 as 0. A wrong word in the right place still scores about 67.
  `sari_of_copying` is the score for changing nothing.
- `exact_match` ignores case, runs of white space and one final full stop.
- `refuted_corrected` and `true_altered` are the shares of false and true claims that were changed,
  and `withheld.REASON` the share of records withheld for that reason.
- `bartscore` is the mean log-probability of the gold passages' first 1,024 tokens, given the
  correction. Nearer 0 is better.
- `ndcg_at_10.RETRIEVER` ranks the documents of a retriever's ten best passages against
  `evidence_ids`.
- With `--paper-mode`, `sari.RETRIEVER` and `exact_match.RETRIEVER` score each retriever before the
  vote, and `sari_vote_minus_best` is the vote's gain over the best of them.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from factstream.evaluate.bootstrap import Bootstrap, Estimate, difference
from factstream.evaluate.case_results import CaseResult
from factstream.evaluate.judgements import Revision, revisions
from factstream.evaluate.sari import sari
from factstream_schemas import Label

NDCG_DEPTH = 10


def same_text(first: str, second: str) -> bool:
    """Compare texts, ignoring only case, runs of white space and one final full stop."""
    normalised = (text.casefold().rstrip().removesuffix(".").split() for text in (first, second))
    return next(normalised) == next(normalised)


def ndcg(ranking: Sequence[str], relevant: Collection[str]) -> float:
    discounts = [1 / math.log2(rank + 2) for rank in range(NDCG_DEPTH)]
    gain = sum(weight for weight, id_ in zip(discounts, ranking, strict=False) if id_ in relevant)
    return gain / sum(discounts[: len(relevant)])


def correction_measures(results: Sequence[CaseResult], bootstrap: Bootstrap) -> dict[str, Estimate]:
    revised = [revision for result in results for revision in revisions(result)]
    false = [revision for revision in revised if revision.gold == Label.REFUTED]
    return {
        "sari": _sari(false, bootstrap),
        "sari_of_copying": _sari([replace(r, output=r.text) for r in false], bootstrap),
        "exact_match": _exact_match(false, bootstrap),
        "refuted_corrected": bootstrap.share((r.group, r.output != r.text) for r in false),
        "true_altered": bootstrap.share(
            (r.group, r.output != r.text) for r in revised if r.gold == Label.SUPPORTED
        ),
        "bartscore": bootstrap.mean(
            (o.case.group_id, o.bartscore) for o in results if o.bartscore is not None
        ),
    }


def retriever_measures(results: Sequence[CaseResult], bootstrap: Bootstrap) -> dict[str, Estimate]:
    return _single_retrievers(results, bootstrap) | {
        f"ndcg_at_10.{name}": bootstrap.mean(
            (o.case.group_id, ndcg(o.rankings.get(name, []), set(o.case.evidence_ids)))
            for o in results
            if o.rankings
        )
        for name in sorted({name for result in results for name in result.rankings})
    }


def _single_retrievers(results: Sequence[CaseResult], bootstrap: Bootstrap) -> dict[str, Estimate]:
    """Score each retriever's own winner, from the run that also held the vote."""
    ballots = [
        (revision, result.rewritten.votes)
        for result in results
        if result.rewritten
        for revision in revisions(result)
        if revision.gold == Label.REFUTED and revision.reference is not None
    ]
    alone = {
        name: [
            replace(revision, output=votes.get(name, revision.text)) for revision, votes in ballots
        ]
        for name in sorted({name for _, votes in ballots for name in votes})
    }
    if not alone:
        return {}
    saris = {f"sari.{name}": _sari(revised, bootstrap) for name, revised in alone.items()}
    vote = _sari([revision for revision, _ in ballots], bootstrap)
    best = max(saris.values(), key=lambda estimate: estimate.draws[0])
    return (
        saris
        | {"sari_vote_minus_best": difference(vote, best)}
        | {f"exact_match.{name}": _exact_match(alone[name], bootstrap) for name in alone}
    )


def _sari(revised: Sequence[Revision], bootstrap: Bootstrap) -> Estimate:
    return bootstrap.mean(
        (r.group, sari(r.text, r.output, r.reference)) for r in revised if r.reference is not None
    )


def _exact_match(revised: Sequence[Revision], bootstrap: Bootstrap) -> Estimate:
    return bootstrap.share(
        (r.group, same_text(r.output, r.reference)) for r in revised if r.reference is not None
    )
