"""Prometheus metrics of a Checker's own work."""

from prometheus_client import CollectorRegistry, Counter, Histogram

SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 30, 60, 120, 300, 900, 3600)


class CheckerMetrics:
    def __init__(self, registry: CollectorRegistry | None = None) -> None:
        self.stage_seconds = Histogram(
            "factstream_stage_seconds",
            "Time in each stage, including the wait for a model.",
            ["stage"],
            buckets=SECONDS,
            registry=registry,
        )
        self.cache_lookups = Counter(
            "factstream_cache_lookups",
            "Lookups of a message, claim, finding or correction: hit, shared (in flight) or miss.",
            ["kind", "outcome"],
            registry=registry,
        )
        self.batch_size = Histogram(
            "factstream_model_batch_size",
            "Inputs in one batch of a local model.",
            ["model"],
            buckets=(1, 2, 4, 8, 16, 32, 64, 128, 256),
            registry=registry,
        )
        self.model_seconds = Counter(
            "factstream_model_seconds",
            "Time in the local models. A total rate of 1 is full capacity.",
            ["model"],
            registry=registry,
        )
        self.service_calls = Counter(
            "factstream_service_calls",
            "Requests to the LLM server, OpenSearch and the web services, retries included: "
            "answered, rejected or unavailable.",
            ["service", "step", "outcome"],
            registry=registry,
        )
        self.service_seconds = Histogram(
            "factstream_service_call_seconds",
            "Time of one such request, without the wait for a free slot.",
            ["service", "step"],
            buckets=SECONDS,
            registry=registry,
        )
        self.web_cache_hits = Counter(
            "factstream_web_cache_hits",
            "Web searches and page reads that needed no request of their own.",
            ["step"],
            registry=registry,
        )
        self.web_gaps = Counter(
            "factstream_web_gaps",
            "Times that a search or a page could not be had, as at the spending cap.",
            ["reason"],
            registry=registry,
        )
        self.llm_tokens = Counter(
            "factstream_llm_tokens",
            "Tokens as the LLM server counts them: prompt, cached (a part of prompt), completion.",
            ["step", "kind"],
            registry=registry,
        )
        self.llm_unusable = Counter(
            "factstream_llm_unusable_replies",
            "Replies that were cut off, broke their schema or failed a check, in whole or part.",
            ["step"],
            registry=registry,
        )
