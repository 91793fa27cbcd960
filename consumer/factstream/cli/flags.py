"""Generates a command's flags from its settings model."""

import argparse
import re
from datetime import datetime
from enum import Enum
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from factstream.cli.settings import flag_name, groups_of, is_list, value_type
from factstream_schemas.dates import exact_time

_PLACEHOLDERS = {int: "N", float: "X", Path: "PATH"}


def add_setting_flags(parser: argparse.ArgumentParser, model: type[BaseModel]) -> None:
    """Add a flag for each field. Values stay text: the model validates them."""
    for group, fields in groups_of(model).items():
        section = parser.add_argument_group(group_title(group))
        for name, field in fields.items():
            options: dict[str, Any] = (
                {"action": argparse.BooleanOptionalAction}
                if value_type(field) is bool
                else {"metavar": _placeholder(name, field)}
            )
            default = default_text(field)
            meaning = describe(field) + (f" Default: {default}." if default else "")
            section.add_argument(
                flag_name(name),
                default=argparse.SUPPRESS,
                help=meaning.replace("%", "%%"),
                **options,
            )


def time_argument(text: str) -> datetime:
    try:
        return exact_time(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def group_title(group: type[BaseModel]) -> str:
    if group.__name__ == "Settings":
        return f"Settings of {group.__module__.rpartition('.')[2]} alone"
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", group.__name__).capitalize().replace("Http", "HTTP")


def describe(field: FieldInfo) -> str:
    kind = value_type(field)
    item = get_args(kind)[0] if is_list(field) else kind
    choices = get_args(item) if get_origin(item) is Literal else ()
    description = field.description or ""
    if not all(str(choice) in description for choice in choices):
        listed = ", ".join(map(str, choices))
        description += f" {'Any' if is_list(field) else 'One'} of: {listed}."
    return description


def default_text(field: FieldInfo) -> str:
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    match default:
        case None:
            return ""
        case bool():
            return "on" if default else "off"
        case float():
            return f"{default:g}"
        case Enum():
            return str(default.value)
        case list() | tuple() | dict():
            return ",".join(map(str, default))
    return str(default)


def _placeholder(name: str, field: FieldInfo) -> str:
    if is_list(field):
        return "A,B"
    return _PLACEHOLDERS.get(value_type(field), name.rpartition("_")[2].upper())
