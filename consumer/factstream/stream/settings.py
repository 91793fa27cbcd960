"""How a worker consumes."""

from pydantic import BaseModel, Field, field_validator

from factstream.runtime.overlap import MAX_IN_FLIGHT
from factstream_producers.readers import RecordSettings
from factstream_schemas.dates import exact_time


class ConcurrencySettings(BaseModel):
    max_in_flight: int = Field(
        MAX_IN_FLIGHT,
        ge=1,
        description="Messages checked at once. Long messages are limited to a quarter of this, or "
        "to 16 if that is more. Raise it on a GPU, for fuller batches.",
    )


class WorkerSettings(ConcurrencySettings, RecordSettings):
    group: str = Field(
        "factstream", min_length=1, description="The consumer group. Its workers share the input."
    )
    start_from: str = Field(
        "earliest",
        description="Where a new group starts: earliest, latest, or a time such as "
        "2026-05-01T09:00, in UTC unless it names a zone.",
    )
    max_age: float | None = Field(
        None,
        gt=0,
        description="Label a message unchecked if its Kafka timestamp is more seconds ago than "
        "this, to catch up with a backlog. Off if not set.",
    )
    max_pending_corrections: int = Field(
        16, ge=1, description="Corrections made at once. Others wait, and hold up no verdict."
    )
    max_buffered_bytes: int = Field(
        64_000_000,
        ge=1,
        description="Stop fetching while unfinished records hold this many bytes. Verdicts that "
        "wait for a correction may hold as many again.",
    )
    max_uncommitted: int = Field(
        5000,
        ge=1,
        description="Records of a partition that may be started past its last commit. A crash "
        "repeats at most these.",
    )
    verdict_timeout: float = Field(
        30,
        gt=0,
        description="Seconds that a verdict may take, not counting its waits for other messages "
        "or through an outage.",
    )
    sentence_timeout: float = Field(
        10, ge=0, description="Seconds added to that for each sentence."
    )
    correction_timeout: float = Field(
        60, gt=0, description="The same limit for correcting each refuted sentence."
    )
    attempts: int = Field(
        3, ge=1, description="Tries for a message on which the checker fails or runs out of time."
    )
    max_failure_run: int = Field(
        5, ge=2, description="Stop once the checker has failed on this many texts in a row."
    )
    drain_timeout: float = Field(
        15,
        ge=0,
        le=40,  # A rebalance waits 60 s for a member, which also has to commit.
        description="Seconds for work in flight to finish, at a rebalance or a stop. The rest "
        "is checked again by the next owner.",
    )
    session_timeout: float = Field(
        30,
        ge=6,
        le=1800,
        description="Seconds of silence after which Kafka gives a worker's partitions to others.",
    )
    stall_timeout: float = Field(
        180,
        gt=0,
        description="Seconds for which the worker's loop or one model call may be stuck before "
        "/healthz fails. At twice that, the worker exits.",
    )

    @field_validator("start_from", mode="before")
    @classmethod
    def _is_an_end_or_a_time(cls, start: object) -> str:
        if start in ("earliest", "latest"):
            return str(start)
        try:
            return exact_time(str(start)).isoformat()
        except ValueError:
            raise ValueError(
                f"'{start}' is not earliest, latest or a time such as 2026-05-01T09:00"
            ) from None
