"""The Grafana dashboard. `make generate` writes it to grafana/dashboards/factstream.json."""

import json
import re
from dataclasses import dataclass
from itertools import count
from typing import Any

_WIDTH = 24
_SOURCE = {"type": "prometheus", "uid": "${datasource}"}
_COLOURS = {"refuted": "red", "unchecked": "orange", "not_enough_info": "yellow"}
_COLOURS |= {"supported": "green", "not_checkworthy": "blue", "dead_letter": "purple"}


@dataclass(frozen=True)
class Panel:
    title: str
    unit: str
    queries: dict[str, str]
    """PromQL by its legend. Our series get their jobs' names when the file is written."""
    note: str = ""
    is_number: bool = False
    alarm: tuple[str, float, str] | None = None
    """A number's colour below a value, that value, and its colour from there on."""
    if_absent: str = "No data"


def rate(counter: str, by: str = "") -> str:
    return f"sum by ({by}) (rate({counter}[$__rate_interval]))"


def by(label: str, counter: str) -> dict[str, str]:
    legend = " ".join(f"{{{{{name}}}}}" for name in label.split(", "))
    return {legend: rate(counter, label)}


def quantile(share: float, histogram: str, label: str = "") -> str:
    labels = f"le, {label}" if label else "le"
    return f"histogram_quantile({share}, {rate(f'{histogram}_bucket', labels)})"


def number(title: str, unit: str, query: str, **options: Any) -> Panel:
    return Panel(title, unit, {title: query}, is_number=True, **options)


def gpu(reading: str) -> str:
    return f"max by (uuid) (factstream_gpu_{reading})"


_VERDICTS = 'factstream_messages_total{outcome!~"deleted|skipped|dead_letter"}'
_ACCUSING = 'factstream_messages_total{outcome=~"refuted|unchecked"}'
_REASONS = "factstream_sentence_reasons_total"
_AGE = "factstream_oldest_waiting_age_seconds"
_SCORES = 'factstream_score_count{context="true"}'
_UNGROUNDED = 'factstream_ungrounded_total{context="true"}'
_NO_CONTEXT, _NO_SERVE = "No answers with context", "No factstream serve"
_NO_GPU, _NO_VLLM, _NO_SERVICE = "No GPU", "No vLLM", "No service in use"

