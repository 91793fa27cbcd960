"""What a reviewer submits, and the ways in which it is turned down."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator

from factstream.runtime.errors import FactstreamError
from factstream_schemas import Label, Review


class ReviewError(FactstreamError):
    """Nothing was changed."""


class ReviewConflict(ReviewError):
    """A review is in force that this reviewer has not seen."""

    def __init__(self, current: Review) -> None:
        note = f' ("{current.note}")' if current.note else ""
        super().__init__(
            f"{current.reviewer} reviewed this {current.scope} as {current.label} at "
            f"{current.reviewed_at:%Y-%m-%dT%H:%M:%SZ}{note}."
        )
        self.current = current


def _is_one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("it must be one line of printable characters")
    return text


_Text = Annotated[
    Annotated[str, Field(max_length=2000)] | None, AfterValidator(lambda text: text or None)
]


class Signed(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, frozen=True)

    reviewer: Annotated[str, Field(min_length=1, max_length=100), AfterValidator(_is_one_line)]
    note: _Text = None


class Decision(Signed):
    label: Label
    url: _Text = None

    @field_validator("label")
    @classmethod
    def _decides(cls, label: Label) -> Label:
        if label is Label.UNCHECKED:
            raise ValueError("'unchecked' is no decision. To take a review back, withdraw it")
        return label

    @field_validator("url")
    @classmethod
    def _is_a_link(cls, url: str | None) -> str | None:
        if url and not (urlsplit(url).scheme in ("http", "https") and urlsplit(url).hostname):
            raise ValueError("a source must be an http or https address")
        return url and _is_one_line(url)

    def is_that_of(self, review: Review) -> bool:
        return self.model_dump() == review.model_dump(include=set(Decision.model_fields))
