"""Records which file each document was read from, so that a folder can be mirrored."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from factstream.evidence.index.formats import read_versioned
from factstream.evidence.storage import Origin

_FORMAT = 1
_FILE = "origins.json"

Origins = dict[str, Origin]
"""By the document's id. One that came from no file is absent."""


def read_origins(generation: Path) -> Origins | None:
    """Return None if the generation has no such record."""
    return read_versioned(generation / _FILE, _FORMAT, _origins)


def _origins(fields: dict[str, Any]) -> Origins:
    mounts = {id_: name for name, ids in fields.get("mounts", {}).items() for id_ in ids}
    return {
        id_: Origin(path, mounts.get(id_, ""))
        for path, ids in fields["files"].items()
        for id_ in ids
    }


def write_origins(generation: Path, origins: Origins) -> None:
    files, mounts = defaultdict(list), defaultdict(list)
    for document_id, origin in origins.items():
        files[origin.file].append(document_id)
        if origin.mount:
            mounts[origin.mount].append(document_id)
    # Unlike orjson, json can write a file name that is not UTF-8.
    text = json.dumps({"format": _FORMAT, "files": files, "mounts": mounts})
    (generation / _FILE).write_text(text, encoding="ascii")
