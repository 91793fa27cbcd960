"""Turns docstrings and models into Markdown."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode

from factstream_schemas import Message

ROOT = Path(__file__).parents[2]
_PACKAGES = {
    "factstream": "consumer",
    "factstream_producers": "producers",
    "factstream_schemas": "schemas",
}
Schema = dict[str, Any]


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(c.replace('|', '&#124;') for c in line)} |" for line in lines)


def codes(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def details(module: str) -> str:
    """Return a module's docstring without its first line, which is for those who read the code."""
    _, rest = (ast.get_docstring(_source(module)) or "").split("\n\n", 1)
    return rest


def documented_constants(module: str) -> Iterator[tuple[Any, str]]:
    """Yield the value and the docstring of each constant or enum member that has one."""
    for scope in ast.walk(_source(module)):
        if isinstance(scope, ast.Module | ast.ClassDef):
            for pair in pairwise(scope.body):
                match pair:
                    case ast.Assign(value=ast.Constant(value)), ast.Expr(ast.Constant(str(text))):
                        yield value, text


def model_sections(
    model: type[BaseModel], seen: set[str], without: type[BaseModel] = BaseModel
) -> Iterator[str]:
    """Describe a model, and then those inside it that are not `seen` yet."""
    # As input, a message's evidence has too many forms for a table.
    mode: JsonSchemaMode = "serialization" if model is Message else "validation"
    schema = model.model_json_schema(mode=mode)
    inherited = set(without.model_fields) - set(model.__annotations__)
    schema["properties"] = {k: v for k, v in schema["properties"].items() if k not in inherited}
    yield from _sections(schema, schema.get("$defs", {}), seen)


def _sections(schema: Schema, definitions: Schema, seen: set[str]) -> Iterator[str]:
    seen.add(schema["title"])
    inner: list[Schema] = []
    rows = [
        [f"`{name}`", _type(field, definitions, inner), field.get("description", "")]
        for name, field in schema["properties"].items()
    ]
    yield f"### {schema['title']}"
    yield schema.get("description", "")
    yield table(["Field", "Type", "Meaning"], rows)
    for part in inner:
        if part["title"] not in seen:
            yield from _sections(part, definitions, seen)


def _type(schema: Schema, definitions: Schema, inner: list[Schema]) -> str:
    """Name the type, and add the models that it holds to `inner`."""
    match schema:
        case {"$ref": reference}:
            return _type(definitions[reference.rpartition("/")[2]], definitions, inner)
        case {"anyOf": options}:
            return " or ".join(_type(option, definitions, inner) for option in options)
        case {"enum": values}:
            return codes(values)
        case {"const": value}:
            return codes([value])
        case {"items": item}:
            return f"list of {_type(item, definitions, inner)}"
        case {"properties": _, "title": title}:
            inner.append(schema)
            return str(title)
    return str(schema.get("format") or schema.get("type", "any"))


def _source(module: str) -> ast.Module:
    """Parsing spares the import of the model libraries."""
    path = ROOT.joinpath(_PACKAGES[module.partition(".")[0]], *module.split("."))
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return ast.parse(file.read_text(encoding="utf-8"))
