"""Lines up each gold label with what the pipeline said about the same words."""

from collections.abc import Sequence
from dataclasses import dataclass

from factstream.evaluate.case_results import CaseResult
from factstream.evaluate.cases import VERIFIED_LABELS, Kind
from factstream.language.spans import Span
from factstream_schemas import Label, SentenceVerdict, Verdict


@dataclass(frozen=True)
class Judgement:
    """One labelled claim or sentence."""

    group: str
    text: str
    gold: Label | None  # None: worth checking, truth unknown.
    predicted: Label
    confidence: float | None
    kept: bool  # By the check-worthiness filter.

    @property
    def checkworthy(self) -> bool:
        return self.gold != Label.NOT_CHECKWORTHY

    @property
    def verified(self) -> bool:
        return self.predicted in VERIFIED_LABELS


@dataclass(frozen=True)
class Revision:
    """One labelled claim or sentence, before and after correction."""

    group: str
    gold: Label
    text: str
    output: str
    reference: str | None


def judgements(result: CaseResult) -> list[Judgement]:
    case, verdict = result.case, result.verdict
    if verdict is None:
        return []
    if case.kind != Kind.ANSWERS:
        gold = case.label or (Label.NOT_CHECKWORTHY if case.checkworthy is False else None)
        return [_judge(case.group_id, case.text, gold, verdict.sentences)]
    return [
        _judge(case.group_id, gold.text, gold.label or Label.NOT_CHECKWORTHY, _at(span, verdict))
        for gold, span in zip(case.sentences, case.sentence_spans(), strict=True)
    ]


def revisions(result: CaseResult) -> list[Revision]:
    case = result.case
    if not (result.correcting or result.rewritten):
        return []
    if case.kind == Kind.CLAIMS and case.label:
        return [Revision(case.group_id, case.label, case.text, result.output, case.correction)]
    return [
        Revision(
            case.group_id, gold.label, span.of(case.text), _edited(span, result), gold.correction
        )
        for gold, span in zip(case.sentences, case.sentence_spans(), strict=True)
        if gold.label
    ]


def _at(span: Span, verdict: Verdict) -> list[SentenceVerdict]:
    """Return the sentences in a span. A boundary that is a little off pulls in no neighbour."""
    return [
        sentence
        for sentence in verdict.sentences
        if 2 * (min(span.end, sentence.end) - max(span.start, sentence.start))
        >= min(span.end - span.start, sentence.end - sentence.start)
    ]


def _judge(
    group: str, text: str, gold: Label | None, sentences: Sequence[SentenceVerdict]
) -> Judgement:
    labels = {sentence.label for sentence in sentences}
    predicted = next((label for label in Label if label in labels), Label.NOT_CHECKWORTHY)
    confidences = [
        sentence.confidence
        for sentence in sentences
        if sentence.label == predicted and sentence.confidence is not None
    ]
    # One false sentence makes the whole false, but all must hold for it to be true.
    deciding = min if predicted == Label.SUPPORTED else max
    confidence = deciding(confidences) if confidences else None
    return Judgement(group, text, gold, predicted, confidence, any(map(_kept, sentences)))


def _kept(sentence: SentenceVerdict) -> bool:
    return sentence.label != Label.NOT_CHECKWORTHY and sentence.reason != "unsupported_language"


def _edited(span: Span, result: CaseResult) -> str:
    text = span.of(result.case.text)
    if result.correction is None or result.correction.status != "corrected":
        return text
    edits = [edit for sentence in result.correction.sentences for edit in sentence.edits]
    for edit in sorted(edits, key=lambda edit: edit.start, reverse=True):
        if span.overlaps(Span(edit.start, edit.end)) or edit.start == edit.end == span.start:
            start, end = max(edit.start - span.start, 0), edit.end - span.start
            text = text[:start] + edit.replacement + text[end:]
    return text
