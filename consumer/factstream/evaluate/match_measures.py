"""How well messages are matched to published fact-checks.

- `map_at_5` is the mean average precision of the best five matches, whatever their scores.
- `first_match.right`, `first_match.wrong` and `first_match.absent` describe the first match at the
  configured threshold.
- `matched` is the share of messages with no `match_ids` that got a match.
- `false_refuted_or_matched` is the share of false messages that were refuted or got a match.
"""

from collections.abc import Collection, Sequence
from typing import Literal, get_args

from factstream.evaluate.bootstrap import Bootstrap, Estimate
from factstream.evaluate.case_results import CaseResult
from factstream.evaluate.cases import Kind
from factstream_schemas import Label

MAP_DEPTH = 5
FirstMatch = Literal["right", "wrong", "absent"]


def average_precision(ranking: Sequence[str], relevant: Collection[str]) -> float:
    """As trec_eval's map_cut: a relevant id that is not among the first five counts as 0."""
    ranks = [rank for rank, id_ in enumerate(ranking[:MAP_DEPTH], 1) if id_ in relevant]
    return sum(hits / rank for hits, rank in enumerate(ranks, 1)) / len(relevant)


def first_match(result: CaseResult) -> FirstMatch:
    if not result.matches:
        return "absent"
    return "right" if result.matches[0].id in (result.case.match_ids or ()) else "wrong"


def match_measures(results: Sequence[CaseResult], bootstrap: Bootstrap) -> dict[str, Estimate]:
    checked = [(r, r.verdict) for r in results if r.verdict and r.against_fact_checks]
    measures = {
        "map_at_5": bootstrap.mean(
            (r.case.group_id, average_precision([m.id for m in verdict.fact_checks], set(ids)))
            for r, verdict in checked
            if (ids := r.case.match_ids) and r.case.kind == Kind.MATCHING
        )
    }
    for outcome in get_args(FirstMatch):
        measures[f"first_match.{outcome}"] = bootstrap.share(
            (r.case.group_id, first_match(r) == outcome) for r, _ in checked if r.case.match_ids
        )
    return measures | {
        "matched": bootstrap.share(
            (r.case.group_id, bool(r.matches)) for r, _ in checked if not r.case.match_ids
        ),
        "false_refuted_or_matched": bootstrap.share(
            (r.case.group_id, verdict.label == Label.REFUTED or bool(r.matches))
            for r, verdict in checked
            if r.case.is_false
        ),
    }
