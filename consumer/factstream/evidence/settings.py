"""Settings for the index and its retrievers."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    InstanceOf,
    PlainSerializer,
    SecretStr,
    field_validator,
    model_validator,
)

from factstream.evidence.opensearch.address import IndexAddress
from factstream.evidence.ratings import Truth
from factstream.evidence.web.settings import WebSettings

Retriever = Literal["bm25", "dense", "colbert", "cross-encoder", "lucene-bm25", "rm3"]

LUCENE_RETRIEVERS: frozenset[Retriever] = frozenset({"lucene-bm25", "rm3"})
_Address = Annotated[InstanceOf[IndexAddress], PlainSerializer(str)]


class IndexSettings(BaseModel):
    model_config = ConfigDict(hide_input_in_errors=True)

    index: Path | _Address | None = Field(
        None,
        description="An evidence index: a folder with factstream's own or a Lucene one, or "
        "http(s)://HOST:PORT/NAME for one in OpenSearch.",
    )
    index_username: str | None = Field(None, description="The user in OpenSearch.")
    index_password: SecretStr | None = Field(
        None, description="That user's password. Prefer the variable."
    )
    index_cafile: Path | None = Field(
        None, description="The PEM authorities that vouch for OpenSearch, if not the system's."
    )
    index_timeout: float = Field(
        10, gt=0, le=3600, description="Seconds after which a search in OpenSearch is an outage."
    )
    embedding_model: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2",
        description="The dense retriever's model. An index works only with the one that built it.",
    )
    ratings: dict[str, Truth] = Field(
        default_factory=dict,
        description="What fact-checks' ratings mean, where the built-in list is not to decide: "
        "`Satire=false,Mostly true=mixed`. Each is false, true, mixed or unknown.",
    )

    @field_validator("index", mode="before")
    @classmethod
    def _read_address(cls, value: Any) -> Any:
        return (isinstance(value, str | Path) and IndexAddress.parse(str(value))) or value

    @model_validator(mode="after")
    def _fits_the_address(self) -> Self:
        if bool(self.index_username) != bool(self.index_password):
            raise ValueError("give both index_username and index_password, or neither")
        # Ignored, it would leave the operator sure of a protection that is off.
        if self.index_cafile and str(self.index).startswith("http://"):
            raise ValueError("index_cafile has no effect unless the index starts with https://")
        return self

    @field_validator("ratings", mode="before")
    @classmethod
    def _read_ratings(cls, value: Any) -> Any:
        if isinstance(value, str):
            if not re.fullmatch(r"(?:[^=]++=[^=,]++,?)*+\s*", value):
                raise ValueError("write each as RATING=MEANING, such as Satire=false")
            value = dict(re.findall(r"([^=]+)=([^=,]+),?", value))
        if not isinstance(value, dict):
            return value
        # In TOML, false without quotes is a boolean.
        return {str(name).strip(): str(truth).strip().lower() for name, truth in value.items()}


class EvidenceSettings(WebSettings, IndexSettings):
    context_with_index: bool = Field(
        False, description="Search the index too for a message that brings its own evidence."
    )
    retrievers: tuple[Retriever, ...] = Field(
        ("bm25", "dense", "cross-encoder"),
        min_length=1,
        description="The retrievers that vote on a correction. One gives single-retriever M2C, "
        "and adding colbert the paper's four.",
    )
    rescore_depth: int = Field(
        12, ge=1, le=1000, description="Passages that ColBERT and the cross-encoder rescore."
    )
    reranker_model: str = Field(
        "cross-encoder/ms-marco-MiniLM-L6-v2",
        description="Scores a passage's relevance: a cross-encoder or a MonoT5 model.",
    )
    colbert_model: str = Field(
        "colbert-ir/colbertv2.0", description="The late-interaction retriever's model."
    )

    @field_validator("retrievers")
    @classmethod
    def _one_vote_each(cls, value: tuple[Retriever, ...]) -> tuple[Retriever, ...]:
        return tuple(dict.fromkeys(value))
