"""Reads settings from flags, then FACTSTREAM_* variables, then a TOML file."""

import os
import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, ClassVar, TypeVar, Union, cast, get_args, get_origin

from pydantic import BaseModel, ValidationError, ValidationInfo, field_validator
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from factstream.runtime.errors import FactstreamError
from factstream_producers import InputError
from factstream_producers.files import read_whole

ENV_PREFIX = "FACTSTREAM_"
Model = TypeVar("Model", bound=BaseModel)

_OPTIONS = SettingsConfigDict(
    env_prefix=ENV_PREFIX,
    env_ignore_empty=True,
    enable_decoding=False,  # Lists are separated by commas, and are not JSON.
    extra="ignore",
    validate_default=False,
)
_MAX_FILE_CHARACTERS = 1_000_000
_BACKSLASH = "Put text that has backslashes in single quotes."
_HINTS = {
    "[“”‘’]": "Use straight quotes.",
    "\xa0": "That line has a no-break space.",
    "^```": "Remove the code fence.",
    r"\\": _BACKSLASH,
}


class _Sources(BaseSettings):
    """Put before a settings model, it fills that from flags, variables and the file's table."""

    table: ClassVar[dict[str, Any]]

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, InitSettingsSource(settings_cls, cls.table)

    @field_validator("*", mode="before")
    @classmethod
    def _split_list(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, str) and is_list(cls.model_fields[str(info.field_name)]):
            return [item.strip() for item in value.split(",") if item.strip()]
        return value


def load_settings(
    model: type[Model], flags: Mapping[str, Any], file: Path | None, known: Collection[str]
) -> Model:
    """Build `model`. One file serves all commands, so only a name not in `known` is an error."""
    variables = (name for name in os.environ if name.startswith(ENV_PREFIX))
    _refuse_unknown(variables, [variable_name(name) for name in known], "the environment")
    table = _read_toml(file, model, known) if file else {}
    settings = type(model.__name__, (_Sources, model), {"table": table, "model_config": _OPTIONS})
    try:
        return cast(Model, settings(**flags))
    except ValidationError as error:
        problems = (_explain(problem, flags, table, file) for problem in error.errors())
        raise FactstreamError("; ".join(problems) + ".") from None


def part_of(settings: BaseModel, group: type[Model]) -> Model:
    """Return one of the groups that `settings` inherits from."""
    given = settings.model_fields_set & group.model_fields.keys()
    return group.model_validate({name: getattr(settings, name) for name in given})


def groups_of(model: type[BaseModel]) -> dict[type[BaseModel], dict[str, FieldInfo]]:
    """Return the fields of `model` by the class that declares them, last base first."""
    groups = {
        base: {
            name: model.model_fields[name]
            for name in base.model_fields
            if not any(name in getattr(parent, "model_fields", ()) for parent in base.__bases__)
        }
        for base in reversed(model.__mro__)
        if issubclass(base, BaseModel) and base is not BaseModel
    }
    return {base: fields for base, fields in groups.items() if fields}


def flag_name(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def variable_name(setting: str) -> str:
    return ENV_PREFIX + setting.upper()


def value_type(field: FieldInfo) -> Any:
    """Return a field's type, without `| None` and constraints."""
    annotation: Any = field.annotation
    while get_origin(annotation) in (Union, UnionType, Annotated):
        annotation = get_args(annotation)[0]
    return annotation


def is_list(field: FieldInfo) -> bool:
    return get_origin(value_type(field)) in (list, tuple, set, frozenset)


def _read_toml(file: Path, model: type[BaseModel], known: Collection[str]) -> dict[str, Any]:
    try:
        text = read_whole(file, _MAX_FILE_CHARACTERS)
        table = tomllib.loads(text)
    except InputError as error:
        raise FactstreamError(f"cannot read the settings file {file}: {error}") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FactstreamError(f"{file} is not valid TOML: {error}.{_hint(text, error)}") from None
    table = {name.replace("-", "_").lower(): value for name, value in table.items()}
    _refuse_unknown(table, known, str(file))
    _refuse_mangled_paths(table, model, file)
    return table


def _hint(text: str, error: Exception) -> str:
    """Name what word processors, web pages and Windows put on the line. It may hold a secret."""
    number = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(number[1]) - 1] if number else ""
    return next((f" {hint}" for pattern, hint in _HINTS.items() if re.search(pattern, line)), "")


def _refuse_mangled_paths(values: Mapping[str, Any], model: type[BaseModel], file: Path) -> None:
    """In double quotes, the folder `new` after a backslash is valid TOML for a line feed."""
    for name, field in model.model_fields.items():
        if value_type(field) is Path and values.get(name) == "":
            raise FactstreamError(f"'{name}' in {file} is empty. Give a path, or remove the line.")
        if value_type(field) is Path and re.search(r"[\b\t\n\f\r]", str(values.get(name))):
            raise FactstreamError(f"'{name}' in {file} has a control character. {_BACKSLASH}")


def _refuse_unknown(names: Iterable[str], known: Collection[str], where: str) -> None:
    for name in names:
        if name not in known:
            similar = get_close_matches(name, known, n=1, cutoff=0.8)
            hint = f" Did you mean '{similar[0]}'?" if similar else ""
            raise FactstreamError(f"unknown setting '{name}' in {where}.{hint}")


def _explain(
    problem: ErrorDetails, flags: Collection[str], table: Collection[str], file: Path | None
) -> str:
    """Name where the value was given. The value is left out, because it may be a password."""
    cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if not problem["loc"]:
        return cause
    name = str(problem["loc"][0])
    origin = flag_name(name)
    if name not in flags and os.environ.get(variable_name(name)):
        origin = variable_name(name)
    elif name not in flags and name in table:
        origin = f"'{name}' in {file}"
    return f"{origin}: {cause[0].lower()}{cause[1:]}"
