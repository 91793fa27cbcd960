"""Writes the files that come from the code. `make generate` runs it, and a test compares."""

from pathlib import Path

from dashboard import dashboard_json
from factstream_schemas.specification import specification_files
from reference.markdown import ROOT as ROOT
from reference.pages import reference_pages


def generated_files() -> dict[Path, str]:
    files = {ROOT / "schemas" / name: text for name, text in specification_files().items()}
    files[ROOT / "ops/grafana/dashboards/factstream.json"] = dashboard_json()
    return files | {ROOT / "docs/reference" / name: text for name, text in reference_pages()}


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8")
