"""What goes in: a message, and the passages it can be checked against."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from factstream_schemas.documents import Document, is_document, passage_fields, turn_fields

# As Ragas, DeepEval, LangChain and LlamaIndex name them.
PROMPT_NAMES = ("question", "user_input")
EVIDENCE_NAMES = (
    "contexts",
    "retrieved_contexts",
    "retrieval_context",
    "source_documents",
    "source_nodes",
    "context",
)


class Passage(BaseModel):
    """A piece of evidence.

    It may also be given as a string, or as a LangChain `Document` or a LlamaIndex `Document`, node
    or `NodeWithScore`: the object, or its JSON from `model_dump`, `dumpd` or `to_dict`. Their
    metadata gives the `title` (or `file_name`), `date`, `url` and `source`. `content` may stand for
    `text`. In a message, passages with no id are cited as `context-1`, `context-2` and so on.
    """

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: str | None = None
    title: str = ""
    text: str
    url: str | None = None
    date: str | None = Field(None, description="When it was written: ISO 8601, or just the year.")

    @model_validator(mode="before")
    @classmethod
    def _from_document(cls, value: Any) -> Any:
        return value if isinstance(value, Passage) else passage_fields(value)


def _as_list(evidence: Any) -> Any:
    return [evidence] if is_document(evidence) else evidence


_AnyPassage = Passage | str | Document
Passages = Annotated[
    list[Passage] | None,
    BeforeValidator(_as_list, json_schema_input_type=list[_AnyPassage] | _AnyPassage | None),
]
"""Given as one or many passages, strings, or documents of LangChain or LlamaIndex."""


def with_own_names(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Fill in a missing `prompt` and `evidence` from the fields that RAG libraries put them in.

    These names have other uses, so a value counts only if it has the right shape.
    """
    own = dict(fields)
    for name in PROMPT_NAMES:
        if own.get("prompt") is None and isinstance(own.get(name), str):
            own["prompt"] = own[name]
    for name in EVIDENCE_NAMES:
        if own.get("evidence") is not None or own.get(name) in (None, ""):
            continue
        passages = _as_list(own[name])
        # If only a later one is no document, that is an error and not another use.
        fits = isinstance(passages, list | tuple) and all(map(is_document, passages[:1]))
        # A post's `context` is seldom evidence.
        if fits and (name != "context" or own.get("prompt")):
            own["evidence"] = passages
    return own


class Turn(BaseModel):
    """One earlier turn of a chat. LangChain's messages and content blocks are read too."""

    role: str
    content: str

    @model_validator(mode="before")
    @classmethod
    def _from_message(cls, value: Any) -> Any:
        return value if isinstance(value, Turn) else turn_fields(value)


class Message(BaseModel):
    """A post or an LLM answer. Unknown fields are ignored."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str | None = Field(
        None,
        description="A later message with the same id is an edit. Without one, a worker uses "
        "`<topic>:<partition>:<offset>`.",
    )
    text: str = Field("", description="What to check. It is required, except in a delete.")
    prompt: str | None = Field(None, description="The question that an LLM answered.")
    # Ids are hashes of a message's JSON, so an empty history is not written.
    history: list[Turn] = Field(
        default_factory=list,
        exclude_if=lambda turns: not turns,
        description="The chat's turns before the prompt.",
    )
    created_at: str | None = Field(None, description="ISO 8601. Results repeat it unchanged.")
    evidence: Passages = Field(
        None,
        description="The message's own context. If present, even empty, it replaces the index.",
    )
    metadata: dict[str, Any] = Field(
        default_factory=dict,
        description="Repeated in the results. `author` and `url` name the post's author and "
        "address.",
    )
    deleted: bool = Field(False, description="True deletes the message with this `id`.")

    @model_validator(mode="before")
    @classmethod
    def _from_other_names(cls, value: Any) -> Any:
        return with_own_names(value) if isinstance(value, Mapping) else value

    @model_validator(mode="after")
    def _has_required_field(self) -> Self:
        if self.deleted and self.id is None:
            raise ValueError("a delete needs an 'id'")
        if not self.deleted and "text" not in self.model_fields_set:
            raise ValueError("a message needs a 'text'")
        return self
