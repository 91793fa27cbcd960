"""What `factstream notify` sends to a webhook."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from factstream_schemas.posts import author_of, post_url
from factstream_schemas.results import (
    Citation,
    Correction,
    FactCheckMatch,
    Label,
    Verdict,
    web_link,
)
from factstream_schemas.topics import result_key

CaseEventType = Literal["case.opened", "case.updated", "case.withdrawn"]
CaseReason = Literal["checked", "edited", "rechecked", "reviewed", "corrected", "deleted"]
ClaimReason = Literal["started", "doubled", "relabelled"]


class _Payload(BaseModel):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)


class CitedSource(_Payload):
    quote: str = Field(description="The source's words, or a fact-check's rating of the claim.")
    title: str
    url: str | None = Field(description="Null unless it is http or https.")
    date: str | None

    @classmethod
    def of(cls, cited: Citation | FactCheckMatch) -> Self:
        """A fact-check quotes the false claim itself, so it is given with its rating."""
        quote = cited.quote if isinstance(cited, Citation) else cited.describe()
        return cls(quote=quote, title=cited.title, url=web_link(cited.url), date=cited.date)


class FalseSentence(_Payload):
    start: int
    end: int
    text: str
    sources: list[CitedSource] = Field(description="A review that decided it is one of them.")


class CitedReview(_Payload):
    reviewer: str
    label: Label
    note: str | None
    url: str | None = Field(description="The reviewer's source.")
    reviewed_at: datetime


class Case(_Payload):
    """All that holds for one message now. Once it is withdrawn, it has no text."""

    key: str = Field(description="The key of the message's results. It names the case.")
    message_id: str
    label: Label | None = Field(None, description="Null if the message was deleted.")
    verdict_id: str | None = None
    author: str | None = None
    url: str | None = Field(None, description="The post's address, if it is known.")
    created_at: str | None = None
    metadata: dict[str, Any] = Field(default_factory=dict)
    text: str | None = None
    false_sentences: list[FalseSentence] = Field(default_factory=list)
    suggestion: str | None = Field(None, description="The whole message, corrected.")
    note: str | None = Field(None, description="What sources say where no correction was made.")
    review: CitedReview | None = None

    @classmethod
    def of(cls, verdict: Verdict, correction: Correction | None) -> Self:
        case = cls(
            key=result_key(verdict),
            message_id=verdict.message_id,
            label=verdict.label,
            verdict_id=verdict.id,
            author=author_of(verdict),
            url=post_url(verdict),
            created_at=verdict.created_at,
            metadata=verdict.metadata,
            review=CitedReview(**verdict.review.model_dump()) if verdict.review else None,
        )
        if verdict.label is Label.REFUTED:
            case.text = verdict.text
            case.false_sentences = [
                FalseSentence(
                    start=sentence.start,
                    end=sentence.end,
                    text=sentence.text,
                    sources=[
                        CitedSource.of(verdict.fact_check_for(citation) or citation)
                        for citation in sentence.evidence
                    ],
                )
                for sentence in verdict.sentences
                if sentence.label is Label.REFUTED
            ]
            if correction:
                case.suggestion, case.note = correction.corrected_text, correction.note
        return case


class ExamplePost(_Payload):
    key: str
    claim: str = Field(description="The claim in this post's wording, which most authors used.")
    author: str | None
    url: str | None


class SpreadingClaim(_Payload):
    id: str
    label: Label = Field(description="Only `refuted` says that it is false.")
    hours: float = Field(description="The period of the counts, which ends at the event.")
    authors: int
    posts: int
    example: ExamplePost | None = Field(description="Null if it was deleted before it was sent.")
    source: CitedSource | None = Field(description="What decided the label.")
    review: CitedReview | None


class _Event(_Payload):
    type: str
    schema_version: Literal[1] = 1
    id: str = Field(
        default_factory=lambda: f"evt_{uuid4().hex}",
        description="The same in every attempt, and in the webhook-id header.",
    )
    timestamp: datetime = Field(default_factory=lambda: datetime.now(UTC))


class CaseEvent(_Event):
    """A message was refuted, or what was said of it has changed.

    A case is opened when a message is `checked` or `reviewed` as refuted. It is updated when it is
    `corrected`, `edited`, `rechecked` or `reviewed` and stays refuted. It is withdrawn when it gets
    another label, or is `deleted`.
    """

    type: CaseEventType
    reason: CaseReason
    data: Case


class ClaimEvent(_Event):
    """Many authors make one claim.

    It has `started` to spread, or its authors have `doubled` since its last alert, or it was
    `relabelled` after an alert.
    """

    type: Literal["claim.spreading"] = "claim.spreading"
    reason: ClaimReason
    data: SpreadingClaim


class PingEvent(_Event):
    """Sent by `factstream notify --ping`."""

    type: Literal["ping"] = "ping"


Event = CaseEvent | ClaimEvent | PingEvent
EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])
