"""Publishes a batch of changes, all or none. Any number of writers may do so, with no lock."""

import secrets
import time
from collections.abc import Iterable, Iterator, Sequence

from factstream.evidence.opensearch.client import Client, Json, Rejected
from factstream.evidence.opensearch.manifest import Manifest, read_manifest, update_manifest
from factstream.evidence.opensearch.rows import (
    Entry,
    entries,
    index_definition,
    new_rows,
    origin_term,
)
from factstream.evidence.protocols import Vectors
from factstream.evidence.storage import Change, chunks
from factstream.runtime.errors import FactstreamError

_BUILDS_KEPT = 1000
_ROWS_AT_ONCE = 500
# A writer gives up long before others take it for dead, even if their clocks differ by hours.
_GIVE_UP_SECONDS = 3600
_DEAD_SECONDS = 24 * 3600
WHOLE_FOR_SECONDS = 3600
"""How long a version keeps all its rows after it was the newest."""
# A row is marked as removed before that is published.
_REMOVED_ROWS_SECONDS = _GIVE_UP_SECONDS + WHOLE_FOR_SECONDS

_MARK = "ctx._source.removed_by.add(params.number); ctx._source.removed_at = params.now"
_UNMARK = "ctx._source.removed_by.removeAll(params.numbers)"

_Action = tuple[Json, Json]


class Transaction:
    """Where two change one id, the one that publishes last wins. Its calls block."""

    def __init__(
        self, client: Client, embedding_model: str, changes: Sequence[tuple[Change, Vectors]]
    ) -> None:
        self._client = client
        self._model = embedding_model
        self._changes = changes
        self._began = time.time()
        self._removed: set[Entry] = set()

    def run(self) -> Manifest:
        if read_manifest(self._client) is None:
            self._create_index()
        self._number = update_manifest(self._client, self._begin).last
        self._write(self._additions())
        return update_manifest(self._client, self._publish)

    def _create_index(self) -> None:
        if not (dimension := max(vectors.shape[1] for _, vectors in self._changes)):
            raise _deleted(self._client)
        try:
            self._client.create(index_definition(dimension))
        except Rejected as error:
            raise FactstreamError(f"{error} A new index needs its k-NN plug-in.") from None

    def _begin(self, manifest: Manifest | None) -> Manifest:
        if manifest is None:
            base = 2**61 + secrets.randbits(61)
            manifest = Manifest(embedding_model=self._model, base=base, last=base)
        manifest.require_model(self._model, self._client)
        manifest.last += 1
        manifest.unpublished[manifest.last] = self._began
        return manifest

    def _additions(self) -> Iterator[_Action]:
        for change, vectors in self._changes:
            if change.rows and (entry := self._entry(change)):
                for position, row in enumerate(new_rows(change, entry, vectors)):
                    yield {"create": entry.row(position)}, row

    def _entry(self, change: Change) -> Entry | None:
        return change.new and Entry(change.new, len(change.rows), self._number)

    def _publish(self, manifest: Manifest | None) -> Manifest:
        """What the changes replace is looked up now, since others may have published meanwhile."""
        if manifest is None or not manifest.base < self._number <= manifest.last:
            raise _deleted(self._client)
        self._require_time_left()
        if self._number not in manifest.unpublished:
            return manifest  # An earlier attempt arrived, and its answer did not.
        held = entries(self._client, manifest, [change.id for change, _ in self._changes])
        before, changed, actions = manifest.version, [], list[_Action]()
        for change, _ in self._changes:
            old, new = held.get(change.id), self._entry(change)
            is_same = old and new and old.stored.digest == new.stored.digest
            if change.changes_text:
                actions += self._removal(old)
                for entry, step in ((old, -1), (new, +1)):
                    if entry:
                        manifest.count(entry.stored, entry.passages, step)
                changed += [] if is_same else [change.id]
            elif is_same and old and new:
                origin = {"origin": origin_term(new.stored.origin)}
                actions.append(_update(old.row(0), {"doc": origin}))
        manifest.generation += 1
        del manifest.unpublished[self._number]
        numbers = {"added_by": self._number, "generation": manifest.generation}
        record = {"index": {"_id": f"build-{self._number}"}}, numbers | {"build": [before, changed]}
        self._write([*actions, record])
        self._require_time_left()
        return manifest

    def _removal(self, entry: Entry | None) -> list[_Action]:
        # A second attempt must be quick, or among many writers it would be overtaken again.
        if entry is None or entry in self._removed:
            return []
        self._removed.add(entry)
        script = {"source": _MARK, "params": {"number": self._number, "now": int(time.time())}}
        return [_update(entry.row(at), {"script": script}) for at in range(entry.passages)]

    def _write(self, actions: Iterable[_Action]) -> None:
        for chunk in chunks(actions, _ROWS_AT_ONCE):
            self._client.bulk(
                [line for action in chunk for line in action], self._require_time_left
            )

    def _require_time_left(self) -> None:
        if time.time() - self._began > _GIVE_UP_SECONDS:
            raise FactstreamError(f"a write to {self._client.address} took over an hour.")


def clean_up(client: Client) -> None:
    """Delete what only old versions need, and what killed writers left."""
    now, options = time.time(), {"conflicts": "proceed", "refresh": True}
    manifest = _existing(client, read_manifest(client))
    dead = [number for number, began in manifest.unpublished.items() if now - began > _DEAD_SECONDS]
    long_ago = {"range": {"removed_at": {"lt": int(now - _REMOVED_ROWS_SECONDS)}}}
    needless = [
        {"bool": {"filter": [manifest.published("removed_by"), long_ago]}},
        manifest.visible({"range": {"generation": {"lte": manifest.generation - _BUILDS_KEPT}}}),
        {"terms": {"added_by": dead}},
    ]
    body: Json = {"query": {"bool": {"should": needless}}}
    deleted = client.call("POST", "/_delete_by_query", body, **options)
    if not dead:
        return
    script = {"source": _UNMARK, "params": {"numbers": dead}}
    body = {"query": {"terms": {"removed_by": dead}}, "script": script}
    unmarked = client.call("POST", "/_update_by_query", body, **options)

    def forget(current: Manifest | None) -> Manifest:
        current = _existing(client, current)
        current.unpublished = {n: at for n, at in current.unpublished.items() if n not in dead}
        return current

    # A number that is forgotten counts as published, so no row may still have it.
    if not (deleted["version_conflicts"] or unmarked["version_conflicts"]):
        update_manifest(client, forget)


def _existing(client: Client, manifest: Manifest | None) -> Manifest:
    if manifest is None:
        raise _deleted(client)
    return manifest


def _deleted(client: Client) -> FactstreamError:
    return FactstreamError(f"the index {client.address} was deleted during the build.")


def _update(row: Json, body: Json) -> _Action:
    return {"update": row | {"retry_on_conflict": 20}}, body
