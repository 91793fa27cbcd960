"""Parses the command line and runs one command.

A command is a module of this package. Its docstring is its help, and it has:

- `Settings`, a pydantic model. Each field becomes a flag, a variable and a key in the file.
- `add_arguments(parser)`, for what belongs to one run and is no setting, such as FILE.
- `async def run(settings, arguments) -> int`, which returns the exit status.

`--help` imports every command, so each imports its model libraries inside `run`.
"""

import argparse
import asyncio
import atexit
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from types import ModuleType
from typing import Literal

from pydantic import BaseModel, Field

from factstream.cli.flags import add_setting_flags
from factstream.cli.logs import configure_logging
from factstream.cli.parser import Parser
from factstream.cli.settings import load_settings, variable_name
from factstream.cli.terminal import report
from factstream.runtime.errors import FactstreamError
from factstream_producers.errors import BrokerError, InputError

COMMANDS = (
    "demo",
    "index",
    "check",
    "worker",
    "monitor",
    "reviewers",
    "serve",
    "notify",
    "produce",
    "tail",
    "review",
    "recheck",
    "erase",
    "dead-letters",
    "eval",
    "doctor",
)
_SERVICES = ("worker", "monitor", "serve", "notify")
_CANNOT_RUN = 2


class GeneralSettings(BaseModel):
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="How much to log, on standard error."
    )
    log_format: Literal["text", "json"] = Field(
        "text", description="How the services and produce log: text, or json lines."
    )


def commands() -> dict[str, ModuleType]:
    return {name: import_module(f"factstream.cli.{name.replace('-', '_')}") for name in COMMANDS}


def build_parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="factstream",
        description="Fact-checks posts and LLM answers on Kafka, and corrects the false ones.",
        epilog="Start with 'factstream demo'. 'factstream COMMAND --help' lists the settings.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=version("factstream"))
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    for name, command in commands().items():
        description = command.__doc__ or ""
        subparser = subparsers.add_parser(
            name,
            help=description.partition("\n")[0],
            description=description,
            epilog="A setting such as --log-level can also be the variable FACTSTREAM_LOG_LEVEL, "
            "or log_level in the --config file.",
            allow_abbrev=False,
        )
        command.add_arguments(subparser)
        # With every setting in it, the usage line would fill a screen.
        subparser.usage = subparser.format_usage().removeprefix("usage: ").strip() + " [SETTINGS]"
        subparser.add_argument(
            "--config",
            type=Path,
            default=os.environ.get(variable_name("config")) or None,
            metavar="FILE",
            help="a TOML file of settings",
        )
        add_setting_flags(subparser, command.Settings)
        add_setting_flags(subparser, GeneralSettings)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal is UTF-8.
    parser = build_parser()
    arguments = parser.parse_args(argv)
    if arguments.command is None:
        parser.print_help()
        return _CANNOT_RUN
    try:
        status = _run(arguments)
    except (FactstreamError, InputError, BrokerError) as error:
        report(f"factstream: {error}", logging.ERROR)
        return _CANNOT_RUN
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    if argv is None and arguments.command in ("worker", "serve", "recheck"):
        # Unloading the models takes many seconds, in which no time limit on a stop can act.
        atexit.register(os._exit, status)
    return status


def _run(arguments: argparse.Namespace) -> int:
    command = commands()[arguments.command]
    models = [GeneralSettings, *(other.Settings for other in commands().values())]
    known = {"config", *(name for model in models for name in model.model_fields)}
    flags = {name: value for name, value in vars(arguments).items() if name in known}
    general = load_settings(GeneralSettings, flags, arguments.config, known)
    is_following = arguments.command == "recheck" and arguments.follow
    is_service = arguments.command in _SERVICES or is_following
    as_json = general.log_format == "json" and (is_service or arguments.command == "produce")
    configure_logging(general.log_level, service=is_service, as_json=as_json)
    settings = load_settings(command.Settings, flags, arguments.config, known)
    status: int = asyncio.run(command.run(settings, arguments))
    return status
