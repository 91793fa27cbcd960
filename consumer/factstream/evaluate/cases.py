"""Labelled cases: their fields, and which kind of set they make."""

import random
import re
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from factstream.evaluate.files import json_objects
from factstream.evaluate.held_out import is_held_out
from factstream.language.spans import Span
from factstream.runtime.errors import FactstreamError
from factstream_producers.readers.messages import first_problem, plain_name
from factstream_schemas import Label, Message

VERIFIED_LABELS = (Label.SUPPORTED, Label.REFUTED, Label.NOT_ENOUGH_INFO)
NO_ANSWER = "a case needs a 'label', 'sentences', 'accept', 'checkworthy' or 'match_ids'"
_CITATION_MARKS = re.compile(r" ?(?:\[\^?\d{1,3}\^?\])+(?!\()")  # [1](url) is a link.


def _label(value: object) -> str:
    return plain_name(str(value))  # FEVER writes NOT ENOUGH INFO.


def _verified_label(value: object) -> str:
    label = _label(value)
    if label not in VERIFIED_LABELS:
        raise ValueError(f"{value!r} is not one of {', '.join(VERIFIED_LABELS)}")
    return label


GoldLabel = Annotated[Label, BeforeValidator(_verified_label)]


class Kind(StrEnum):
    """The values are the fields that tell the kinds apart."""

    ANSWERS = "sentences"
    CLAIMS = "label"
    EXPECTATIONS = "accept"
    CHECKWORTHINESS = "checkworthy"
    MATCHING = "match_ids"
    UNLABELLED = "no label"

    @property
    def has_corrections(self) -> bool:
        return self in (Kind.ANSWERS, Kind.CLAIMS, Kind.EXPECTATIONS)


class GoldSpan(BaseModel):
    """Words that the evidence does not support."""

    start: int
    end: int


class GoldSentence(BaseModel):
    text: str = Field(pattern=r"\S")
    checkworthy: bool = True
    label: GoldLabel | None = None
    correction: str | None = None

    @model_validator(mode="after")
    def _label_matches_checkworthiness(self) -> Self:
        if self.checkworthy and self.label is None:
            raise ValueError("a sentence needs a 'label', or 'checkworthy': false")
        if not self.checkworthy and self.label is not None:
            raise ValueError("a sentence that is not check-worthy cannot have a 'label'")
        return self


