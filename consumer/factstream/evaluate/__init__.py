"""Measures the pipeline on labelled cases.

`DIR/cases.jsonl` has one case on each line, and all its cases are of one kind: they have a `label`,
`sentences`, `accept`, `checkworthy` or `match_ids`. A set with none of these is accepted only
against fact-checks. Evidence comes from a case's own `evidence`, or else `--index`, or else
`DIR/corpus.jsonl`, which also holds the gold passages. In a matching set it holds the fact-checks.
Check-worthiness sets run with no evidence.

`--evidence-mode hide-pages` hides the gold passages and all that share their title, which imitates
a stream that the corpus does not cover. `hide-gold` hides only the gold passages, and
`gold-context` gives them as the message's own context. These modes leave out cases with no
`evidence_ids`, and the first two cannot be used with the web. With one `--sample-seed`, a larger
sample contains a smaller one.

`--out` saves `report.json` (each of the `figures` with its `value`, `low`, `high` and `n`),
`results.jsonl`, `mistakes.jsonl` and `precision-recall.png`. An interrupted run can be rescored.

Figures are out of 100, except `bartscore` and `model_inputs`. Intervals are 95% percentiles of
2,000 seeded resamples of whole groups, or Jeffreys intervals for a share of 0 or 100. `--compare`
adds each run's paired difference from the first.
"""
