"""Gets messages into factstream's topics, and results out. Loads no model library."""

from factstream_producers.client import Client
from factstream_producers.connection import KafkaSettings
from factstream_producers.errors import BrokerError, InputError, RecordTooLarge
from factstream_producers.publisher import Publisher
from factstream_producers.subscriber import read_outputs

__all__ = [
    "BrokerError",
    "Client",
    "InputError",
    "KafkaSettings",
    "Publisher",
    "RecordTooLarge",
    "read_outputs",
]
