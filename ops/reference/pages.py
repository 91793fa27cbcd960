"""The reference pages. Each function yields one page's blocks of Markdown."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from html import escape

import yaml
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from factstream.cli.flags import default_text, describe, group_title
from factstream.cli.main import GeneralSettings, commands
from factstream.cli.settings import flag_name, groups_of
from factstream.evaluate.cases import Case
from factstream.monitor.bodies import (
    MAX_BATCH_MESSAGES,
    MAX_BODY_BYTES,
    BatchRequest,
    BatchResponse,
    CheckRequest,
)
from factstream.monitor.export import COLUMNS
from factstream.monitor.metrics import ServeMetrics
from factstream.monitor.openapi import openapi
from factstream.notify.metrics import NotifyMetrics
from factstream.stream.gpu_metrics import GPU_LABELS, GPUCollector
from factstream.stream.metrics import Metrics
from factstream_schemas import Correction, DeadLetter, Deletion, Message, Passage, Verdict
from factstream_schemas.events import CaseEvent, ClaimEvent, PingEvent
from factstream_schemas.message import EVIDENCE_NAMES, PROMPT_NAMES
from factstream_schemas.reasons import DEAD_LETTER_REASONS, SENTENCE_REASONS, WITHHELD_REASONS
from factstream_schemas.results import BaseResult
from factstream_schemas.reviews import Review
from reference.markdown import ROOT, codes, details, documented_constants, model_sections, table

_GENERATED = "<!-- `make generate` writes this page from the code. See ops/reference/pages.py. -->"
_COMMAND_DETAILS = {
    "monitor": "factstream.monitor",
    "notify": "factstream.notify",
    "review": "factstream.moderation.reviews",
    "recheck": "factstream.moderation.recheck",
    "erase": "factstream.moderation.erase",
    "doctor": "factstream.cli.diagnostics",
}


def reference_pages() -> Iterator[tuple[str, str]]:
    """Yield each page's file name and text."""
    for page in (
        *(_commands, _settings, _records, _formats, _evidence),
        *(_http, _worker, _metrics, _alerts, _evaluation),
    ):
        blocks = [_GENERATED, *filter(None, page())]
        yield f"{page.__name__.lstrip('_')}.md", "\n\n".join(map(str.strip, blocks)) + "\n"


def _docstrings(modules: dict[str, str]) -> Iterator[str]:
    for heading, module in modules.items():
        yield f"## {heading}"
        yield details(module)


def _commands() -> Iterator[str]:
    yield "# Commands"
    yield (
        "This page lists each command's own arguments. Every command also takes `--config FILE` "
        "and its [settings](settings.md). A command exits with 0 when it is done, with 1 if it "
        "named some input that it left out, and with 2 if it could not run or go on."
    )
    for name, command in commands().items():
        parser = argparse.ArgumentParser(add_help=False)
        command.add_arguments(parser)
        yield f"## factstream {name}"
        yield command.__doc__ or ""
        if rows := [_argument(action) for action in parser._actions]:
            yield table(["Argument", "Meaning"], rows)
        if name in _COMMAND_DETAILS:
            yield details(_COMMAND_DETAILS[name])
        if name == "monitor":
            yield f"The export's columns are {codes(COLUMNS)}."


def _argument(action: argparse.Action) -> list[str]:
    values = [str(action.metavar)] if action.metavar else action.choices or [action.dest.upper()]
    forms = [" ".join([*action.option_strings, value]) for value in values]
    meaning = (action.help or "") % vars(action)
    # Markdown would hide `<input topic>` as HTML.
    return [codes(forms if action.nargs != 0 else action.option_strings), escape(meaning, False)]


def _settings() -> Iterator[str]:
    yield "# Settings"
    yield (
        "A setting can be a flag, a variable (`FACTSTREAM_` and the key in capitals), or a key in "
        "the TOML file that `--config` or `FACTSTREAM_CONFIG` names. "
        "The first of these wins. A flag that is on by default is turned "
        "off as in `--no-correct`, and lists are separated by commas. The file has no sections, "
        "and can serve every command. An unknown flag, variable or key is an error. Paths are "
        "relative to the working directory. `factstream.Checker` takes the keys as keyword "
        "arguments, and reads no variable or file."
    )
    users: defaultdict[type[BaseModel], list[str]] = defaultdict(list)
    for name, command in commands().items():
        for group in groups_of(command.Settings) | groups_of(GeneralSettings):
            users[group].append(name)
    for group, names in users.items():
        yield f"## {group_title(group)}"
        yield f"For {codes(names)}."
        rows = [_setting(name, field) for name, field in groups_of(group)[group].items()]
        yield table(["Key", "Flag", "Default", "Meaning"], rows)


