"""The one document that says which rows of an index count.

Every change is a numbered transaction. A row has the number of the one that added it, and of
those that removed it, and neither takes effect until the manifest lists that number as published.
So a manifest stands for one unchanging version, however many writers are at work or were killed.
"""

from collections.abc import Callable
from hashlib import sha256
from itertools import pairwise

import orjson
from pydantic import Field, ValidationError

from factstream.evidence.opensearch.client import (
    Client,
    Json,
    Misconfigured,
    NoSuchIndex,
    Rejected,
)
from factstream.evidence.storage import Totals

FORMAT = 1
_ID = "factstream-manifest"
_CONFLICT = "version_conflict_engine_exception"


class Manifest(Totals):
    format: int = FORMAT
    base: int
    """Transactions are numbered on from here. It is random, and so tells an index from another
    that later takes its name."""
    last: int
    unpublished: dict[int, float] = Field(default_factory=dict)
    """When each of these transactions began."""
    generation: int = 0
    """How many were published."""

    @property
    def version(self) -> str:
        identity = ("opensearch", self.format, self.embedding_model, self.content)
        return sha256(orjson.dumps(identity)).hexdigest()[:16]

    def published(self, field: str) -> Json:
        """Match the rows that have a published transaction's number in that field."""
        bounds = pairwise([self.base, *sorted(self.unpublished), self.last + 1])
        runs = [{"range": {field: {"gt": a, "lt": b}}} for a, b in bounds if b - a > 1]
        return {"bool": {"should": runs}} if runs else {"match_none": {}}

    def visible(self, *filters: Json) -> Json:
        """Match the rows of this version that pass the filters."""
        added, removed = self.published("added_by"), self.published("removed_by")
        return {"bool": {"filter": [added, *filters], "must_not": removed}}

    def require_model(self, name: str, client: Client) -> None:
        if name != self.embedding_model:
            raise Misconfigured(
                f"the index {client.address} was built with the embedding model "
                f"'{self.embedding_model}', but embedding_model is '{name}'. Set it back, or "
                "build an index under a new name."
            )


def read_manifest(client: Client) -> Manifest | None:
    """Return None if nothing has been published."""
    try:
        manifest, _ = _read(client)
    except NoSuchIndex:
        return None
    return manifest if manifest and manifest.generation else None


def update_manifest(client: Client, change: Callable[[Manifest | None], Manifest]) -> Manifest:
    """Write what `change` returns. It is called again if another writer came in between."""
    while True:
        old, unchanged = _read(client)
        new = change(old)
        try:
            client.call(
                "PUT", f"/_doc/{_ID}", {"manifest": new.model_dump(mode="json")}, **unchanged
            )
        except Rejected as error:
            if error.kind != _CONFLICT:
                raise
        else:
            return new


def _read(client: Client) -> tuple[Manifest | None, Json]:
    """Also return the condition on which it can be replaced."""
    answer = client.call("GET", f"/_doc/{_ID}")
    try:
        if not answer["found"]:
            [index] = client.call("GET", "/_mapping").values()
            _require_format(client, index["mappings"]["_meta"]["factstream"])
            return None, {"op_type": "create"}
        fields = answer["_source"]["manifest"]
        _require_format(client, fields["format"])
        unchanged = {"if_seq_no": answer["_seq_no"], "if_primary_term": answer["_primary_term"]}
        return Manifest.model_validate(fields), unchanged
    except (KeyError, TypeError, ValidationError):
        raise Misconfigured(
            f"{client.address} exists and is not a factstream index. Give a new name."
        ) from None


def _require_format(client: Client, found: object) -> None:
    if found != FORMAT:
        raise Misconfigured(
            f"the index {client.address} has format {found}, and this factstream reads format "
            f"{FORMAT}. Upgrade it, or build an index under a new name."
        )
