"""What comes out: verdicts, corrections and deletions. Offsets count code points."""

import hashlib
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

import orjson
from pydantic import BaseModel, Field


class Label(StrEnum):
    """In the order in which a sentence's label becomes its message's."""

    REFUTED = "refuted"
    UNCHECKED = "unchecked"
    NOT_ENOUGH_INFO = "not_enough_info"
    SUPPORTED = "supported"
    NOT_CHECKWORTHY = "not_checkworthy"


Origin = Literal["index", "context", "web"]
Route = Literal["direct", "element"]
Stance = Literal["asserts", "denies", "related"]
Scope = Literal["message", "claim"]
UNGROUNDED_BELOW = 0.5


def web_link(url: object) -> str | None:
    """Return it only if it is http or https. Metadata and evidence can hold anything."""
    is_link = isinstance(url, str) and url.lower().startswith(("http://", "https://"))
    return str(url) if is_link else None


class Source(BaseModel):
    """Where the message was read."""

    topic: str
    partition: int
    offset: int

    @property
    def position(self) -> str:
        return f"{self.topic}:{self.partition}:{self.offset}"


SourceTimestamp = Annotated[
    int | None, Field(description="The input's Kafka timestamp, in milliseconds since 1970.")
]
SourceTopicId = Annotated[
    str | None,
    Field(description="Kafka's id for the input's topic. One that is created again has another."),
]


class Citation(BaseModel):
    """The part of a passage that a result rests on."""

    id: str
    title: str
    url: str | None
    date: str | None
    quote: str = Field(
        description="Verbatim from the passage's text. If a fact-check is cited, this is the "
        "checked claim, which is often false."
    )
    origin: Origin


class FactCheckMatch(BaseModel):
    """A published fact-check of a claim that the message is about. It is no accusation."""

    id: str
    claim: str = Field(description="The claim that the publisher checked.")
    rating: str | None = Field(description="In the publisher's own words.")
    title: str
    publisher: str | None
    url: str | None
    date: str | None
    score: float = Field(description="The probability that the message is about this claim.")
    stance: Stance = Field(description="What the message makes of the claim.")

    @property
    def link(self) -> str | None:
        """Return the URL if it is http or https. A publisher's record could hold any other."""
        return web_link(self.url)

    def describe(self) -> str:
        """Say on one line who checked which claim. The claim may be false, so it comes last."""
        did = f"rated this claim '{self.rating}'" if self.rating else "checked this claim"
        return " ".join(f'{self.publisher or "A fact-checker"} {did}: "{self.claim}"'.split())


class Element(BaseModel):
    """Two entities that the sentence links: one edge of its element graph."""

    head: str
    tail: str
    hypothesis: str = Field(description="A statement of that one link.")
    label: Label | None = Field(None, description="Null if it was not verified on its own.")


class RefinedClaim(BaseModel):
    """A group of undecided elements, rewritten as one claim and verified on new evidence."""

    claim: str
    label: Label


class LabelledSpan(BaseModel):
    """Words that are `refuted` or `not_enough_info`, as offsets into the message."""

    start: int
    end: int
    label: Label


class SentenceVerdict(BaseModel):
    """A sentence with its label. A message that was never split, such as a dead letter, has one."""

    start: int
    end: int
    text: str
    claim: str | None = Field(None, description="The sentence, made self-contained.")
    label: Label
    confidence: float | None = Field(
        None,
        description="The probability that a `refuted` or `supported` label is right. Null for "
        "other labels, and with the LLM engine.",
    )
    reason: str | None = Field(
        None, description="A short code that says why, such as `no_evidence`."
    )
    spans: list[LabelledSpan] = Field(default_factory=list, description="The words at fault.")
    route: Route | None = Field(None, description="Whether it was verified whole or by elements.")
    elements: list[Element] = Field(default_factory=list)
    refined_claims: list[RefinedClaim] = Field(default_factory=list)
    evidence: list[Citation] = Field(
        default_factory=list, description="The passages that the label rests on."
    )
    review_id: str | None = Field(None, description="The review that decided its label, if any.")


class VerdictReview(BaseModel):
    """A person's decision, which the verdict follows."""

    reviewer: str
    label: Label = Field(description="What the reviewer made of the message, or of the claim.")
    note: str | None = None
    reviewed_at: datetime
    machine_label: Label = Field(description="The label that the message would have without it.")
    id: str = ""
    scope: Scope = "message"
    subject: str = Field("", description="What the records of this review's history share.")
    url: str | None = Field(None, description="The reviewer's source.")
    claim: str | None = Field(None, description="The claim as it was reviewed, if one was.")


class MachineVerdict(BaseModel):
    """What reviews changed in a verdict, as it was before."""

    id: str
    counts: dict[Label, int]
    score: float | None
    sentences: list[SentenceVerdict] = Field(description="Only those that a review decided.")


class Edit(BaseModel):
    """Replaces the message's text from start to end."""

    start: int
    end: int
    replacement: str


class Note(BaseModel):
    """What a source says of a false sentence that no small edit makes true."""

    text: str = Field(description="The source's own sentence, or a fact-checker's rating.")
    title: str
    url: str | None = Field(description="Null unless it is http or https.")
    date: str | None

    def describe(self) -> str:
        """Say it on one line, with its source."""
        source = ", ".join(filter(None, (self.title, self.url)))
        return " ".join((f"{self.text} (Source: {source})" if source else self.text).split())


