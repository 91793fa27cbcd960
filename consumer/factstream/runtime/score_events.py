"""Scores as OpenTelemetry `gen_ai.evaluation.result` events. They hold ids, and no text.

Each score goes to `--otlp-url` as a `gen_ai.evaluation.result` log record, so the receiver needs a
logs pipeline at `/v1/logs`. Events hold no text. One is sent for each message that asserts
something and has a `trace_id`, a `response_id`, or both evidence and an id.

- Its trace and span are the metadata's `trace_id` and `span_id`, of 32 and 16 hex digits.
- `gen_ai.response.id` is the metadata's `response_id`, or else the message's id.
- `gen_ai.evaluation.name` is `groundedness` for an answer with its own context, or `factuality`.
- `gen_ai.evaluation.score.value` is the score, and `gen_ai.evaluation.score.label` is `pass`, or
  `fail` under 0.5. `gen_ai.evaluation.explanation` counts the sentences by label. If the message
  went unchecked, `error.type` replaces these three.
- `factstream.verdict.id` and `factstream.verdict.label` are the verdict's.

No check waits for an event. While the receiver is down, a batch is retried for 10 s and then
dropped, and up to 2,048 events wait. A record that is read again repeats its event. The SDK's
variables apply, such as `OTEL_EXPORTER_OTLP_HEADERS`, `OTEL_EXPORTER_OTLP_CERTIFICATE` and
`OTEL_SERVICE_NAME`, but `OTEL_EXPORTER_OTLP_ENDPOINT` does not turn events on.
"""

import logging
import os
import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any
from urllib.parse import urlsplit

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.logs import SeverityNumber
from opentelemetry.sdk.logs import LoggerProvider, ReadableLogRecord
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor, LogRecordExportResult
from opentelemetry.sdk.resources import Resource
from opentelemetry.trace import NonRecordingSpan, SpanContext, set_span_in_context
from prometheus_client import Counter

from factstream.runtime.urls import shown_url
from factstream_schemas import Label, Verdict, result_id

logger = logging.getLogger(__name__)

_LOGS_PATH = "/v1/logs"
_CLOSING_MILLISECONDS = 2000
_ID = re.compile(r"[!-~]{1,256}")


class ScoreEvents:
    """The SDK queues events, and sends them from a thread. It drops the oldest of a full queue."""

    def __init__(self, url: str, exported: Counter) -> None:
        service = os.environ.get("OTEL_SERVICE_NAME") or "factstream"
        resource = Resource.create({"service.name": service})
        self._provider = LoggerProvider(resource, shutdown_on_exit=False)
        self._provider.add_log_record_processor(BatchLogRecordProcessor(_Exporter(url, exported)))
        self._logger = self._provider.get_logger("factstream", version("factstream"))

    def emit(self, verdict: Verdict, *, has_context: bool, is_ungrounded: bool) -> None:
        trace_id = _hex(verdict.metadata.get("trace_id"), 32)
        span_id = _hex(verdict.metadata.get("span_id"), 16) if trace_id else 0
        # A post has an id too, and is in nobody's traces.
        response_id = _id(verdict.metadata.get("response_id")) or (
            _own_id(verdict) if trace_id or has_context else None
        )
        if not (trace_id or response_id) or not (outcome := _outcome(verdict, is_ungrounded)):
            return
        attributes = outcome | {
            "gen_ai.evaluation.name": "groundedness" if has_context else "factuality",
            "factstream.verdict.id": verdict.id,
            "factstream.verdict.label": verdict.label.value,
        }
        span = NonRecordingSpan(SpanContext(trace_id, span_id, is_remote=True))
        self._logger.emit(
            event_name="gen_ai.evaluation.result",
            timestamp=int(verdict.checked_at.timestamp() * 1e9),
            context=set_span_in_context(span, Context()),
            severity_number=SeverityNumber.INFO,
            attributes=attributes | ({"gen_ai.response.id": response_id} if response_id else {}),
        )

    def close(self) -> None:
        self._provider.shutdown(_CLOSING_MILLISECONDS)


class _Exporter(OTLPLogExporter):
    """Counts, and names the receiver: a service's log leaves out the values in the SDK's lines."""

    def __init__(self, url: str, exported: Counter) -> None:
        parts = urlsplit(url)
        path = parts.path.rstrip("/").removesuffix(_LOGS_PATH) + _LOGS_PATH
        self._url, self._exported = parts._replace(path=path).geturl(), exported
        super().__init__(self._url)

    def export(self, batch: Sequence[ReadableLogRecord]) -> LogRecordExportResult:
        result = super().export(batch)
        is_sent = result is LogRecordExportResult.SUCCESS
        self._exported.labels("sent" if is_sent else "failed").inc(len(batch))
        if not is_sent:
            logger.warning(
                "Dropped %d score events that %s did not take. It must accept OTLP logs over HTTP.",
                len(batch),
                shown_url(self._url),
            )
        return result


def _outcome(verdict: Verdict, is_ungrounded: bool) -> dict[str, Any]:
    """A message that asserts nothing has none. One that went unchecked has an error."""
    if verdict.score is not None:
        counts = ", ".join(f"{count} {label}" for label, count in verdict.counts.items())
        return {
            "gen_ai.evaluation.score.value": verdict.score,
            "gen_ai.evaluation.score.label": "fail" if is_ungrounded else "pass",
            "gen_ai.evaluation.explanation": f"Sentences: {counts}.",
        }
    for sentence in verdict.sentences:
        if sentence.label is Label.UNCHECKED:
            return {"error.type": sentence.reason or "_OTHER"}
    return {}


def _hex(value: object, digits: int) -> int:
    """0 is OpenTelemetry's id for none."""
    is_valid = isinstance(value, str) and re.fullmatch(f"[0-9a-fA-F]{{{digits}}}", value)
    return int(str(value), 16) if is_valid else 0


def _id(value: object) -> str | None:
    return str(value) if isinstance(value, str | int) and _ID.fullmatch(str(value)) else None


def _own_id(verdict: Verdict) -> str | None:
    """A message that came with no id has its position, its span's ids or the hash of its text."""
    made_up = (verdict.source and verdict.source.position, result_id(verdict.text))
    if verdict.message_id in made_up or verdict.metadata.get("format") == "otel":
        return None
    return _id(verdict.message_id.removesuffix(f":{verdict.metadata.get('choice')}"))
