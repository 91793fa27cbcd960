"""The files that `--out` holds."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import orjson

from factstream.evaluate.case_results import CaseResult
from factstream.evaluate.mistakes import mistakes
from factstream.evaluate.plot import plot_precision_recall
from factstream.evaluate.report import Report
from factstream.runtime.errors import FactstreamError

RESULTS = "results.jsonl"
REPORT = "report.json"
MISTAKES = "mistakes.jsonl"
PLOT = "precision-recall.png"


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._started = False
        try:
            path.mkdir(parents=True, exist_ok=True)
            (path / RESULTS).touch()
        except OSError as error:
            raise FactstreamError(f"cannot write to the folder {path}: {error.strerror}") from error

    def add(self, results: Sequence[CaseResult]) -> None:
        """Save results at once, so that an interrupted run can still be scored."""
        if not self._started:
            # An earlier run's files stay until this one has something to put in their place.
            for name in (RESULTS, REPORT, MISTAKES, PLOT):
                (self.path / name).unlink(missing_ok=True)
            self._started = True
        with (self.path / RESULTS).open("ab") as file:
            file.write(_lines(result.model_dump(mode="json") for result in results))

    def finish(self, results: Sequence[CaseResult], report: Report) -> None:
        records = [result.model_dump(mode="json") for result in results]
        wrong = (
            {"mistakes": found} | record
            for record, found in zip(records, map(mistakes, results), strict=True)
            if found
        )
        self._replace(RESULTS, _lines(records))
        self._replace(MISTAKES, _lines(wrong))
        self._replace(REPORT, report.model_dump_json(indent=2).encode() + b"\n")
        if any(run.confusion for run in report.runs.values()):
            plot_precision_recall(results, self.path / PLOT)

    def _replace(self, name: str, data: bytes) -> None:
        partial = self.path / f".{name}.partial"
        partial.write_bytes(data)
        partial.replace(self.path / name)


def _lines(records: Iterable[dict[str, Any]]) -> bytes:
    return b"".join(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in records)