class SentenceCorrection(BaseModel):
    """A refuted sentence, with its fix or the reason for none."""

    start: int
    end: int
    text: str
    corrected_text: str | None = Field(description="Null if this sentence's fix was withheld.")
    reason: str | None = Field(None, description="Why it was withheld.")
    edits: list[Edit] = Field(default_factory=list)
    votes: dict[str, str] = Field(default_factory=dict, description="Each retriever's choice.")
    evidence: list[Citation] = Field(
        default_factory=list, description="The passages that support the fix."
    )
    removal: bool = Field(False, description="True if the fix deletes what is not supported.")
    note: Note | None = Field(None, description="Only where the fix was withheld.")


class BaseResult(BaseModel):
    """The fields that verdicts, corrections and deletions share. Offsets count code points."""

    type: str
    schema_version: Literal[1] = 1
    id: str = Field(description="A hash: the same result always has the same id.")
    message_id: str
    metadata: dict[str, Any] = Field(default_factory=dict, description="The message's own.")
    created_at: str | None = Field(None, description="The message's own.")
    checked_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    source: Source | None = Field(None, description="Null for a message checked without Kafka.")
    source_timestamp: SourceTimestamp = None
    source_topic_id: SourceTopicId = None
    trimmed: bool = Field(False, description="True if parts were left out to fit in a record.")


class Verdict(BaseResult):
    """One per message, published without waiting for its correction."""

    type: Literal["verdict"] = "verdict"
    text: str = Field(description="The message's text, to which all offsets refer.")
    label: Label = Field(description="The first label in this list that a sentence has.")
    counts: dict[Label, int] = Field(description="The number of sentences with each label.")
    sentences: list[SentenceVerdict]
    score: float | None = Field(
        None,
        description="The probability that all the message asserts is supported. Null if it asserts "
        "nothing, or could not be checked. Under 0.5 counts as ungrounded.",
    )
    fact_checks: list[FactCheckMatch] = Field(default_factory=list, description="Best first.")
    provenance: dict[str, Any] = Field(
        description="What made it. `provenance.models` names the models, "
        "`provenance.index_version` the evidence, and `provenance.web` the search service "
        "and mode. `provenance.context` is true if the message brought its own evidence."
    )
    review: VerdictReview | None = Field(None, description="The review that it follows, if any.")
    machine: MachineVerdict | None = Field(
        None, description="What a review replaced. `without_review()` puts it back."
    )
    reviews_as_of: datetime | None = Field(
        None, description="The time of the latest review, of anything, that its publisher had read."
    )

    def without_review(self) -> Self:
        """Return the verdict as the machine gave it."""
        if not (self.review and self.machine):
            return self
        before = {sentence.start: sentence for sentence in self.machine.sentences}
        review_ids = {sentence.review_id for sentence in self.sentences}
        return self.model_copy(
            update={
                "id": self.machine.id,
                "label": self.review.machine_label,
                "counts": self.machine.counts,
                "score": self.machine.score,
                "sentences": [before.get(s.start, s) for s in self.sentences],
                "fact_checks": [m for m in self.fact_checks if m.id not in review_ids],
                "review": None,
                "machine": None,
            }
        )

    @property
    def context_score(self) -> float | None:
        """Return the score if the message was checked against its own context."""
        return self.score if self.provenance.get("context") is True else None

    def fact_check_for(self, citation: Citation) -> FactCheckMatch | None:
        """Return the fact-check that is cited, if one is. The quote is then the rated claim."""
        cited = (citation.id, citation.title, citation.url)
        return next((m for m in self.fact_checks if (m.id, m.title, m.url) == cited), None)

    def published_checks(self) -> list[FactCheckMatch]:
        """Return the fact-checks, without the reviews that are listed among them."""
        reviews = {sentence.review_id for sentence in self.sentences}
        return [match for match in self.fact_checks if match.id not in reviews]

    def cited_fact_checks(self) -> list[FactCheckMatch]:
        """Return those that a sentence cites. The others are only context."""
        cited = [self.fact_check_for(c) for sentence in self.sentences for c in sentence.evidence]
        return [match for match in self.fact_checks if match in cited]


class Correction(BaseResult):
    """One per refuted verdict. A suggestion: the original text travels with it."""

    type: Literal["correction"] = "correction"
    verdict_id: str = Field(description="The `id` of the verdict that it belongs to.")
    status: Literal["corrected", "withheld"] = Field(
        description="It is `corrected` only if every refuted sentence is."
    )
    reason: str | None = Field(None, description="Why it was withheld.")
    text: str
    corrected_text: str | None = Field(
        description="The whole message with the edits made, or null if withheld."
    )
    sentences: list[SentenceCorrection]
    partial_text: str | None = Field(
        None, description="If only some sentences were fixed, the message with those fixes."
    )
    note: str | None = Field(None, description="The sentences' notes, one on each line.")


class Deletion(BaseResult):
    """The message is gone, so readers should drop its results. It goes to both result topics."""

    type: Literal["deletion"] = "deletion"


Result = Annotated[Verdict | Correction | Deletion, Field(discriminator="type")]


def result_id(*parts: Any) -> str:
    """Hash JSON-ready values into a result's id."""
    return hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32]
