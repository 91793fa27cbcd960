"""The topics' names, and the key that results carry on them."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from factstream_schemas.results import BaseResult

TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]


class Topics(BaseModel):
    posts_topic: TopicName = Field("factstream.posts", description="Where posts come in.")
    llm_outputs_topic: TopicName = Field(
        "factstream.llm-outputs", description="Where LLM answers come in."
    )
    verdicts_topic: TopicName = Field("factstream.verdicts", description="Where verdicts go.")
    corrections_topic: TopicName = Field(
        "factstream.corrections", description="Where corrections go."
    )
    dead_letters_topic: TopicName = Field(
        "factstream.dead-letters", description="Where records go that cannot be checked."
    )
    reviews_topic: TopicName = Field(
        "factstream.reviews", description="Where reviews are kept. It is compacted."
    )

    @property
    def inputs(self) -> set[str]:
        return {self.posts_topic, self.llm_outputs_topic}

    @property
    def results(self) -> set[str]:
        return {self.verdicts_topic, self.corrections_topic}

    @property
    def outputs(self) -> set[str]:
        return self.results | {self.dead_letters_topic}

    @model_validator(mode="after")
    def _has_no_loop(self) -> Self:
        if both := self.inputs & self.outputs:
            raise ValueError(
                f"the topic '{min(both)}' is both an input and an output, so a worker would "
                "check its own results for ever"
            )
        if self.reviews_topic in self.inputs | self.outputs:
            raise ValueError(
                f"the reviews need a topic of their own, and '{self.reviews_topic}' has another use"
            )
        return self


def result_key(result: BaseResult) -> str:
    """Return `<input topic>/<message id>`, or the id alone for a result made without Kafka."""
    return f"{result.source.topic}/{result.message_id}" if result.source else result.message_id
