"""What the store derives from a result, besides its claims."""

import json
import sqlite3

from factstream.runtime.digests import digest
from factstream_schemas import Verdict, Version
from factstream_schemas.posts import author_of

PAGE_BYTES = 512
PADDING = bytes(PAGE_BYTES - 35)
"""As long as the part of a row that a page can hold itself. schema.sql says why."""


def dump_version(version: Version) -> str:
    return json.dumps(version, separators=(",", ":"))


def load_version(text: str) -> Version:
    return Version(*json.loads(text))


def author_digest(verdict: Verdict) -> bytes | None:
    author = author_of(verdict)
    return digest(author) if author else None


def replace_matches(database: sqlite3.Connection, message: int, verdict: Verdict) -> None:
    database.execute("DELETE FROM matches WHERE message = ?", [message])
    for stance in {match.stance for match in verdict.fact_checks}:
        database.execute("INSERT INTO matches VALUES (?, ?)", [message, stance])
