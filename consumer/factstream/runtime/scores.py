"""Reports verdicts' scores to Prometheus and, if asked, to a tracing system.

The label `context` is `true` if the message brought its own evidence. Filter by it, because most
texts score low against an index that covers little of what they say. Each key in `--score-labels`
is a label, and `app.version` finds a nested value and becomes `app_version`. The label `variant`
joins them all, as in `model=small, prompt_version=7`.

A value is cut at 80 characters. Each variant has up to 28 series. Past `--max-score-variants`, new
ones are labelled `other`, until one that has been idle for 6 hours gives up its place.
"""

import logging
import re
import time
import zlib
from collections.abc import Callable
from typing import Annotated, Any

from prometheus_client import CollectorRegistry, Counter, Histogram
from pydantic import AfterValidator, BaseModel, Field, HttpUrl

from factstream_schemas import Verdict

logger = logging.getLogger(__name__)

GROUNDED_FROM = 0.5
_MAX_VALUE_CHARACTERS = 80
_IDLE_SECONDS = 6 * 3600
_OVERFLOW = "other"
_CONTEXTS = ("true", "false")
_RESERVED = {"context", "variant", "le", "quantile", "job", "instance"}

_Values = tuple[str, ...]


def _label_name(key: str) -> str:
    return re.sub(r"\W", "_", key, flags=re.ASCII)


def _usable_as_labels(keys: tuple[str, ...]) -> tuple[str, ...]:
    taken = set(_RESERVED)
    for key in keys:
        name = _label_name(key)
        if not re.fullmatch(r"[A-Za-z]\w{0,63}", name):
            raise ValueError(f"'{key}' must start with a letter, and have at most 64 characters")
        if name in taken:
            raise ValueError(f"'{key}' would be the label '{name}', which is taken")
        taken.add(name)
    return keys


class ScoreSettings(BaseModel):
    score_labels: Annotated[tuple[str, ...], AfterValidator(_usable_as_labels)] = Field(
        (),
        max_length=5,
        description="Up to five metadata keys that label the score's metrics, such as "
        "model,prompt_version.",
    )
    max_score_variants: int = Field(
        50,
        ge=1,
        le=1000,
        description="Combinations of their values to keep apart. Further ones count as 'other'.",
    )
    otlp_url: HttpUrl | None = Field(
        None,
        repr=False,
        description="Send scores as OpenTelemetry events to this OTLP/HTTP receiver, such as "
        "http://127.0.0.1:4318. Off if not set.",
    )


class Scores:
    """`report` neither blocks nor raises. Call it from one thread."""

    def __init__(
        self,
        settings: ScoreSettings | None = None,
        registry: CollectorRegistry | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._settings = settings = settings or ScoreSettings()
        self._clock = clock
        self._last_seen: dict[_Values, float] = {}
        self._has_warned = False
        labels = ["context", "variant", *map(_label_name, settings.score_labels)]
        self.distribution = Histogram(
            "factstream_score",
            "Scores of verdicts. context is true if the message brought its own evidence.",
            labels,
            buckets=[tenths / 10 for tenths in range(1, 11)],
            registry=registry,
        )
        self.ungrounded = Counter(
            "factstream_ungrounded", "Those of them under 0.5.", labels, registry=registry
        )
        self.exported = Counter(
            "factstream_score_events",
            "OpenTelemetry events that were sent, or failed to be.",
            ["outcome"],
            registry=registry,
        )
        for outcome in ("sent", "failed"):
            self.exported.labels(outcome)
        if not settings.score_labels:
            for context in _CONTEXTS:
                self._series(context, ())
        self._events = None
        if settings.otlp_url:
            from factstream.runtime.score_events import ScoreEvents  # The SDK is slow to import.

            self._events = ScoreEvents(str(settings.otlp_url), self.exported)

    def report(self, verdict: Verdict) -> None:
        has_context = verdict.provenance.get("context") is True
        is_ungrounded = verdict.score is not None and verdict.score < GROUNDED_FROM
        if verdict.score is not None:
            keys = self._settings.score_labels
            values = self._admit(tuple(_label_value(verdict.metadata, key) for key in keys))
            distribution, ungrounded = self._series(str(has_context).lower(), values)
            distribution.observe(verdict.score)
            ungrounded.inc(is_ungrounded)
        if self._events:
            self._events.emit(verdict, has_context=has_context, is_ungrounded=is_ungrounded)

    def close(self) -> None:
        """Blocks briefly, to send the last events."""
        if self._events:
            self._events.close()

    def _series(self, context: str, values: _Values) -> tuple[Histogram, Counter]:
        labels = self._labels(context, values)
        return self.distribution.labels(*labels), self.ungrounded.labels(*labels)

    def _labels(self, context: str, values: _Values) -> _Values:
        """`variant` joins the others, so that a rule can group by keys that it does not know."""
        pairs = zip(self._settings.score_labels, values, strict=True)
        return context, ", ".join(f"{key}={value}" for key, value in pairs), *values

    def _admit(self, values: _Values) -> _Values:
        """A retired model or prompt gives up its place, or new ones would never get any."""
        now, seen = self._clock(), self._last_seen
        if seen.pop(values, None) is None and len(seen) >= self._settings.max_score_variants:
            oldest = next(iter(seen))
            if now - seen[oldest] < _IDLE_SECONDS:
                self._warn_once()
                return (_OVERFLOW,) * len(values)
            del seen[oldest]
            for context in _CONTEXTS:
                self.distribution.remove(*self._labels(context, oldest))
                self.ungrounded.remove(*self._labels(context, oldest))
        seen[values] = now
        return values

    def _warn_once(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            logger.warning(
                "--score-labels have over %d combinations of values, so further ones count as "
                "'%s'. Name keys with fewer values, or raise --max-score-variants.",
                self._settings.max_score_variants,
                _OVERFLOW,
            )


def _label_value(metadata: dict[str, Any], key: str) -> str:
    value: Any = metadata
    for step in [key] if key in metadata else key.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    if not isinstance(value, str | int | float):
        return ""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if len(text) > _MAX_VALUE_CHARACTERS:
        # Long names, such as ARNs, often differ only at their end.
        checksum = f"~{zlib.crc32(text.encode(errors='replace')):08x}"
        text = text[: _MAX_VALUE_CHARACTERS - len(checksum)] + checksum
    return "".join(character if character.isprintable() else "?" for character in text)
