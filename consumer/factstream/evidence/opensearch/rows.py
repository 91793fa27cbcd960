"""How passages and fact-checks are stored. A document's first row also describes the document."""

import json
from collections.abc import Callable, Collection, Iterator
from dataclasses import asdict
from typing import NamedTuple

from factstream.evidence.index.words import stems_of
from factstream.evidence.opensearch.client import Client, Json
from factstream.evidence.opensearch.manifest import FORMAT, Manifest
from factstream.evidence.protocols import FactCheck, Hit, Vectors
from factstream.evidence.storage import Change, Origin, Stored, passage_key

_PAGE = 1000


class Part(NamedTuple):
    """Each has its own fields, so that no search for evidence finds a claim that is rated false."""

    words: str
    vector: str
    routing: Json


PASSAGES = Part("words", "vector", {})
# One shard has them all, so that a search for them asks no other.
FACT_CHECKS = Part("claim_words", "claim_vector", {"routing": "fact-checks"})
IS_FIRST: Json = {"term": {"position": 0}}


def index_definition(dimension: int) -> Json:
    """Shards and replicas are left to the cluster's index templates."""
    # The words are stemmed before they are sent, by the analyser of the folder index.
    words = {"type": "text", "analyzer": "whitespace", "index_options": "freqs"}
    graph = {"name": "hnsw", "engine": "lucene", "parameters": {"m": 32, "ef_construction": 128}}
    vector = {"type": "knn_vector", "dimension": dimension, "space_type": "innerproduct"}
    fields = {
        **{name: {"type": "keyword"} for name in ("id", "origin")},
        **{
            name: {"type": "long"}
            for name in ("position", "added_by", "removed_by", "removed_at", "generation")
        },
        **{part.words: words for part in (PASSAGES, FACT_CHECKS)},
        **{part.vector: vector | {"method": graph} for part in (PASSAGES, FACT_CHECKS)},
    }
    mappings = {"_meta": {"factstream": FORMAT}, "dynamic": False, "properties": fields}
    return {"settings": {"index.knn": True}, "mappings": mappings}


class Entry(NamedTuple):
    """A document as it is stored."""

    stored: Stored
    passages: int
    added_by: int

    def row(self, position: int) -> Json:
        """Return the address of one of its rows."""
        key = passage_key(self.stored.digest, position)
        return {"_id": f"{self.added_by}-{key}", **_part(self.stored).routing}


def new_rows(change: Change, entry: Entry, vectors: Vectors) -> Iterator[Json]:
    part = _part(entry.stored)
    first = {
        "origin": origin_term(entry.stored.origin),
        "document": [entry.stored.digest.hex(), entry.stored.is_fact_check, entry.passages],
    }
    for position, ((_, hit), vector) in enumerate(zip(change.rows, vectors, strict=True)):
        yield {
            "id": change.id,
            "position": position,
            "added_by": entry.added_by,
            "removed_by": [],
            "passage": asdict(hit),
            part.words: " ".join(stems_of(hit.titled_text)),
            part.vector: vector,
            **({} if position else first),
        }


def hit_of(row: Json) -> Hit:
    fields = row["_source"]["passage"]
    return FactCheck(**fields) if "rating" in fields else Hit(**fields)


def key_of(row: Json) -> int:
    return int(row["_id"].partition("-")[2])


def origin_term(origin: Origin | None) -> str:
    """Unlike orjson, json can write a file name that is not UTF-8."""
    return json.dumps(origin)


def origin_of(term: str) -> Origin | None:
    return Origin(*fields) if (fields := json.loads(term)) else None


def entries(client: Client, manifest: Manifest, ids: Collection[str]) -> dict[str, Entry]:
    """Look up at most some thousands of ids."""
    query = manifest.visible(IS_FIRST, {"terms": {"id": list(ids)}})
    fields = ["id", "document", "origin", "added_by"]
    found = {}
    for row in client.search({"query": query, "size": len(ids), "_source": fields})["hits"]["hits"]:
        id_, (digest, is_fact_check, passages), origin, added_by = map(row["_source"].get, fields)
        stored = Stored(bytes.fromhex(digest), is_fact_check, origin_of(origin))
        found[id_] = Entry(stored, passages, added_by)
    return found


def scan(
    search: Callable[[Json], Json], query: Json, sort: Json, fields: list[str], page: int = _PAGE
) -> Iterator[Json]:
    """Yield all the rows. No two may sort alike."""
    body = {"query": query, "sort": [sort], "_source": fields, "size": page}
    while True:
        yield from (rows := search(body)["hits"]["hits"])
        if len(rows) < page:
            return
        body["search_after"] = rows[-1]["sort"]


def _part(stored: Stored) -> Part:
    return FACT_CHECKS if stored.is_fact_check else PASSAGES
