"""The paper's score for a candidate, its vote between retrievers, and our bar for the winner."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import regex
from rouge_score.rouge_scorer import RougeScorer

from factstream.language.en.changes import swaps_values
from factstream.verify.steps import Finding
from factstream_schemas import Label

_SURE = 0.8


class Scored(NamedTuple):
    text: str
    score: float


class _UnicodeTokenizer:
    """rouge-score's own keeps only a-z and 0-9, so that "Müller" and "3.5" fall apart."""

    def tokenize(self, text: str) -> list[str]:
        folded = unicodedata.normalize("NFKC", text).casefold()
        return regex.findall(
            r"\d+(?:[.,]\d+)+|\p{Han}|[[\p{L}\p{N}\p{M}]--\p{Han}]+", folded, regex.V1
        )


_TOKENIZER = _UnicodeTokenizer()
_ROUGE = RougeScorer(["rougeL"], tokenizer=_TOKENIZER)


def rouge_l(claim: str, candidate: str) -> float:
    return float(_ROUGE.score(claim, candidate)["rougeL"].fmeasure)


def score(entailment: float, closeness: float, entailment_weight: float) -> float:
    return entailment_weight * entailment + (1 - entailment_weight) * closeness


def bears_out(finding: Finding, claim: str, fix: str) -> bool:
    """A fix was chosen for seeming entailed, so it needs more than a claim does.

    Broken wording and a stray passage both show as weak support. Neither is to be feared where a
    name or number is taken from the message's own context.
    """
    is_own = all(citation.origin == "context" for citation in finding.citations)
    is_sure = finding.confidence is None or finding.confidence >= _SURE
    is_sure = is_sure or (is_own and swaps_values(claim, fix))
    return finding.label is Label.SUPPORTED and is_sure and not finding.faults


def vote(winners: Iterable[Scored]) -> Scored:
    """Return the text that most retrievers chose. A tie goes to the higher score."""
    best = [(len(same), max(same, key=lambda scored: scored.score)) for same in _piles(winners)]
    return max(best, key=lambda tally: (tally[0], tally[1].score))[1]


def is_settled(winners: Iterable[Scored], still_to_vote: int) -> bool:
    leader, runner_up, *_ = [*sorted(map(len, _piles(winners)), reverse=True), 0, 0]
    return leader > runner_up + still_to_vote


def _piles(winners: Iterable[Scored]) -> Iterable[list[Scored]]:
    piles: dict[tuple[str, ...], list[Scored]] = defaultdict(list)
    for winner in winners:
        piles[tuple(_TOKENIZER.tokenize(winner.text))].append(winner)
    return piles.values()
