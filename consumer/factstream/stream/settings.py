"""How a worker consumes."""

from pydantic import BaseModel, Field


class ConcurrencySettings(BaseModel):
    # On a CPU, more in flight adds no throughput: only latency, and work to redo on a rebalance.
    max_in_flight: int = Field(
        16, ge=1, description="Messages checked at once. Raise it on a GPU, for fuller batches."
    )


class WorkerSettings(ConcurrencySettings):
    group: str = Field(
        "factstream", min_length=1, description="The consumer group. Its workers share the input."
    )
    keys_are_ids: bool = Field(
        False,
        description="Take the Kafka key as the id of a message that has none, and a tombstone "
        "as its delete.",
    )
    drain_timeout: float = Field(
        15,
        ge=0,
        le=45,  # A rebalance waits 60 s for a member.
        description="Seconds for work in flight to finish, at a rebalance or a stop. The rest "
        "is checked again by the next owner.",
    )
