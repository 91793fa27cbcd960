"""The two streams: results on standard output; logs, progress and errors on standard error."""

import logging
import re
import sys

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

# Users' text stays text, so rich may not read markup or emoji codes in it.
stderr = Console(markup=False, emoji=False, highlight=False, stderr=True)
stdout = Console(markup=False, emoji=False, highlight=False)
if sys.stdout.isatty() and sys.stderr.isatty():
    stderr = stdout  # On one console, results scroll above the progress bar.

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the characters that could move the cursor, recolour or reorder a terminal."""
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


def report(text: str) -> None:
    """Tell the user something that is not a result."""
    stderr.print(printable(text), soft_wrap=True)


def progress_bar() -> Progress:
    """Return a bar that shows on a terminal only, and disappears when done."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
        console=stderr,
        transient=True,
        disable=not stderr.is_terminal,
        redirect_stdout=False,
    )


class _ReportHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        report(self.format(record))


def configure_logging(level: str, *, timestamps: bool) -> None:
    layout = "%(asctime)s %(levelname)s %(message)s" if timestamps else "%(message)s"
    logging.basicConfig(format=layout, handlers=[_ReportHandler()], force=True)
    for package in ("factstream", "factstream_producers"):
        logging.getLogger(package).setLevel(level.upper())
    # aiokafka logs every retry, ten a second in an outage. What matters reaches us as an error.
    logging.getLogger("aiokafka").setLevel(logging.INFO if level == "debug" else logging.CRITICAL)
