"""Where log lines go, and what a service's may hold: no message text and no secret.

With `--log-format json`, `worker`, `monitor`, `serve`, `notify` and `produce` write one object a
line on standard error. Each has `time`, `level`, `logger` and `message`. A line about a record adds
its `position` and `message_id`, an error adds its `exception` type and `traceback`, and a library's
line adds the `code` that logged it.

An exception's own words could quote a message or a secret, so they are left out, as are a warning's
words and the values in a library's line. Text logs show them at `--log-level debug`. Errors in the
settings, and whatever native code prints, are not JSON.
"""

import json
import logging
import os
import sys
import threading
import traceback
import warnings
from datetime import UTC, datetime
from typing import Any

from factstream.cli.terminal import JSON_LOG, report
from factstream.runtime.log_context import subject

_OUR_PACKAGES = ("factstream", "factstream_producers")
_LEFT_OUT = "(its words are left out)"

logger = logging.getLogger(__name__)


def configure_logging(level: str, *, service: bool, as_json: bool = False) -> None:
    """A service's log is kept and passed on, so it leaves out words that are not our own."""
    handler = _JSONHandler() if as_json else _ReportHandler()
    layout = "%(asctime)s %(levelname)s %(message)s" if service else "%(message)s"
    if service and level != "debug":
        handler.setFormatter(_DiscreetFormatter())
    logging.basicConfig(format=layout, handlers=[handler], force=True)
    for package in _OUR_PACKAGES:
        logging.getLogger(package).setLevel(level.upper())
    # aiokafka logs every retry, ten a second in an outage. What matters reaches us as an error.
    logging.getLogger("aiokafka").setLevel(logging.INFO if level == "debug" else logging.CRITICAL)
    if service or as_json:
        least = logging.INFO if level == "debug" else logging.WARNING
        handler.addFilter(lambda record: _is_ours(record) or record.levelno >= least)
        _gather_other_output()
    if as_json:
        handler.name = JSON_LOG
        os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"


class _ReportHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        report(self.format(record))


class _JSONHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname.lower(), "logger": record.name}
        sys.stderr.write(json.dumps(line | _safe_fields(record)) + "\n")
        sys.stderr.flush()


class _DiscreetFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _safe_fields(record)
        line = f"{self.formatTime(record)} {record.levelname} {fields['message']}"
        if "message_id" in fields:
            line += f" [message {fields['message_id']!r}]"
        if "code" in fields:
            line += f" [{record.name}, {fields['code']}]"
        if "exception" in fields:
            line += f"\n{fields['traceback']}{fields['exception']}"
        return line


def _is_ours(record: logging.LogRecord) -> bool:
    return record.name.partition(".")[0] in _OUR_PACKAGES


def _safe_fields(record: logging.LogRecord) -> dict[str, str]:
    if _is_ours(record):
        fields = {"message": record.getMessage()}
    else:
        # A library's template is constant. Its values, or words already filled in, may be anything.
        words = str(record.msg) if record.args else _LEFT_OUT
        fields = {"message": words, "code": f"{record.pathname}:{record.lineno}"}
    if record.exc_info and (error := record.exc_info[1]):
        frames = "".join(traceback.format_tb(error.__traceback__))
        fields |= {"exception": type(error).__name__, "traceback": frames}
    return fields | (subject.get() or {})


class _RootOnlyLogger(logging.Logger):
    """Bypasses the handlers that torch and Hugging Face, imported later, add to their loggers."""

    def callHandlers(self, record: logging.LogRecord) -> None:
        logging.root.callHandlers(record)


def _gather_other_output() -> None:
    logging.setLoggerClass(_RootOnlyLogger)
    warnings.showwarning = _log_warning
    sys.excepthook = lambda _kind, error, _frames: _log_uncaught(error)
    threading.excepthook = lambda raised: _log_uncaught(raised.exc_value)
    sys.unraisablehook = lambda raised: _log_uncaught(raised.exc_value)


def _log_warning(
    message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: Any, **__: Any
) -> None:
    logger.warning("%s at %s:%d.", category.__name__, filename, lineno)
    # Only the text format at the debug level shows these values.
    logging.getLogger("py.warnings").info("It says: %s", message)


def _log_uncaught(error: BaseException | None) -> None:
    if not isinstance(error, SystemExit):
        logger.critical("An error was not caught.", exc_info=error)
