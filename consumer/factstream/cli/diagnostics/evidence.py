"""Does the index open, can web searches be counted, and does Wikipedia answer?"""

import os
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from platformdirs import user_state_path

from factstream.cli.diagnostics.diagnosis import Diagnosis
from factstream.evidence.settings import EvidenceSettings
from factstream.evidence.stores import live_index
from factstream.evidence.web.wikipedia import Wikipedia
from factstream.runtime.metrics import CheckerMetrics

_SECONDS = 20


def check_index(settings: EvidenceSettings) -> Iterator[Diagnosis]:
    if live := live_index(settings):
        index = live.current
        index.by_words("test", 1, "bm25")  # In OpenSearch, a search needs its own permission.
        yield Diagnosis(
            "ok", "index", f"{settings.index}: {index.summary}, version {index.version}."
        )
    elif settings.web_search:
        yield Diagnosis("skip", "index", "None is set.")
    else:
        cause = "None is set, so only messages with their own evidence are checked. Set --index."
        yield Diagnosis("note", "index", cause)


def check_web(settings: EvidenceSettings) -> Iterator[Diagnosis]:
    if not settings.web_search:
        return
    file = settings.web_usage_file or user_state_path("factstream") / "web-usage.sqlite"
    file = file.expanduser()
    if file.is_dir() or not can_create_in(file.parent) or _is_read_only(file):
        cause = f"cannot count searches in {file}. Set --web-usage-file to a writable file."
        yield Diagnosis("FAIL", "web", cause)
    elif settings.web_search != "wikipedia":
        untried = f"{settings.web_search} was not asked. A worker tests it when it starts."
        yield Diagnosis("note", "web", f"Searches are counted in {file}. {untried}")


async def check_wikipedia(settings: EvidenceSettings) -> AsyncIterator[Diagnosis]:
    """Its question is free, and holds no text."""
    if settings.web_search != "wikipedia":
        return
    impatient = {"web_attempts": 1, "web_timeout": min(_SECONDS, settings.web_timeout)}
    wiki = Wikipedia(settings.model_copy(update=impatient), CheckerMetrics())
    try:
        yield Diagnosis("ok", "wiki", f"{await wiki.describe_site()}.")
    finally:
        await wiki.close()


def can_create_in(folder: Path) -> bool:
    """Say whether the folder could be made and written to, without trying."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    return nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)


def _is_read_only(file: Path) -> bool:
    return file.exists() and not os.access(file, os.W_OK)
