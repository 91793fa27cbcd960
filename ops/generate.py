"""Writes the files that come from the code. `make generate` runs it, and a test compares."""

import re
from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from dashboard import dashboard_json
from factstream.cli.flags import default_text, describe, group_title
from factstream.cli.main import GeneralSettings, commands
from factstream.cli.settings import groups_of
from factstream.monitor.metrics import ServeMetrics
from factstream.notify.metrics import NotifyMetrics
from factstream.stream.gpu_metrics import GPU_LABELS, GPUCollector
from factstream.stream.metrics import Metrics
from factstream_schemas.specification import specification_files

ROOT = Path(__file__).parent.parent
_GENERATED = re.compile(r"(?s)(?<=<!-- make generate -->\n).*(?=<!-- end -->)")


def generated_files() -> dict[Path, str]:
    files = {ROOT / "schemas" / name: text for name, text in specification_files().items()}
    files[ROOT / "ops/grafana/dashboards/factstream.json"] = dashboard_json()
    tables = {"settings.md": _settings_tables(), "operations.md": _metrics_table()}
    for name, table in tables.items():
        page = ROOT / "docs" / name
        before, after = _GENERATED.split(page.read_text(encoding="utf-8"))
        files[page] = f"{before}\n{table}\n{after}"
    return files


def _settings_tables() -> str:
    users: defaultdict[type[BaseModel], list[str]] = defaultdict(list)
    for name, command in commands().items():
        for group in groups_of(command.Settings) | groups_of(GeneralSettings):
            users[group].append(f"`{name}`")
    return "\n".join(
        f"### {group_title(group)}\n\nFor {', '.join(names)}.\n\n"
        + _table(
            ["Setting", "Default", "Meaning"],
            [_setting(name, field) for name, field in groups_of(group)[group].items()],
        )
        for group, names in users.items()
    )


def _setting(name: str, field: FieldInfo) -> list[str]:
    default = default_text(field)
    return [f"`{name}`", f"`{default}`" if default else "", describe(field)]


def _metrics_table() -> str:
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
    return _table(["Metric", "Type", "Labels", "Meaning"], rows)


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(c.replace('|', '&#124;') for c in line)} |\n" for line in lines)


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8")