# fmt: off
ROWS: dict[str, list[list[Panel]]] = {
    "Now": [
        [
            number("Ready workers", "none", "sum(factstream_ready) or vector(0)",
                   alarm=("red", 1, "green")),
            number("Verdicts", "ops", rate(_VERDICTS)),
            number("Lag", "short", "sum(max by (topic, partition) (factstream_lag_records))",
                   note="Workers measure it, so it is unknown without one.", if_absent="Unknown"),
            number("Oldest waiting", "s", f"max({_AGE})", alarm=("green", 300, "red")),
            number("Dead letters, 1 h", "none",
                   "round(sum(increase(factstream_dead_letters_total[1h])))",
                   alarm=("green", 1, "orange")),
            number("Lost offsets", "short",
                   "sum(max_over_time(factstream_lost_offsets_total[24h]))",
                   note="All that the workers of the last 24 hours have lost since they started.",
                   alarm=("green", 1, "red")),
        ],
        [
            Panel("Firing alerts", "none", {
                "{{alertname}}":
                    'count by (alertname) (ALERTS{alertname=~"Factstream.*", alertstate="firing"})',
            }, "docs/reference/alerts.md has the runbook.", True, ("green", 1, "red"), "None"),
        ],
    ],
    "Keeping up": [
        [
            Panel("Lag", "short", {
                "{{topic}}": "sum by (topic) (max by (topic, partition) (factstream_lag_records))",
                "worst partition": "max(factstream_lag_records)",
            }),
            Panel("Oldest waiting message", "s", {"{{instance}}": _AGE}),
            Panel("From record timestamp to result", "s", {
                "{{result}} median": quantile(0.5, "factstream_end_to_end_seconds", "result"),
                "{{result}} p95": quantile(0.95, "factstream_end_to_end_seconds", "result"),
            }),
        ],
        [
            Panel("Time in each stage, p95", "s",
                  {"{{stage}}": quantile(0.95, "factstream_stage_seconds", "stage")}),
            Panel("Model time of each worker", "percentunit",
                  by("instance", "factstream_model_seconds_total"), "100% is its capacity."),
            Panel("Work in hand", "short", {
                "in flight": "sum(factstream_in_flight_messages)",
                "only a correction left": "sum(factstream_pending_corrections)",
                "paused partitions": "sum(factstream_paused_partitions)",
            }),
        ],
    ],
    "Results": [
        [
            Panel("Outcomes", "ops", by("outcome", "factstream_messages_total")),
            Panel("Refuted and unchecked share", "percentunit", {
                "{{topic}} {{outcome}}": f"{rate(_ACCUSING, 'topic, outcome')}"
                f" / on (topic) group_left () ({rate(_VERDICTS, 'topic')} > 0)",
            }),
            Panel("Corrections", "ops", by("status", "factstream_corrections_total") | {
                "withheld: {{reason}}": rate("factstream_withheld_corrections_total", "reason"),
            }),
        ],
        [
            Panel("Why unchecked", "ops", by("reason", _REASONS + '{label="unchecked"}'),
                  "Sentences.", if_absent="None"),
            Panel("Why not enough information", "ops",
                  by("reason", _REASONS + '{label="not_enough_info"}'),
                  "Sentences.", if_absent="None"),
            Panel("Routes", "ops", by("route", "factstream_sentence_routes_total"), "Sentences."),
        ],
        [
            Panel("Dead letters", "ops", by("reason", "factstream_dead_letters_total")),
            Panel("Failed attempts", "ops", by("step, cause", "factstream_failed_attempts_total")),
            Panel("Skipped records", "ops", by("reason", "factstream_skips_total")),
        ],
    ],
    "Groundedness": [
        [
            Panel("Ungrounded answers", "percentunit", {
                "all": f"{rate(_UNGROUNDED)} / ({rate(_SCORES)} > 0)",
                "{{variant}}": rate(_UNGROUNDED.replace("}", ', variant!=""}'), "variant")
                + f" / ({rate(_SCORES, 'variant')} > 0)",
            }, "Those that brought their context, and scored under 0.5. --score-labels splits "
            "them by model or prompt.", if_absent=_NO_CONTEXT),
            Panel("Their scores", "none", {
                name: f"histogram_quantile({share}, "
                + rate('factstream_score_bucket{context="true"}', "le") + ")"
                for name, share in {"p10": 0.1, "p25": 0.25, "median": 0.5, "p75": 0.75}.items()
            }, if_absent=_NO_CONTEXT),
            Panel("Scored answers", "ops", {"answers {{variant}}": rate(_SCORES, "variant")},
                  "A share of few answers says little.", if_absent=_NO_CONTEXT),
            Panel("Score events", "ops", by("outcome", "factstream_score_events_total"),
                  "To the tracing system, with --otlp-url."),
        ],
    ],
    "HTTP checks": [
        [
            Panel("Verdicts over HTTP", "ops", by("label", "factstream_http_verdicts_total"),
                  if_absent=_NO_SERVE),
            Panel("Errors", "ops", by("error", "factstream_http_errors_total"),
                  "busy means that more servers are needed.", if_absent=_NO_SERVE),
            Panel("Call time, p95", "s",
                  {"{{route}}": quantile(0.95, "factstream_http_call_seconds", "route")},
                  if_absent=_NO_SERVE),
        ],
    ],
    "Workers": [
        [
            Panel("Cache hits", "percentunit", {
                "{{kind}}": rate('factstream_cache_lookups_total{outcome!="miss"}', "kind")
                + f" / ({rate('factstream_cache_lookups_total', 'kind')} > 0)",
            }),
            Panel("Mean batch size", "short", {
                "{{model}}": rate("factstream_model_batch_size_sum", "model")
                + f" / ({rate('factstream_model_batch_size_count', 'model')} > 0)",
            }),
            Panel("Memory", "bytes", {"{{instance}}": "process_resident_memory_bytes"}),
            Panel("CPU cores", "short", by("instance", "process_cpu_seconds_total")),
        ],
    ],
    "Outside services": [
        [
            Panel("Up", "bool_yes_no",
                  {"{{dependency}}": "min by (dependency) (factstream_dependency_up)"},
                  if_absent=_NO_SERVICE),
            Panel("Requests", "reqps", by("service, outcome", "factstream_service_calls_total"),
                  if_absent=_NO_SERVICE),
            Panel("Request time, p95", "s", {
                "{{service}} {{step}}":
                    quantile(0.95, "factstream_service_call_seconds", "service, step"),
            }, if_absent=_NO_SERVICE),
        ],
        [
            Panel("LLM tokens", "cps", by("kind", "factstream_llm_tokens_total"),
                  "cached is a part of prompt.", if_absent="No LLM"),
            Panel("Unusable LLM replies", "ops",
                  by("step", "factstream_llm_unusable_replies_total"), if_absent="None"),
            Panel("Web searches and pages not had", "ops",
                  by("reason", "factstream_web_gaps_total"), if_absent="No web search"),
        ],
    ],
    "GPU": [
        [
            Panel("Utilisation", "percentunit", {"{{uuid}}": gpu("utilization_ratio")},
                  if_absent=_NO_GPU),
            Panel("GPU memory", "bytes", {
                "used {{uuid}}": gpu("memory_used_bytes"),
                "size {{uuid}}": gpu("memory_size_bytes"),
            }, "vLLM reserves its share at its start: see the KV cache.", if_absent=_NO_GPU),
            Panel("Power", "watt", {
                "draw {{uuid}}": gpu("power_watts"),
                "limit {{uuid}}": gpu("power_limit_watts"),
            }, if_absent=_NO_GPU),
        ],
    ],
    "vLLM": [
        [
            Panel("Queue", "short", {
                "running": "sum(vllm:num_requests_running)",
                "waiting": "sum(vllm:num_requests_waiting)",
            }, if_absent=_NO_VLLM),
            Panel("KV cache", "percentunit", {
                "used {{instance}}": "max by (instance) (vllm:kv_cache_usage_perc)",
                "prefix hits": rate("vllm:prefix_cache_hits_total")
                + f" / ({rate('vllm:prefix_cache_queries_total')} > 0)",
            }, if_absent=_NO_VLLM),
            Panel("Waits, p95", "s", {
                "in the queue": quantile(0.95, "vllm:request_queue_time_seconds"),
                "to the first token": quantile(0.95, "vllm:time_to_first_token_seconds"),
            }, if_absent=_NO_VLLM),
            Panel("Preemptions", "ops", {"preemptions": rate("vllm:num_preemptions_total")},
                  "Requests that were started again for lack of KV cache.", if_absent=_NO_VLLM),
        ],
    ],
}
# fmt: on


