"""Serves /metrics, /healthz and /readyz from a thread."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import (
    CollectorRegistry,
    ProcessCollector,
    disable_created_metrics,
    make_wsgi_app,
    start_http_server,
)
from pydantic import BaseModel, Field

from factstream.runtime.errors import FactstreamError
from factstream.stream.gpu_metrics import watching_gpus
from factstream.stream.health import Health


class MetricsSettings(BaseModel):
    metrics_port: int | None = Field(
        None,
        ge=1,
        le=65535,
        description="Serve /metrics, /healthz and /readyz on this port. Off if not set.",
    )
    metrics_host: str = Field(
        "127.0.0.1", description="The address for them. 0.0.0.0 opens them to the network."
    )


@contextmanager
def process_metrics(registry: CollectorRegistry) -> Iterator[None]:
    """Add the process's and the GPUs' series to a registry that will be scraped."""
    disable_created_metrics()  # type: ignore[no-untyped-call]
    ProcessCollector(registry=registry)
    with watching_gpus(registry):
        yield


@contextmanager
def serving(
    settings: MetricsSettings, registry: CollectorRegistry, health: Health
) -> Iterator[None]:
    if settings.metrics_port is None:
        yield
        return
    metrics_app = make_wsgi_app(registry)
    checks = {"/healthz": health.stall, "/readyz": health.why_not_ready}

    def app(request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        path = request["PATH_INFO"]
        if path == "/metrics":
            page: Iterable[bytes] = metrics_app(request, respond)
            return page
        # A probe with a mistyped path must not pass.
        status, text = "404 Not Found", "try /metrics, /healthz or /readyz"
        if check := checks.get(path):
            problem = check()
            status, text = ("503 Service Unavailable", problem) if problem else ("200 OK", "ok")
        respond(status, [("Content-Type", "text/plain; charset=utf-8")])
        return [f"{text}\n".encode()]

    try:
        server, _ = start_http_server(settings.metrics_port, settings.metrics_host, registry)
    except OSError as error:
        raise FactstreamError(
            f"cannot serve metrics on {settings.metrics_host}:{settings.metrics_port}: "
            f"{error.strerror}. Choose another --metrics-port or --metrics-host."
        ) from None
    server.set_app(app)
    try:
        with process_metrics(registry):
            yield
    finally:
        server.shutdown()
        server.server_close()