def _setting(name: str, field: FieldInfo) -> list[str]:
    default = default_text(field)
    return [f"`{name}`", f"`{flag_name(name)}`", default and f"`{default}`", describe(field)]


def _records() -> Iterator[str]:
    yield "# Records"
    yield (
        "This page lists every field and reason. Records are JSON in UTF-8, and "
        "[`schemas/`](../../schemas) has a JSON Schema for each, an AsyncAPI file for the topics, "
        "and the Python models. Version 1 may gain fields, so ignore those that you do not know."
    )
    yield "## Input"
    yield (
        f"The `prompt` may also have one of these names: {codes(PROMPT_NAMES)}. The `evidence` may "
        f"have one of these: {codes(EVIDENCE_NAMES)}. The last counts only beside a prompt."
    )
    seen = {"Passage"}
    yield from model_sections(Message, seen)
    yield from model_sections(Passage, seen)
    yield "## Results"
    yield from model_sections(BaseResult, seen)
    for result in (Verdict, Correction, Deletion):
        yield from model_sections(result, seen, without=BaseResult)
    yield "## Reasons"
    yield "A sentence that a review relabelled has the reason `reviewed`. These are the others:"
    yield table(
        ["Label", "Reason", "Meaning"],
        (
            [f"`{label}`", f"`{code}`", meaning]
            for label, reasons in SENTENCE_REASONS.items()
            for code, meaning in reasons.items()
        ),
    )
    yield "A correction is withheld for a failure of the LLM or the web, as above, or for these:"
    yield table(["Reason", "Meaning"], ([f"`{c}`", m] for c, m in WITHHELD_REASONS.items()))
    yield "A dead letter, and the `unchecked` verdict that goes with it, has one of these:"
    yield table(["Reason", "Meaning"], ([f"`{c}`", m] for c, m in DEAD_LETTER_REASONS.items()))
    yield from _docstrings(
        {
            "The upsert rule": "factstream_schemas.latest",
            "Headers": "factstream.stream.headers",
            "Trimmed results": "factstream.stream.trimming",
        }
    )
    yield "## Dead letters and reviews"
    yield from model_sections(DeadLetter, seen)
    yield from model_sections(Review, seen)
    yield "## Webhook events"
    yield "In Python, `factstream_schemas.events.EVENT.validate_json(body)` reads an event."
    for event in (CaseEvent, ClaimEvent, PingEvent):
        yield from model_sections(event, seen)


def _formats() -> Iterator[str]:
    yield "# Input formats"
    yield "This page says exactly how `worker`, `produce` and `check` read [inputs](../inputs.md)."
    yield from _docstrings(
        {
            "Files": "factstream_producers.files",
            "Posts": "factstream_producers.readers",
            "Private posts": "factstream_producers.readers.privacy",
            "The Jetstream feed": "factstream_producers.jetstream",
            "Avro": "factstream_producers.readers.registry",
            "LLM logs": "factstream_producers.readers.llm",
            "OpenTelemetry": "factstream_producers.readers.llm.otel",
        }
    )
    yield "## Skips"
    yield "A record with nothing to check is skipped, and counted under its reason."
    skips = documented_constants("factstream_producers.readers.skips")
    yield table(["Skip", "Meaning"], ([f"`{code}`", meaning] for code, meaning in skips))
    yield "## Limits"
    yield "A record past a limit is refused, with its size and the limit."
    limits = documented_constants("factstream_producers.limits")
    yield table(["What", "Limit"], ([what.rstrip("."), f"{limit:,}"] for limit, what in limits))


def _evidence() -> Iterator[str]:
    yield "# Evidence sources"
    yield "This page says exactly how each kind of [evidence](../evidence.md) is read and kept."
    yield from _docstrings(
        {
            "Documents": "factstream.evidence.ingest",
            "Fact-checks": "factstream.evidence.ingest.fact_checks",
            "Ratings": "factstream.evidence.ratings",
            "The index folder": "factstream.evidence.index",
            "OpenSearch": "factstream.evidence.opensearch",
            "Feeds and sitemaps": "factstream.evidence.feeds",
            "Web search": "factstream.evidence.web",
            "Live Wikipedia": "factstream.evidence.web.wikipedia",
        }
    )


