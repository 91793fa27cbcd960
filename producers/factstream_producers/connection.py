"""How to reach Kafka, and what every client of it shares."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import Any, Literal

from aiokafka.conn import create_conn
from aiokafka.errors import (
    KafkaConnectionError,
    KafkaError,
    SaslAuthenticationFailed,
    UnsupportedSaslMechanismError,
)
from aiokafka.protocol.metadata import MetadataRequest
from pydantic import Field, field_validator

from factstream_producers.errors import BrokerError
from factstream_producers.security import KafkaSecuritySettings, NoToken

_CLOSE_SECONDS = 3
_DIAGNOSIS_SECONDS = 10
# Azure drops a connection that is idle for 240 s without a word, and a send on it then times out.
_IDLE_MILLISECONDS = 180_000


class KafkaSettings(KafkaSecuritySettings):
    bootstrap_servers: str = Field(
        "localhost:9092", description="Kafka brokers as HOST:PORT, separated by commas."
    )
    broker_timeout: float = Field(
        60, gt=0, description="Seconds for Kafka to be out of reach, before giving up."
    )
    max_record_bytes: int = Field(
        1_000_000,
        ge=10_000,
        description="The largest record to send. Keep it within the topics' max.message.bytes.",
    )
    compression: Literal["none", "gzip", "snappy", "lz4", "zstd"] = Field(
        "none", description="The codec for records that are sent. All of them are read."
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
        return {
            "bootstrap_servers": self.bootstrap_servers.split(","),
            "client_id": "factstream",
            "connections_max_idle_ms": _IDLE_MILLISECONDS,
            **self.security_options(),
        }

    def producer_options(self) -> dict[str, Any]:
        return {
            **self.client_options(),
            "enable_idempotence": True,
            "max_request_size": self.max_record_bytes,
            "compression_type": None if self.compression == "none" else self.compression,
        }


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
        cause = await why_no_connection(settings) or "the connection was lost."
        raise BrokerError(f"{failed}: {cause}") from error
    except KafkaError as error:
        raise BrokerError(f"{failed}: {error}") from error


async def why_no_connection(settings: KafkaSettings) -> str | None:
    """Connect once more, because aiokafka reports a wrong password as it does a closed port.

    Return None as soon as any of the servers answers, and otherwise the first one's cause.
    """
    tries = [
        asyncio.create_task(_why_not_at(address, settings))
        for address in settings.bootstrap_servers.split(",")
    ]
    try:
        for cause in asyncio.as_completed(tries):
            if await cause is None:
                return None
        return tries[0].result()
    finally:
        for attempt in tries:
            attempt.cancel()


async def _why_not_at(address: str, settings: KafkaSettings) -> str | None:
    host, _, port = address.rpartition(":")
    unreachable = "no connection. Is Kafka running, and is --bootstrap-servers right?"
    try:
        async with asyncio.timeout(_DIAGNOSIS_SECONDS):
            options = settings.security_options()
            connection = await create_conn(host.strip("[]"), int(port), **options)
            try:
                # After a bad token, Kafka sends one empty reply before it hangs up.
                for _ in range(2):
                    await connection.send(MetadataRequest([]))
            finally:
                connection.close()
    except ssl.SSLCertVerificationError as error:
        cause = error.verify_message.rstrip(".")
        return f"its certificate is not trusted: {cause}. Check --ssl-cafile and the host's name."
    except SaslAuthenticationFailed:
        return "Kafka refused the login. Check --sasl-username and its password, or the token."
    except UnsupportedSaslMechanismError:
        return f"Kafka does not offer the --sasl-mechanism {settings.sasl_mechanism}."
    except NoToken as error:
        return f"{error.args[0]}."
    except (KafkaError, ssl.SSLError, ConnectionResetError):
        return (
            "the broker broke off the connection. Does it take the --security-protocol "
            f"{settings.security_protocol}, and this client's certificate or token?"
        )
    except OSError:
        return unreachable
    return None


async def close_client(closing: Awaitable[None]) -> None:
    """Wait briefly for a client's stop(), which can hang or raise while the broker is down."""
    task = asyncio.ensure_future(closing)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    await asyncio.wait([task], timeout=_CLOSE_SECONDS)
    task.cancel()
