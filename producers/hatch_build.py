"""Adds to the client what lies outside its folder in a clone. An sdist already holds it."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SchemasHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not Path(self.root, "factstream_schemas").is_dir():
            build_data["force_include"] |= {
                "../schemas/factstream_schemas": "factstream_schemas",
                "../LICENSE": "factstream_schemas/LICENSE",
            }
