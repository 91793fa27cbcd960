"""Listens where it is safe to, and serves an app."""

import asyncio
import ipaddress
import logging
import math
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from factstream.monitor.settings import AccessSettings, page_address
from factstream.runtime.errors import FactstreamError

_CLOSING_SECONDS = 2
_SET_A_TOKEN = (
    "Set FACTSTREAM_MONITOR_TOKEN to a long random text, such as `openssl rand -hex 16` prints."
)


@contextmanager
def listening(settings: AccessSettings) -> Iterator[socket.socket]:
    host, port, host_flag, port_flag = settings.address
    host = host.strip("[]")
    if settings.monitor_hostnames and not settings.monitor_token:
        raise FactstreamError(f"--monitor-hostnames lets other machines in. {_SET_A_TOKEN}")
    try:
        found = socket.getaddrinfo(host or None, port, 0, socket.SOCK_STREAM, 0, socket.AI_PASSIVE)
        family, *_, address = min(found, key=lambda option: option[0])  # IPv4, if there is one.
        if not (settings.monitor_token or ipaddress.ip_address(address[0]).is_loopback):
            raise FactstreamError(
                f"{host_flag} '{host}' is not loopback, so it lets others in. {_SET_A_TOKEN}"
            )
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise FactstreamError(
            f"cannot listen on {host}:{port}: {cause}. Choose another {port_flag} or {host_flag}."
        ) from None
    with listener:
        yield listener


def address_of(listener: socket.socket) -> str:
    return page_address(*listener.getsockname()[:2])


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The command handles them, since it has more to stop than the server."""
        yield


async def serve(app: ASGIApp, listener: socket.socket, drain_seconds: float = 0) -> None:
    """Serve until cancelled, and then let running requests finish."""
    # An access log would hold what people searched for.
    config = uvicorn.Config(
        app,
        ws="none",
        lifespan="off",
        access_log=False,
        log_config=None,
        log_level=logging.ERROR,
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=math.ceil(drain_seconds) + _CLOSING_SECONDS,
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        await asyncio.shield(serving)
    finally:
        server.should_exit = True
        await serving
