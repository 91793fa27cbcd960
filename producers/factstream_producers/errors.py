"""Errors that a user can act on. Each message names its cause."""


class InputError(Exception):
    """A file or a record cannot be read. The message never quotes the text.

    `message_ids` names the messages that the record was meant to be, where that is known.
    """

    message_ids: tuple[str, ...] = ()


class LimitExceeded(InputError):
    """A record is past a stated limit."""


class GarbledText(InputError):
    """A line is not in the encoding that its file was read in."""


class RecordTooLarge(Exception):
    """This record was not sent and never will be. Others still can."""

    def __init__(self, size: int, limit: int) -> None:
        super().__init__(
            f"a record of {size:,} bytes does not fit in --max-record-bytes ({limit:,})"
        )


class RegistryDown(Exception):
    """The schema registry is out of reach, or refused a request. The record is not at fault."""


class BrokerError(Exception):
    """Kafka is out of reach, or refused a request."""


def missing_extra(what: str, extra: str) -> str:
    return f"{what} needs the extra '{extra}'. In factstream's folder: pip install '.[{extra}]'"
