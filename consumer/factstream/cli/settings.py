"""Reads settings from flags, then FACTSTREAM_* variables, then a TOML file."""

import os
import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic_settings import BaseSettings, EnvSettingsSource

from factstream.runtime.errors import FactstreamError
from factstream_producers import InputError
from factstream_producers.files import read_whole

ENV_PREFIX = "FACTSTREAM_"
Model = TypeVar("Model", bound=BaseModel)

_MAX_FILE_CHARACTERS = 1_000_000
_BACKSLASH = "Put text that has backslashes in single quotes."
_HINTS = {
    "[“”‘’]": "Use straight quotes.",
    "\xa0": "That line has a no-break space.",
    "^```": "Remove the code fence.",
    r"\\": _BACKSLASH,
}


def load_settings(
    model: type[Model], flags: Mapping[str, Any], file: Path | None, known: Collection[str]
) -> Model:
    """Build `model`. One file serves all commands, so only a name not in `known` is an error."""
    variables = (name for name in os.environ if name.startswith(ENV_PREFIX))
    _refuse_unknown(variables, [variable_name(name) for name in known], "the environment")
    from_file = _read_toml(file) if file else {}
    _refuse_unknown(from_file, known, str(file))
    if file:
        _refuse_mangled_paths(from_file, model, file)
    from_variables = _read_variables(model)

    values = {**from_file, **from_variables, **flags}
    try:
        return model.model_validate(
            {
                name: _split_list(values[name], field)
                for name, field in model.model_fields.items()
                if name in values
            }
        )
    except ValidationError as error:
        origins = (
            {name: f"'{name}' in {file}" for name in from_file}
            | {name: variable_name(name) for name in from_variables}
            | {name: flag_name(name) for name in flags}
        )
        raise FactstreamError(_explain(error, origins)) from None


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


def _split_list(value: Any, field: FieldInfo) -> Any:
    if isinstance(value, str) and is_list(field):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


def _read_variables(model: type[BaseModel]) -> dict[str, Any]:
    as_text: dict[str, Any] = dict.fromkeys(model.model_fields, (str, ""))
    variables = create_model("Variables", __base__=BaseSettings, **as_text)
    return EnvSettingsSource(variables, env_prefix=ENV_PREFIX, env_ignore_empty=True)()


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        text = read_whole(file, _MAX_FILE_CHARACTERS)
        table = tomllib.loads(text)
    except InputError as error:
        raise FactstreamError(f"cannot read the settings file {file}: {error}") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FactstreamError(f"{file} is not valid TOML: {error}.{_hint(text, error)}") from None
    return {name.replace("-", "_").lower(): value for name, value in table.items()}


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


def _explain(error: ValidationError, origins: Mapping[str, str]) -> str:
    # The value is left out, because it may be a password.
    problems = []
    for problem in error.errors():
        cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
        if problem["loc"]:
            name = str(problem["loc"][0])
            cause = f"{origins.get(name, flag_name(name))}: {cause[0].lower()}{cause[1:]}"
        problems.append(cause)
    return "; ".join(problems) + "."
