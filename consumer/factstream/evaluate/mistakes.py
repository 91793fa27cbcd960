"""Says what is wrong with an outcome, if anything."""

from factstream.evaluate.cases import Kind
from factstream.evaluate.correction_measures import same_text
from factstream.evaluate.judgements import Judgement, Revision, judgements, revisions
from factstream.evaluate.outcomes import Outcome
from factstream_schemas import Label


def label_accepted(outcome: Outcome) -> bool | None:
    if outcome.case.accept is None or outcome.verdict is None:
        return None
    return outcome.verdict.label in outcome.case.accept


def correction_as_expected(outcome: Outcome) -> bool | None:
    expected = outcome.case.corrected_has
    if expected is None or not outcome.correcting:
        return None
    return outcome.output != outcome.case.text and expected in outcome.output


def mistakes(outcome: Outcome) -> list[dict[str, str]]:
    """Return each mistake's kind, and the text that it is about."""
    found: list[tuple[str | None, str]] = []
    if outcome.case.kind != Kind.EXPECTATIONS:
        hidden = outcome.evidence_mode.hides
        found += [(_wrong_label(item, hidden), item.text) for item in judgements(outcome)]
        found += [(_wrong_revision(item, hidden), item.text) for item in revisions(outcome)]
    if label_accepted(outcome) is False:
        found.append(("label not accepted", outcome.case.text))
    if correction_as_expected(outcome) is False:
        found.append(("correction lacks the expected text", outcome.case.text))
    return [{"kind": kind, "text": text} for kind, text in found if kind]


def _wrong_label(item: Judgement, evidence_hidden: bool) -> str | None:
    if item.gold is None:
        return None if item.kept else "check-worthy skipped"
    if not item.checkworthy:
        return "not check-worthy kept" if item.kept else None
    if item.predicted == item.gold or (evidence_hidden and item.predicted == Label.NOT_ENOUGH_INFO):
        return None
    return f"{item.gold} called {item.predicted}"


def _wrong_revision(item: Revision, evidence_hidden: bool) -> str | None:
    if item.output == item.text:
        return "not corrected" if item.gold == Label.REFUTED and not evidence_hidden else None
    if item.gold == Label.SUPPORTED:
        return "true claim altered"
    if item.reference is not None and not same_text(item.output, item.reference):
        return "correction differs from the reference"
    return None
