"""A set's own corpus.jsonl, and the fact-checks that it is matched against."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from factstream.checker.settings import CheckerSettings
from factstream.evaluate.cases import NO_ANSWER, Case, Kind
from factstream.evaluate.files import json_objects
from factstream.evidence.build import build_index
from factstream.evidence.ingest.corpus import Corpus, read_corpus
from factstream.evidence.ingest.fact_checks import fact_check_from, note_on_date
from factstream.evidence.protocols import Document, FactCheck
from factstream.evidence.settings import IndexSettings
from factstream.evidence.stores import storage_of
from factstream.runtime.errors import FactstreamError

logger = logging.getLogger(__name__)

CORPUS = "corpus.jsonl"


def read_evidence(
    folder: Path, cases: Sequence[Case], fact_checks: Path | None
) -> list[Document] | None:
    """Return all that the run would index. Cases with `match_ids` have a corpus of fact-checks."""
    documents = []
    if (path := folder / CORPUS).exists():
        read = _read_fact_checks if cases[0].kind == Kind.MATCHING else read_documents
        documents += read(path)
    if fact_checks:
        documents += _read_fact_checks(fact_checks)
    return documents or None


def meets_fact_checks(
    cases: Sequence[Case], corpus: Sequence[Document] | None, settings: IndexSettings
) -> bool:
    """Say whether the cases will meet fact-checks. Raise if they need some that they will not."""
    known = {document.id for document in corpus or () if isinstance(document, FactCheck)}
    totals = settings.index and storage_of(settings).totals()
    # An index that is not there is for the checker to report.
    has_any = (not totals or totals.fact_checks > 0) if settings.index else bool(known)
    if not has_any and cases[0].kind == Kind.UNLABELLED:
        raise FactstreamError(f"{NO_ANSWER}, unless the set is checked against fact-checks")
    if not has_any and cases[0].kind == Kind.MATCHING:
        raise FactstreamError(
            f"there are no fact-checks to match: put them in {CORPUS} beside the cases, or name "
            "--fact-checks or an --index that has them"
        )
    for case in cases if known else ():
        if missing := [id_ for id_ in case.match_ids or () if id_ not in known]:
            raise FactstreamError(f"case {case.id!r}: no fact-check has the id {missing[0]!r}")
    return has_any


def read_documents(path: Path) -> list[Document]:
    corpus = read_corpus([path])
    if corpus.problems:
        raise FactstreamError(corpus.problems[0])
    if not corpus.documents:
        raise FactstreamError(f"{path} has no documents")
    return corpus.documents


def _read_fact_checks(path: Path) -> list[Document]:
    """Read them as `factstream index` does. A set's corpus may also have each claim as `text`."""
    rows = list(json_objects(path)) if path.name == CORPUS else []
    if rows and all("text" in row for _, row in rows):
        corpus = Corpus()
        for number, row in rows:
            place = f"{path}, line {number}"
            if note := note_on_date(row):
                logger.warning("%s: %s.", place, note)
            try:
                corpus.add(fact_check_from({"claim": row["text"]} | row), place, path)
            except ValueError as error:
                raise FactstreamError(f"{place}: {error}") from error
        return corpus.documents
    checks: list[Document] = [d for d in read_documents(path) if isinstance(d, FactCheck)]
    if not checks:
        raise FactstreamError(f"{path} has no fact-checks. Name the column of claims 'claim'.")
    return checks


async def index_documents(
    documents: Sequence[Document],
    folder: Path,
    settings: CheckerSettings,
    on_progress: Callable[[int], None] = lambda documents_read: None,
) -> None:
    from factstream.engines.local.embedding import load_for_indexing

    embedder, scheduler = await asyncio.to_thread(
        load_for_indexing, settings.embedding_model, settings.device, settings.cpu_runtime
    )
    try:
        await build_index(folder, documents, embedder, on_progress=on_progress)
    finally:
        await scheduler.close()
