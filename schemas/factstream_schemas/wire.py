"""Records as the bytes that travel on a topic."""

from typing import Annotated

from pydantic import BaseModel, Field, TypeAdapter

from factstream_schemas.dead_letter import DeadLetter
from factstream_schemas.results import Correction, Deletion, Verdict

Output = Verdict | Correction | Deletion | DeadLetter
_OUTPUT: TypeAdapter[Output] = TypeAdapter(Annotated[Output, Field(discriminator="type")])


def to_json(record: BaseModel) -> bytes:
    return record.model_dump_json().encode()


def parse_output(value: bytes | str) -> Output:
    """Read a record of any output topic. Raises pydantic's ValidationError."""
    return _OUTPUT.validate_json(value)
