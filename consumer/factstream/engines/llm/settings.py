"""Settings for the LLM engine."""

from typing import Literal, Self, get_args

from pydantic import BaseModel, Field, HttpUrl, SecretStr, field_validator, model_validator

LLMStep = Literal["checkworthiness", "extraction", "verification", "refinement", "filling"]


class EngineSettings(BaseModel):
    engine: Literal["local", "llm"] = Field(
        "local", description="local runs small models on this machine; llm asks an LLM server."
    )
    llm_url: HttpUrl | None = Field(
        None,
        repr=False,
        description="An OpenAI-compatible server, such as http://127.0.0.1:8000/v1.",
    )
    llm_model: str | None = Field(None, min_length=1, description="The model's name there.")
    llm_api_key: SecretStr | None = Field(
        None, description="The server's key. Set it as a variable, which other users cannot see."
    )
    llm_steps: tuple[LLMStep, ...] = Field(
        get_args(LLMStep),
        min_length=1,
        description="The steps that the LLM does. The local engine does the others.",
    )
    llm_context_tokens: int | None = Field(
        None,
        ge=1024,
        description="The model's context window. If not set, what the server states, or 4096.",
    )
    llm_thinking_tokens: int | None = Field(
        None,
        ge=0,
        description="Room in each reply for a model that thinks first. If not set, 4096 or half "
        "the window for a model that cannot stop thinking, and otherwise 0.",
    )
    llm_concurrency: int = Field(16, ge=1, description="Requests to the server at once.")
    llm_timeout: float = Field(
        120, gt=0, description="Seconds after which an unanswered request counts as an outage."
    )
    llm_attempts: int = Field(
        4, ge=1, description="Tries of a failing request, before it counts as an outage."
    )

    @property
    def steps_by_llm(self) -> list[LLMStep]:
        chosen = self.llm_steps if self.engine == "llm" else ()
        return [step for step in get_args(LLMStep) if step in chosen]

    @field_validator("llm_api_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        text = key.get_secret_value().strip() if key else ""
        if not (text.isascii() and text.isprintable()):
            raise ValueError("it has a line break or a character that no key has")
        return SecretStr(text) if text else None

    @model_validator(mode="after")
    def _names_a_server(self) -> Self:
        if self.engine == "llm" and not (self.llm_url and self.llm_model):
            raise ValueError("--engine llm needs --llm-url and --llm-model")
        return self
