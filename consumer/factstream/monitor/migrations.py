"""Brings a store of an earlier format up to date."""

import sqlite3
from pathlib import Path

from pydantic import TypeAdapter

from factstream.monitor.rows import author_digest, dump_version
from factstream.monitor.search import searchable
from factstream.monitor.wordings import replace_claims
from factstream_schemas import Result, Verdict, Version

CLAIMS_SCHEMA = Path(__file__).with_name("claims.sql")
_RESULT: TypeAdapter[Result] = TypeAdapter(Result)


def from_version_1(database: sqlite3.Connection) -> None:
    """Results were ranked by their offset alone."""
    run = database.execute
    run("ALTER TABLE state ADD topic_ids TEXT NOT NULL DEFAULT ''")
    for table in ("messages", "corrections", "gone"):
        run(f"ALTER TABLE {table} ADD version TEXT NOT NULL DEFAULT ''")
    for name, function in {
        "of_result": lambda record: dump_version(Version.of(_RESULT.validate_json(record))),
        "of_offset": lambda offset: dump_version(Version(offset)),
    }.items():
        database.create_function(name, 1, function)
    run("UPDATE messages SET version = (SELECT of_result(verdict) FROM texts WHERE message = id)")
    run("UPDATE corrections SET version = of_result(correction)")
    run("UPDATE gone SET version = of_offset(source_offset)")
    for table in ("messages", "corrections", "gone"):
        run(f"ALTER TABLE {table} DROP source_offset")


def from_version_2(database: sqlite3.Connection) -> None:
    """No verdict had fact-checks, so their table starts empty. Words were split by other rules."""
    database.execute(
        "CREATE TABLE matches (message INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE, "
        "stance TEXT NOT NULL, PRIMARY KEY (message, stance)) WITHOUT ROWID"
    )
    database.create_function(
        "searchable", 1, lambda record: searchable(Verdict.model_validate_json(record))
    )
    database.execute("UPDATE texts SET words = searchable(verdict)")


def from_version_3(database: sqlite3.Connection) -> None:
    """Only refuted claims were kept, and rules grouped them. A model now groups them anew."""
    run = database.execute
    run("DROP TABLE claims")
    run("ALTER TABLE messages ADD author BLOB")
    run("ALTER TABLE messages ADD is_reviewed INTEGER NOT NULL DEFAULT 0")
    run("CREATE INDEX messages_by_author ON messages (author, checked_at) WHERE author IS NOT NULL")
    # executescript() would commit what is done so far.
    for statement in CLAIMS_SCHEMA.read_text(encoding="utf-8").split(";\n"):
        run(statement)
    for message, record in run("SELECT message, verdict FROM texts"):
        verdict = Verdict.model_validate_json(record)
        (posted_at,) = run(
            "UPDATE messages SET author = ?, is_reviewed = ? WHERE id = ? RETURNING posted_at",
            [author_digest(verdict), verdict.review is not None, message],
        ).fetchone()
        replace_claims(database, message, verdict, posted_at)


MIGRATIONS = {1: from_version_1, 2: from_version_2, 3: from_version_3}
