"""Results that no model made: a deletion, and the fallback for a failed verdict or correction."""

from collections.abc import Iterator
from typing import Any, TypeVar

from factstream_schemas import (
    Correction,
    Deletion,
    Label,
    Message,
    SentenceVerdict,
    Source,
    Verdict,
    result_id,
)

_Result = TypeVar("_Result", Verdict, Correction, Deletion)
REVIEWED = "reviewed"


def deletion(message: Message, source: Source | None) -> Deletion:
    return result_for(Deletion, message, source, [])


def unchecked(message: Message, source: Source, reason: str) -> Verdict:
    """The text was never split, so one sentence spans it."""
    text, label = message.text, Label.UNCHECKED
    return result_for(
        Verdict,
        message,
        source,
        [reason],
        text=text,
        label=label,
        counts={label: 1},
        sentences=[SentenceVerdict(start=0, end=len(text), text=text, label=label, reason=reason)],
        provenance={},
    )


def to_correct(verdict: Verdict, *, remove_unsupported: bool) -> list[SentenceVerdict]:
    """Return the sentences that the verdict's correction covers. With none, it gets none."""
    labels = [Label.REFUTED]
    if remove_unsupported and verdict.provenance.get("context") is True:
        labels.append(Label.NOT_ENOUGH_INFO)
    return [s for s in verdict.sentences if s.label in labels and verdict.label in labels]


def withheld(message: Message, verdict: Verdict, reason: str) -> Correction:
    """For a refuted verdict that gets no correction, so that nobody waits in vain."""
    return withheld_for(message, verdict.source, verdict.id, reason)


def withheld_for(
    message: Message, source: Source | None, verdict_id: str, reason: str
) -> Correction:
    return result_for(
        Correction,
        message,
        source,
        [verdict_id, reason],
        verdict_id=verdict_id,
        status="withheld",
        reason=reason,
        text=message.text,
        corrected_text=None,
        sentences=[],
    )


def keeps_correction(verdict: Verdict) -> bool:
    """Say whether the machine's correction, if there is one, still fits after the reviews."""
    machine = verdict.without_review()
    changes = [
        {before.label, after.label}
        for before, after in zip(machine.sentences, verdict.sentences, strict=True)
        if before.label is not after.label
    ]
    if verdict.label is machine.label is Label.REFUTED:
        return not any(Label.REFUTED in change for change in changes)
    return not changes


def corrections_for(
    verdict: Verdict, correction: Correction | None, *, is_final: bool
) -> Iterator[Correction]:
    """Yield what goes with a verdict that may be reviewed, given the machine's correction.

    `is_final` says that a missing correction is not on its way.
    """
    machine = verdict.without_review()
    if correction and keeps_correction(verdict):
        yield correction
        if verdict.id != correction.verdict_id:
            own = {"id": result_id(correction.id, verdict.id), "verdict_id": verdict.id}
            yield correction.model_copy(update=own)
    elif is_final or not keeps_correction(verdict):
        message = Message(
            id=verdict.message_id,
            text=verdict.text,
            metadata=verdict.metadata,
            created_at=verdict.created_at,
        )
        owed = [machine.id] * bool(correction or machine.label is Label.REFUTED)
        owed += [verdict.id] * (verdict.label is Label.REFUTED)
        version = verdict.model_dump(include={"source_timestamp", "source_topic_id"})
        for verdict_id in dict.fromkeys(owed):
            void = withheld_for(message, verdict.source, verdict_id, REVIEWED)
            yield void.model_copy(update=version)


def result_for(
    kind: type[_Result], message: Message, source: Source | None, outcome: list[Any], **fields: Any
) -> _Result:
    """Fill in what all results share. `outcome` is what tells this one from others."""
    return kind(
        id=result_id(kind.__name__, message.model_dump_json(), outcome),
        message_id=result_id(message.text) if message.id is None else message.id,
        metadata=message.metadata,
        created_at=message.created_at,
        source=source,
        **fields,
    )
