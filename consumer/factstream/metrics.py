"""Prometheus metrics. Outcomes are counted once Kafka has them, so they agree with the topics."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    start_http_server,
)
from pydantic import BaseModel, Field

from factstream.checker_metrics import SECONDS, CheckerMetrics
from factstream.errors import FactstreamError
from factstream_schemas import DeadLetterReason, Label


class MetricsSettings(BaseModel):
    metrics_port: int | None = Field(
        None, ge=1, le=65535, description="Serve /metrics on this port. Off if not set."
    )
    metrics_host: str = Field(
        "127.0.0.1", description="The address for /metrics. 0.0.0.0 opens it to the network."
    )


class Metrics:
    def __init__(self, input_topics: Iterable[str] = ()) -> None:
        self.registry = registry = CollectorRegistry()
        self.messages = Counter(
            "factstream_messages",
            "Inputs by outcome: a verdict's label, deleted, skipped or dead_letter.",
            ["topic", "outcome"],
            registry=registry,
        )
        self.sentences = Counter(
            "factstream_sentences", "Sentences of published verdicts.", ["label"], registry=registry
        )
        self.corrections = Counter(
            "factstream_corrections",
            "Correction records: corrected or withheld.",
            ["status"],
            registry=registry,
        )
        self.dead_letters = Counter(
            "factstream_dead_letters", "Dead letters published.", ["reason"], registry=registry
        )
        self.checker = CheckerMetrics(registry)
        self.end_to_end_seconds = Histogram(
            "factstream_end_to_end_seconds",
            "Time from the input record's timestamp until Kafka has its verdict or correction.",
            ["result"],
            buckets=SECONDS,
            registry=registry,
        )
        self.in_flight = Gauge(
            "factstream_in_flight_messages",
            "Messages being verified, corrected or published.",
            registry=registry,
        )
        self.lag = Gauge(
            "factstream_lag_records",
            "Offsets not yet committed, in each partition that this worker owns.",
            ["topic", "partition"],
            registry=registry,
        )

        # A series that first appears at 1 is invisible to rate() and increase().
        for topic in input_topics:
            for outcome in (*Label, "deleted", "skipped", "dead_letter"):
                self.messages.labels(topic, outcome)
        for label in Label:
            self.sentences.labels(label)
        for status in ("corrected", "withheld"):
            self.corrections.labels(status)
        for reason in DeadLetterReason:
            self.dead_letters.labels(reason)

    @contextmanager
    def serving(self, settings: MetricsSettings) -> Iterator[None]:
        """Serve /metrics from a thread, if a port is set."""
        if settings.metrics_port is None:
            yield
            return
        ProcessCollector(registry=self.registry)
        try:
            server, _ = start_http_server(
                settings.metrics_port, settings.metrics_host, self.registry
            )
        except OSError as error:
            raise FactstreamError(
                f"cannot serve metrics on {settings.metrics_host}:{settings.metrics_port}: "
                f"{error.strerror}. Choose another --metrics-port or --metrics-host."
            ) from None
        try:
            yield
        finally:
            server.shutdown()
            server.server_close()
