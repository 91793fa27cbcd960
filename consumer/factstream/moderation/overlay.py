"""Lays reviews over the machine's verdict, in a way that `Verdict.without_review` undoes."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from factstream.records import REVIEWED
from factstream_schemas import (
    Citation,
    FactCheckMatch,
    Label,
    MachineVerdict,
    Review,
    SentenceVerdict,
    Verdict,
    VerdictReview,
    result_id,
)

RATINGS = {
    Label.REFUTED: "False",
    Label.NOT_ENOUGH_INFO: "Unproven",
    Label.SUPPORTED: "True",
    Label.NOT_CHECKWORTHY: "Not a factual claim",
}
_SCORES = {Label.REFUTED: 0.0, Label.NOT_ENOUGH_INFO: 0.0, Label.SUPPORTED: 1.0}
_rank = list(Label).index


class Applied(NamedTuple):
    review: Review
    score: float = 1
    """The probability that the sentence is what was reviewed."""


def with_message_review(machine: Verdict, review: Review) -> Verdict:
    """No sentence keeps a label that would outrank the reviewer's."""
    label, places = review.label, range(len(machine.sentences))

    def where(*labels: Label) -> list[int]:
        return [place for place in places if machine.sentences[place].label in labels]

    named = [place for place in places if machine.sentences[place].start == review.start]
    outranking = list(Label)[: _rank(label)]
    decided = named + where(*outranking) or where(label) or where(machine.label)
    verdict = _overlaid(machine, dict.fromkeys(decided, Applied(review)), review)
    counts: Counter[Label] = Counter()
    for own, count in verdict.counts.items():  # A trimmed verdict counts more than it shows.
        counts[label if own in outranking else own] += count
    update = {"label": label, "counts": _in_order(counts), "score": _SCORES.get(label)}
    return verdict.model_copy(update=update)


def with_claim_reviews(machine: Verdict, decided: Mapping[int, Applied]) -> Verdict:
    """`decided` is by the sentence's place. The other sentences keep their say in the label."""
    if not decided:
        return machine
    first = min(decided, key=lambda place: (_rank(decided[place].review.label), place))
    leading = decided[first].review
    verdict = _overlaid(machine, decided, leading)
    label, score = next(iter(verdict.counts)), machine.score
    if leading.label in (Label.REFUTED, Label.NOT_ENOUGH_INFO):
        score = 0.0
    elif label is Label.SUPPORTED:
        score = min(s.confidence or 1 for s in verdict.sentences if s.label is label)
    elif label not in _SCORES:
        score = None
    checks = {applied.review.id: _fact_check(*applied) for applied in decided.values()}
    matches = [*checks.values(), *machine.fact_checks]
    return verdict.model_copy(update={"label": label, "score": score, "fact_checks": matches})


def _overlaid(machine: Verdict, decided: Mapping[int, Applied], leading: Review) -> Verdict:
    sentences, counts = list(machine.sentences), Counter(machine.counts)
    for place, applied in decided.items():
        counts[sentences[place].label] -= 1
        counts[applied.review.label] += 1
        sentences[place] = _sentence(sentences[place], *applied)
    places = sorted(decided)
    outcome = [(place, decided[place].review.id, decided[place].review.text) for place in places]
    return machine.model_copy(
        update={
            "id": result_id(machine.id, leading.id, outcome),
            "sentences": sentences,
            "counts": _in_order(counts),
            "review": VerdictReview(
                **leading.model_dump(include=set(VerdictReview.model_fields) - {"machine_label"}),
                machine_label=machine.label,
                claim=leading.text if leading.scope == "claim" else None,
            ),
            "machine": MachineVerdict(
                id=machine.id,
                counts=machine.counts,
                score=machine.score,
                sentences=[machine.sentences[place] for place in places],
            ),
        }
    )


def _in_order(counts: Counter[Label]) -> dict[Label, int]:
    return {label: counts[label] for label in Label if counts[label] > 0}


def _sentence(sentence: SentenceVerdict, review: Review, score: float) -> SentenceVerdict:
    """What the machine found stays if the reviewer confirms it, and goes if not."""
    quote = review.text if review.scope == "claim" else review.note or RATINGS[review.label]
    citation = Citation(
        id=review.id,
        title=_title(review),
        url=review.url,
        date=_date(review),
        quote=quote,
        origin="index",
    )
    if sentence.label is review.label:
        evidence = [*sentence.evidence, citation]
        return sentence.model_copy(update={"evidence": evidence, "review_id": review.id})
    return SentenceVerdict(
        **sentence.model_dump(include={"start", "end", "text", "claim"}),
        label=review.label,
        confidence=None if score == 1 else score,
        reason=REVIEWED,
        evidence=[citation],
        review_id=review.id,
    )


def _fact_check(review: Review, score: float) -> FactCheckMatch:
    return FactCheckMatch(
        id=review.id,
        claim=review.text,
        rating=RATINGS[review.label],
        title=_title(review),
        publisher=review.reviewer,
        url=review.url,
        date=_date(review),
        score=score,
        stance="asserts",
    )


def _title(review: Review) -> str:
    return f"Review by {review.reviewer}"


def _date(review: Review) -> str:
    return review.reviewed_at.date().isoformat()
