"""Prometheus metrics of the notifier."""

from prometheus_client import CollectorRegistry, Counter, Gauge


class NotifyMetrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self.attempts = Counter(
            "factstream_notify_attempts",
            "Requests to the webhook: accepted or failed.",
            ["type", "outcome"],
            registry=registry,
        )
        self.waiting = Gauge(
            "factstream_notify_waiting_events",
            "Events that the receiver has not accepted yet.",
            registry=registry,
        )
        self.refused = Gauge(
            "factstream_notify_refused_events",
            "Those of them that it keeps refusing.",
            registry=registry,
        )
        self.oldest = Gauge(
            "factstream_notify_oldest_waiting_age_seconds",
            "Age of the oldest of the others, or 0.",
            registry=registry,
        )
        self.superseded = Counter(
            "factstream_notify_superseded",
            "Refused events that gave way to a newer one of their case or claim.",
            registry=registry,
        )
        self.lag = Gauge(
            "factstream_notify_lag_records",
            "Results that the notifier has not read yet.",
            registry=registry,
        )
        self.ready = Gauge(
            "factstream_notify_ready",
            "1 while the notifier reads results and its receiver works, as /readyz tells.",
            registry=registry,
        )
        self.rebuilds = Counter(
            "factstream_notify_rebuilds",
            "Times that results may have been missed, so that the topics were read again.",
            registry=registry,
        )