def dashboard_json() -> str:
    panels: list[dict[str, Any]] = []
    ids, top = count(1), 0
    for title, lines in ROWS.items():
        place = {"x": 0, "y": top, "w": _WIDTH, "h": 1}
        panels.append({"id": next(ids), "type": "row", "title": title, "gridPos": place})
        top += 1
        for line in lines:
            width, height = _WIDTH // len(line), 4 if line[0].is_number else 8
            for column, panel in enumerate(line):
                place = {"x": column * width, "y": top, "w": width, "h": height}
                panels.append({"id": next(ids), **_drawn(panel), "gridPos": place})
            top += height
    source = {"name": "datasource", "label": "Source", "type": "datasource", "query": "prometheus"}
    dashboard = {
        "uid": "factstream",
        "title": "factstream",
        "schemaVersion": 39,
        "refresh": "30s",
        "time": {"from": "now-1h", "to": "now"},
        "graphTooltip": 1,
        "templating": {"list": [source]},
        "panels": panels,
    }
    return json.dumps(dashboard, indent=1) + "\n"


def _drawn(panel: Panel) -> dict[str, Any]:
    defaults: dict[str, Any] = {"unit": panel.unit, "min": 0, "noValue": panel.if_absent}
    options: dict[str, Any] = {"tooltip": {"mode": "multi", "sort": "desc"}}
    if panel.is_number:
        below, value, above = panel.alarm or ("text", 0, "text")
        steps = [{"color": below, "value": None}, {"color": above, "value": value}]
        defaults["thresholds"] = {"mode": "absolute", "steps": steps}
        text = "auto" if panel.title in panel.queries else "value_and_name"
        options = {"graphMode": "none", "textMode": text, "reduceOptions": {"calcs": ["last"]}}
    overrides = [
        {
            "matcher": {"id": "byName", "options": name},
            "properties": [{"id": "color", "value": {"mode": "fixed", "fixedColor": colour}}],
        }
        for name, colour in (_COLOURS.items() if "{{outcome}}" in panel.queries else ())
    ]
    targets = [
        {
            "refId": chr(ord("A") + position),
            "expr": _in_our_job(query).replace("sum by () ", "sum"),
            "legendFormat": legend,
            # A number shows the present, or a worker that is gone would keep its last value.
            "instant": panel.is_number,
            "range": not panel.is_number,
        }
        for position, (legend, query) in enumerate(panel.queries.items())
    ]
    return {
        "type": "stat" if panel.is_number else "timeseries",
        "title": panel.title,
        "description": panel.note,
        "datasource": _SOURCE,
        "targets": targets,
        "fieldConfig": {"defaults": defaults, "overrides": overrides},
        "options": options,
    }


def _in_our_job(query: str) -> str:
    def with_job(found: re.Match[str]) -> str:
        is_served = re.match("factstream_(score|ungrounded|http)", found[1])
        job = 'job=~"factstream|factstream-serve"' if is_served else 'job="factstream"'
        return f"{found[1]}{{{job}{', ' if found[2] else '}'}"

    return re.sub(r"\b((?:factstream|process)_\w+)(\{)?", with_job, query)