class Case(Message):
    """A message with its right answer."""

    id: str = Field(description="Unique in the set. The default is the line number.")
    group: str | None = Field(None, description="Shared by cases that are not independent.")
    label: GoldLabel | None = Field(
        None, description="`supported`, `refuted` or `not_enough_info`."
    )
    sentences: list[GoldSentence] = Field(
        default_factory=list,
        description="Labelled parts of a whole answer. Other parts are not scored.",
    )
    accept: list[Annotated[Label, BeforeValidator(_label)]] | None = Field(
        None, min_length=1, description="The message labels that count as right."
    )
    checkworthy: bool | None = Field(None, description="Whether the text has a claim to check.")
    match_ids: list[str] | None = Field(
        None, description="The ids of the fact-checks that it is about, if any."
    )
    spans: list[GoldSpan] | None = None
    weight: float = Field(1, gt=0, allow_inf_nan=False, description="How many cases it stands for.")
    evidence_ids: list[str] = Field(
        default_factory=list,
        description="The gold passages, in the corpus or in its own `evidence`.",
    )
    correction: str | None = Field(None, description="The reference correction.")
    corrected_has: str | None = Field(None, description="Text that the correction must contain.")

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        for span in self.spans or ():
            if not 0 <= span.start <= span.end <= len(self.text):
                raise ValueError(f"the span from {span.start} to {span.end} is not in the text")
        if self.deleted:
            raise ValueError("a case cannot be a delete")
        self.sentence_spans()
        return self

    @property
    def kind(self) -> Kind:
        if self.sentences:
            return Kind.ANSWERS
        kinds = (Kind.CLAIMS, Kind.EXPECTATIONS, Kind.CHECKWORTHINESS, Kind.MATCHING)
        return next((kind for kind in kinds if getattr(self, kind) is not None), Kind.UNLABELLED)

    @property
    def right_labels(self) -> set[Label]:
        """Return the labels that are right for the whole message, or none if it is not said."""
        return {self.label} if self.label else set(self.accept or ())

    @property
    def is_false(self) -> bool:
        return self.right_labels == {Label.REFUTED}

    @property
    def is_faithful(self) -> bool | None:
        """Say whether the evidence supports it, or None if the case does not settle that."""
        findings = {label in (Label.REFUTED, Label.NOT_ENOUGH_INFO) for label in self.right_labels}
        return not findings.pop() if len(findings) == 1 else None

    @property
    def group_id(self) -> str:
        return f"case {self.id}" if self.group is None else f"group {self.group}"

    def message(self) -> Message:
        """Return what the pipeline may see, which holds none of the answers."""
        return Message(**{name: getattr(self, name) for name in Message.model_fields})

    def sentence_spans(self) -> list[Span]:
        """Find the gold sentences, whatever their white space. Repeats are taken in order."""
        spans: list[Span] = []
        for sentence in self.sentences:
            pattern = re.compile(r"\s*".join(map(re.escape, "".join(sentence.text.split()))))
            after = spans[-1].end if spans else 0
            found = pattern.search(self.text, after) or pattern.search(self.text)
            if not found:
                raise ValueError(f"the sentence {sentence.text[:60]!r} is not in the text")
            spans.append(Span(*found.span()))
        return spans

    def without_citation_marks(self) -> "Case":
        fields = self.model_dump()
        for part in (fields, *fields["sentences"]):
            for name in ("text", "correction"):
                part[name] = part[name] and _CITATION_MARKS.sub("", part[name])
        fields["sentences"] = [part for part in fields["sentences"] if part["text"].strip()]
        marks = [mark.span() for mark in _CITATION_MARKS.finditer(self.text)]
        for span in fields["spans"] or ():
            for name, offset in span.items():
                span[name] -= sum(min(end, offset) - min(start, offset) for start, end in marks)
        return Case.model_validate(fields)


def read_cases(path: Path, *, held_out: bool = False) -> list[Case]:
    """Read cases of one kind. One with no id is named after its line."""
    cases: dict[str, Case] = {}
    chosen = []
    for number, fields in json_objects(path):
        where = f"{path}, line {number}"
        try:
            case = Case.model_validate(fields | {"id": fields.get("id", f"line-{number}")})
        except ValidationError as error:
            raise FactstreamError(f"{where}: {first_problem(error)}") from error
        if case.id in cases:
            raise FactstreamError(f"{where}: the id {case.id!r} is used twice")
        if case.kind != (kind := next(iter(cases.values()), case).kind):
            if case.kind == Kind.UNLABELLED:
                raise FactstreamError(f"{where}: {NO_ANSWER}")
            raise FactstreamError(
                f"{where}: this case has '{case.kind}', but the first has '{kind}'. "
                "Keep each kind of case in its own folder."
            )
        cases[case.id] = case
        if not held_out or is_held_out(fields):
            chosen.append(case)
    if not chosen:
        raise FactstreamError(f"{path} has no cases{' in the held-out third' * bool(cases)}")
    return chosen


def with_label(cases: Sequence[Case], label: Label) -> list[Case]:
    chosen = [case for case in cases if case.label == label]
    if not chosen:
        raise FactstreamError(f"no case has the label '{label}'")
    return chosen


def sample(cases: Sequence[Case], size: int, seed: int) -> list[Case]:
    """Draw cases so that, with one seed, a larger sample contains every smaller one."""
    order = list(range(len(cases)))
    random.Random(seed).shuffle(order)
    return [cases[position] for position in sorted(order[:size])]
