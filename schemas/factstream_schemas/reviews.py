"""A person's decision on a message or a claim, as the reviews topic keeps it."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field

from factstream_schemas.results import Label, Scope, Source, SourceTimestamp, SourceTopicId

Ending = Literal["withdrawn", "edited", "deleted"]


class Review(BaseModel):
    """One step in the history of a message or claim. Its key is its `id`, so compaction keeps it.

    Of the records that replace the same one, the first in the log counts.
    """

    type: Literal["review"] = "review"
    schema_version: Literal[1] = 1
    id: str
    scope: Scope
    subject: str = Field(description="The message's key, or `claim:` and a hash.")
    replaces: str | None = Field(None, description="The subject's record before this one.")
    refused: bool = Field(False, description="True if another review came first. It never applied.")
    ended: Ending | None = Field(None, description="Set if it only ends the review before it.")
    label: Label
    machine_label: Label
    reviewer: str = Field(description="Who reviewed or withdrew. Empty for an edit or a delete.")
    note: str | None = None
    url: str | None = Field(None, description="The reviewer's source.")
    reviewed_at: AwareDatetime
    text: str = Field(description="The claim, or the message's text until that is deleted.")
    key: str = Field(description="The key of the message, or of the one that the claim is from.")
    author: str | None = Field(None, description="That message's `metadata.author`.")
    created_at: str | None = Field(None, description="That message's own.")
    has_context: bool = Field(False, description="True if it was checked against its own evidence.")
    source: Source | None = Field(None, description="Where that message was read.")
    source_timestamp: SourceTimestamp = None
    source_topic_id: SourceTopicId = None
    start: int | None = Field(None, description="Where the sentence starts, if one was named.")
    copies: list[str] = Field(
        default_factory=list, description="Hashes of the sentences that were shown as its copies."
    )
