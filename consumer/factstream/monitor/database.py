"""The store's file: its format version, its one writer and its readers."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from factstream.monitor.migrations import CLAIMS_SCHEMA, MIGRATIONS
from factstream.monitor.rows import PAGE_BYTES
from factstream.runtime.errors import FactstreamError

# Raise it also when claims are grouped or words are split differently, since both are stored.
FORMAT_VERSION = 4
_SCHEMA = Path(__file__).with_name("schema.sql")
_BUSY_SECONDS = 2


class Owner(NamedTuple):
    """Whose store it is. Each refuses another's, whose results it would take away."""

    name: str
    flag: str
    application_id: int
    new_store: str
    """What comes of starting with an empty one."""


MONITOR = Owner(
    "monitor", "--monitor-store", int.from_bytes(b"fsmo"), "a new store fills from the topics"
)


@contextmanager
def writing(path: Path, owner: Owner = MONITOR) -> Iterator[sqlite3.Connection]:
    """Open the store, or create it. Any other file is refused and left as it is."""
    with ExitStack() as stack:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            require_owner(path, owner)
            stack.enter_context(FileLock(f"{path}.lock", timeout=0))
            if is_new := not (path.exists() and path.stat().st_size):
                path.touch()
                path.chmod(0o600)
            database = stack.enter_context(closing(_connect(path, "mode=rw")))
            if is_new:
                database.executescript(
                    f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL; BEGIN;"
                    f"PRAGMA application_id = {owner.application_id};"
                    f"PRAGMA user_version = {FORMAT_VERSION};"
                    f"{_SCHEMA.read_text(encoding='utf-8')}"
                    f"{CLAIMS_SCHEMA.read_text(encoding='utf-8')} COMMIT;"
                )
            database.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON; PRAGMA cache_size = -64000;"
                "PRAGMA wal_autocheckpoint = 20000;"
            )
            (stored,) = database.execute("PRAGMA user_version").fetchone()
            for version in range(stored, FORMAT_VERSION):
                with database:
                    database.execute("BEGIN")
                    MIGRATIONS[version](database)
                    database.execute(f"PRAGMA user_version = {version + 1}")
        except Timeout:
            raise FactstreamError(
                f"another {owner.name} is using {path}. Stop it, or name another {owner.flag}."
            ) from None
        except (OSError, sqlite3.Error) as error:
            raise FactstreamError(
                f"cannot open the store {path}: {getattr(error, 'strerror', error)}. "
                f"Name another {owner.flag}."
            ) from None
        yield database


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield a snapshot. Keep it briefly: deleted text stays in the log while one is open."""
    with closing(_connect(path, "mode=ro")) as database:
        database.executescript(f"PRAGMA mmap_size = {2**31}; BEGIN;")
        yield database


def _connect(path: Path, options: str) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?{options}"
    database = sqlite3.connect(address, _BUSY_SECONDS, uri=True, check_same_thread=False)
    database.row_factory = sqlite3.Row
    database.execute("PRAGMA temp_store = MEMORY")  # A sort must not leave text in a file.
    return database


def require_owner(path: Path, owner: Owner) -> None:
    if not path.exists():
        return
    # SQLite itself would tidy up a file that it opens, so the header is read directly.
    with path.open("rb") as file:
        header = file.read(100)
    version, application = int.from_bytes(header[60:64]), int.from_bytes(header[68:72])
    is_ours = header.startswith(b"SQLite format 3") and application == owner.application_id
    if header and not is_ours:
        raise FactstreamError(f"{path} is not a {owner.name}'s store. Name another {owner.flag}.")
    if header and not 1 <= version <= FORMAT_VERSION:
        raise FactstreamError(
            f"the store {path} has format version {version}, and this factstream reads up to "
            f"{FORMAT_VERSION}. Delete it, or name another {owner.flag}: {owner.new_store}."
        )
