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

JSON_LOG = "json"

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the characters that could move the cursor, recolour or reorder a terminal."""
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


def report(text: str, level: int = logging.INFO) -> None:
    """Tell the user something that is not a result. With JSON logs, it is one of their lines."""
    if json_log := next((h for h in logging.root.handlers if h.name == JSON_LOG), None):
        json_log.handle(logging.LogRecord("factstream", level, "", 0, text, None, None))
    else:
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