def _http() -> Iterator[str]:
    yield "# HTTP"
    yield (
        "`factstream serve` and the monitor have these routes, which `/openapi.json` describes in "
        f"OpenAPI 3.1. A body may have {MAX_BODY_BYTES:,} bytes, and a batch {MAX_BATCH_MESSAGES} "
        "messages. The other limits are [settings](settings.md#http-check-settings)."
    )
    statuses: dict[str, dict[str, str]] = {}
    for path, route in openapi()["paths"].items():
        yield f"## POST {path}"
        yield f"{route['post']['summary']}. {route['post']['description']}"
        statuses |= route["post"]["responses"]
    yield "## Statuses"
    yield table(["Status", "Meaning"], ([code, r["description"]] for code, r in statuses.items()))
    yield "## Bodies"
    yield "[Records](records.md) describes messages, verdicts and corrections."
    seen = {"Verdict", "Correction"}
    yield from model_sections(CheckRequest, seen, without=Message)
    yield from model_sections(BatchRequest, seen)
    yield from model_sections(BatchResponse, seen)


def _worker() -> Iterator[str]:
    yield "# The worker"
    yield "This page has the details of how a [running](../running.md) worker behaves."
    yield from _docstrings(
        {
            "Failures and load": "factstream.stream",
            "The LLM engine": "factstream.engines.llm",
            "Logs": "factstream.cli.logs",
        }
    )


def _metrics() -> Iterator[str]:
    yield "# Metrics"
    yield (
        "A worker serves these at `/metrics`, beside the usual `process_*`. `serve` has "
        "`factstream_http_*` in place of the stream's, and `notify` has `factstream_notify_*`. "
        "Outcomes are counted when Kafka acknowledges them, repeats included. Series that alerts "
        "read start at 0, but one with a rare label may appear only at its first count."
    )
    yield (
        "`factstream_gpu_*` come from NVML, for each GPU in `CUDA_VISIBLE_DEVICES`. With mixed "
        "cards, set `CUDA_DEVICE_ORDER=PCI_BUS_ID`. Workers that share a GPU each report it, so "
        "take `max by (uuid)`."
    )
    rows = []
    metrics = Metrics()
    groups = (metrics, metrics.checker, metrics.scores, ServeMetrics(), NotifyMetrics())
    for metric in (value for group in groups for value in vars(group).values()):
        if hasattr(metric, "describe"):
            (family,) = metric.describe()
            name = family.name + ("_total" if family.type == "counter" else "")
            labels = ", ".join(metric._labelnames)
            rows.append([f"`{name}`", family.type, labels, family.documentation])
    for family in GPUCollector().describe():
        rows.append([f"`{family.name}`", family.type, ", ".join(GPU_LABELS), family.documentation])
    yield table(["Metric", "Type", "Labels", "Meaning"], rows)
    yield from _docstrings(
        {
            "Labels of scores": "factstream.runtime.scores",
            "Scores in traces": "factstream.runtime.score_events",
        }
    )


def _alerts() -> Iterator[str]:
    yield "# Alerts"
    yield (
        "This is the runbook for the rules in `ops/prometheus/rules.yaml`. After changing a "
        "threshold, run `promtool test rules` on `ops/prometheus/rules_test.yaml`."
    )
    groups = yaml.safe_load((ROOT / "ops/prometheus/rules.yaml").read_bytes())["groups"]
    for rule in (rule for group in groups for rule in group["rules"] if "alert" in rule):
        title = rule["annotations"]["runbook"].partition("#")[2].replace("-", " ").capitalize()
        yield f"## {title.replace('Gpu', 'GPU').replace('Llm', 'LLM')}"
        yield f"`{rule['alert']}`, {rule['labels']['severity']}."
        yield rule["annotations"]["description"]


def _evaluation() -> Iterator[str]:
    yield "# Evaluation"
    yield "This page defines the cases and the figures of [`factstream eval`](../accuracy.md)."
    yield details("factstream.evaluate")
    yield "## Cases"
    yield from model_sections(Case, set(), without=Message)
    yield from _docstrings(
        {
            "Verdicts": "factstream.evaluate.verdict_measures",
            "Answers with their own context": "factstream.evaluate.answer_measures",
            "Matching": "factstream.evaluate.match_measures",
            "Corrections": "factstream.evaluate.correction_measures",
        }
    )
