"""Errors that a user can act on. Each message names its cause."""


class InputError(Exception):
    """A file or a record cannot be read."""


class RecordTooLarge(Exception):
    """The broker will never take this record, so sending it again is no use."""


class BrokerError(Exception):
    """Kafka is out of reach, or refused a request."""
