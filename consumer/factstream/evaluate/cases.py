"""Labelled cases: their fields, and which kind of set they make."""

import random
import re
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from factstream.evaluate.files import json_objects
from factstream.language.spans import Span
from factstream.runtime.errors import FactstreamError
from factstream_producers.readers.messages import first_problem, plain_name
from factstream_schemas import Label, Message

VERIFIED_LABELS = (Label.SUPPORTED, Label.REFUTED, Label.NOT_ENOUGH_INFO)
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

    id: str
    group: str | None = Field(None, description="Shared by cases that are not independent.")
    label: GoldLabel | None = None
    sentences: list[GoldSentence] = Field(default_factory=list)
    accept: list[Annotated[Label, BeforeValidator(_label)]] | None = Field(None, min_length=1)
    checkworthy: bool | None = None
    evidence_ids: list[str] = Field(default_factory=list)
    correction: str | None = None
    corrected_has: str | None = None

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        if not self._kinds():
            raise ValueError("a case needs a 'label', 'sentences', 'accept' or 'checkworthy'")
        if self.deleted:
            raise ValueError("a case cannot be a delete")
        self.sentence_spans()
        return self

    def _kinds(self) -> list[Kind]:
        return [kind for kind in Kind if getattr(self, kind) not in (None, [])]

    @property
    def kind(self) -> Kind:
        return self._kinds()[0]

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
        return Case.model_validate(fields)


def read_cases(path: Path) -> list[Case]:
    """Read cases of one kind. One with no id is named after its line."""
    cases: dict[str, Case] = {}
    for number, fields in json_objects(path):
        where = f"{path}, line {number}"
        try:
            case = Case.model_validate(fields | {"id": fields.get("id", f"line-{number}")})
        except ValidationError as error:
            raise FactstreamError(f"{where}: {first_problem(error)}") from error
        if case.id in cases:
            raise FactstreamError(f"{where}: the id {case.id!r} is used twice")
        if case.kind != (kind := next(iter(cases.values()), case).kind):
            raise FactstreamError(
                f"{where}: this case has '{case.kind}', but the first has '{kind}'. "
                "Keep each kind of case in its own folder."
            )
        cases[case.id] = case
    if not cases:
        raise FactstreamError(f"{path} has no cases")
    return list(cases.values())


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
