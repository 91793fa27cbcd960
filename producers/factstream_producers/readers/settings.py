"""What the readers cannot tell from a record itself."""

from pydantic import BaseModel, Field


class FormatSettings(BaseModel):
    text_field: str | None = Field(
        None,
        min_length=1,
        description="The text's column, or its path in JSON of your own, such as post.body or "
        "parts.0.text.",
    )
    id_field: str | None = Field(None, min_length=1, description="The same, for the id.")
    prompt_field: str | None = Field(
        None, min_length=1, description="The same, for the question that an LLM answered."
    )
    evidence_field: str | None = Field(
        None, min_length=1, description="The same, for the passages that it was given."
    )
    mastodon_instance: str | None = Field(
        None,
        pattern=r"^\S{1,253}$",
        description="The server that Mastodon posts were read from. It goes before their ids, "
        "which are unique on one server only.",
    )


class RecordSettings(FormatSettings):
    keys_are_ids: bool = Field(
        False,
        description="Take the Kafka key as the id of a message that has none.",
    )
