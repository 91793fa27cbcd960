"""How to reach Kafka, and what every client of it shares."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import Any

from aiokafka.errors import KafkaConnectionError, KafkaError
from pydantic import BaseModel, Field, field_validator

from factstream_producers.errors import BrokerError

_CLOSE_SECONDS = 3


class KafkaSettings(BaseModel):
    bootstrap_servers: str = Field(
        "localhost:9092", description="Kafka brokers as HOST:PORT, separated by commas."
    )
    broker_timeout: float = Field(
        60, gt=0, description="Seconds to wait for Kafka to take a record, before giving up."
    )
    max_record_bytes: int = Field(
        1_000_000,
        ge=10_000,
        description="The largest record to send. Keep it within the topics' max.message.bytes.",
    )

    @field_validator("bootstrap_servers")
    @classmethod
    def _are_addresses(cls, servers: str) -> str:
        addresses = [server.strip() for server in servers.split(",")]
        for address in addresses:
            host, _, port = address.rpartition(":")
            if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
                raise ValueError(f"'{address}' is not HOST:PORT")
        return ",".join(addresses)

    def client_options(self) -> dict[str, Any]:
        """Return the arguments that aiokafka's producer, consumer and admin client share."""
        return {"bootstrap_servers": self.bootstrap_servers.split(","), "client_id": "factstream"}


@asynccontextmanager
async def broker_call(
    settings: KafkaSettings, action: str, seconds: float | None = None
) -> AsyncIterator[None]:
    """Give a call a deadline, since aiokafka retries for ever, and fail with BrokerError."""
    seconds = seconds or settings.broker_timeout
    failed = f"cannot {action} at {settings.bootstrap_servers}"
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise BrokerError(f"{failed}: Kafka did not answer in {seconds:g} s.") from None
    except KafkaConnectionError as error:
        raise BrokerError(
            f"{failed}: no connection. Is Kafka running, and is --bootstrap-servers right?"
        ) from error
    except KafkaError as error:
        raise BrokerError(f"{failed}: {error}") from error


async def close_client(closing: Awaitable[None]) -> None:
    """Wait briefly for a client's stop(), which can hang or raise while the broker is down."""
    task = asyncio.ensure_future(closing)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    await asyncio.wait([task], timeout=_CLOSE_SECONDS)
    task.cancel()
