"""Build or update an evidence index.

Reads JSON Lines, CSV, text, Markdown, HTML, PDF, Word and published fact-checks. A document
replaces the one with its id, and what a folder no longer has is removed. Running workers pick the
change up. A folder takes it whole or not at all. OpenSearch takes it in batches, from any number of
machines, and a run that was stopped goes on when it is run again.

Exits with 1 if a feed or one of its pages could not be fetched, and the rest was indexed.
"""

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AsyncExitStack
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

from pydantic import Field

from factstream.cli.feeds import interval, is_address, repeat, report_sources
from factstream.cli.inputs import ENCODING_HINT, add_encoding_argument, counted
from factstream.cli.terminal import printable, progress_bar, report, stdout
from factstream.engines.local.settings import CpuRuntime, LocalEngineSettings
from factstream.evidence.feeds.settings import FeedSettings
from factstream.evidence.ratings import Truth, truth_of
from factstream.evidence.settings import IndexSettings
from factstream.runtime.errors import FactstreamError

if TYPE_CHECKING:
    from factstream.evidence.build import BuildReport, FetchedChanges
    from factstream.evidence.ingest.corpus import Corpus
    from factstream.evidence.protocols import Document, NamedEmbedder
    from factstream.evidence.storage import Storage

_PROBLEMS_SHOWN = 20
_RATINGS_SHOWN = 8


class Settings(FeedSettings, IndexSettings):
    device: Annotated[str, LocalEngineSettings.model_fields["device"]] = "auto"
    cpu_runtime: Annotated[CpuRuntime, LocalEngineSettings.model_fields["cpu_runtime"]] = "openvino"
    mount_name: str = Field(
        "",
        description="Tells apart folders that are mounted in turn at one path. A folder's mirror "
        "removes only what was indexed under the same name.",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        metavar="SOURCE",
        help="a corpus, a page, a folder of pages, or the address of an "
        "RSS or Atom feed, a sitemap or a ClaimReview feed",
    )
    parser.add_argument(
        "--every", type=interval, metavar="TIME", help="repeat until stopped, such as every 15m"
    )
    parser.add_argument(
        "--remove",
        action="append",
        default=[],
        metavar="ID",
        help="remove the document with this id; can be repeated",
    )
    add_encoding_argument(parser)
    either = parser.add_mutually_exclusive_group()
    either.add_argument(
        "--prune", action="store_true", help="remove every document that is not in these sources"
    )
    either.add_argument(
        "--skip-unreadable",
        action="store_true",
        help="index the rest when some lines or files cannot be read",
    )
    parser.add_argument(
        "--keep-missing",
        action="store_true",
        help="keep the documents that a folder or a sitemap no longer has",
    )
    parser.add_argument(
        "--lucene",
        action="store_true",
        help="also keep a Lucene index, for the lucene-bm25 and rm3 retrievers",
    )
    parser.add_argument(
        "--compact",
        action="store_true",
        help="erase all that was removed or replaced from the files of a large index",
    )


async def run(settings: Settings, arguments: argparse.Namespace) -> int:
    from factstream.evidence.stores import storage_of

    storage = storage_of(settings, arguments.lucene, arguments.compact)
    if not (arguments.files or _changes_without_sources(arguments)):
        raise FactstreamError("name the files, folders or feeds to index, or an id to --remove")
    if arguments.prune and arguments.keep_missing:
        raise FactstreamError("--prune removes what --keep-missing would keep: give one of them")
    if arguments.every and (arguments.remove or not arguments.files):
        raise FactstreamError("--every needs files, folders or feeds, and cannot repeat --remove")
    if not arguments.files and storage.totals() is None:
        raise FactstreamError(f"there is no index in {settings.index} to change")
    # Mistakes are reported before the seconds that a model takes to load.
    storage.require_buildable(settings.embedding_model)
    async with AsyncExitStack() as cleanup:
        update = _Update(storage, settings, arguments, cleanup)
        if arguments.every:
            await repeat(update.run, arguments.every)
        return await update.run()


def _changes_without_sources(arguments: argparse.Namespace) -> bool:
    return bool(arguments.remove or arguments.lucene or arguments.compact)


class _Update:
    """Reads the sources, and changes the index. The model is loaded once, when first needed."""

    def __init__(
        self,
        storage: "Storage",
        settings: Settings,
        arguments: argparse.Namespace,
        cleanup: AsyncExitStack,
    ) -> None:
        from urllib.request import getproxies

        from factstream.evidence.feeds.addresses import SourceAddress
        from factstream.evidence.feeds.fetcher import Network

        self._storage, self._settings, self._arguments = storage, settings, arguments
        self._cleanup = cleanup
        self._files = [Path(name) for name in arguments.files if not is_address(name)]
        self._sources = [SourceAddress(name) for name in arguments.files if is_address(name)]
        proxy = settings.feed_proxy
        self._network = Network(proxy=proxy.get_secret_value() if proxy else None)
        if self._sources and not proxy and getproxies().keys() & {"http", "https", "all"}:
            report("The system's proxy is not used for feeds, unless you give it as --feed-proxy.")

    async def run(self) -> int:
        from factstream.evidence.feeds.sources import fetch_sources
        from factstream.evidence.ingest.corpus import read_corpus

        settings, arguments = self._settings, self._arguments
        corpus = read_corpus(self._files, arguments.encoding, settings.mount_name)
        _report_unread(corpus, arguments.skip_unreadable)
        if self._files and not corpus:
            raise FactstreamError(f"found no documents in {', '.join(map(str, self._files))}")
        if self._sources:
            report(f"Fetching {counted(len(self._sources), 'source')}.")
        fetched = await fetch_sources(
            self._sources,
            self._storage,
            settings,
            self._network,
            keep_missing=arguments.keep_missing,
        )
        report_sources(fetched)
        if arguments.prune and not fetched.may_prune:
            report("Nothing is pruned, since a source that failed has never been read.")
        changes = fetched.begin()
        built = await self._build(corpus, changes, arguments.prune and fetched.may_prune)
        fetched.remember()
        ratings = _ratings_summary(chain(corpus, changes.documents), settings.ratings)
        for line in (_summary(str(settings.index), built), *ratings):
            stdout.print(printable(line), soft_wrap=True)
        return 1 if fetched.has_failures else 0

    async def _build(
        self, corpus: "Corpus", changes: "FetchedChanges", prune: bool
    ) -> "BuildReport":
        from factstream.evidence.build import BuildReport, build_index

        arguments, total = self._arguments, len(corpus) + len(changes.documents)
        if not (total or changes.withdrawn or prune or _changes_without_sources(arguments)):
            if (totals := self._storage.totals()) is None:
                raise FactstreamError("no source gave a document, so no index was made")
            return BuildReport(size=totals.size, version=totals.version)
        embedder = self._embedder
        with progress_bar() as bar:
            task = bar.add_task("Indexing documents", total=total)
            return await build_index(
                self._storage,
                corpus,
                embedder,
                remove=arguments.remove,
                prune=prune,
                keep_missing=arguments.keep_missing,
                fetched=changes,
                on_progress=lambda read: bar.update(task, completed=read),
            )

    @cached_property
    def _embedder(self) -> "NamedEmbedder":
        from factstream.engines.local.embedding import load_for_indexing

        settings = self._settings
        embedder, scheduler = load_for_indexing(
            settings.embedding_model, settings.device, settings.cpu_runtime
        )
        self._cleanup.push_async_callback(scheduler.close)
        return embedder


def _report_unread(corpus: "Corpus", skip: bool) -> None:
    if others := corpus.passed_over:
        kinds = ", ".join(sorted({file.suffix.lower() or file.name for file in others})[:10])
        report(
            f"Passed over {len(others):,} of the files ({kinds}). In a folder, only text, "
            "Markdown, HTML, PDF, Word, JSON Lines and fact-checks are read."
        )
    for lines in (corpus.notes, corpus.problems):
        for line in lines[:_PROBLEMS_SHOWN]:
            report(line)
        if (more := lines.total - _PROBLEMS_SHOWN) > 0:
            report(f"... and {more:,} more")
    if corpus.is_garbled:
        report(ENCODING_HINT)
    if corpus.problems and not skip:
        raise FactstreamError(
            "nothing was indexed. Fix the above, or leave it out with --skip-unreadable."
        )


def _summary(index: str, built: "BuildReport") -> str:
    changes = {
        "added": built.added,
        "replaced": built.replaced,
        "removed": built.removed,
        "unchanged": built.unchanged,
        "without text": built.empty,
    }
    done = ", ".join(f"{count:,} {change}" for change, count in changes.items() if count)
    return f"{done or 'No document changed'}. {index} has {built.size}, version {built.version}."


def _ratings_summary(
    documents: Iterable["Document"], overrides: Mapping[str, Truth]
) -> Iterator[str]:
    from factstream.evidence.protocols import FactCheck

    ratings = Counter(check.rating for check in documents if isinstance(check, FactCheck))
    by_truth: dict[str, Counter[str]] = {truth: Counter() for truth in get_args(Truth)}
    for rating, count in ratings.items():
        if rating:
            by_truth[truth_of(rating, overrides)][rating] = count
    counts = {truth: found.total() for truth, found in by_truth.items()}
    counts["with no rating"] = ratings[None]
    if ratings:
        yield f"Fact-checks read: {', '.join(f'{n:,} {name}' for name, n in counts.items() if n)}."
    if unknown := by_truth["unknown"].most_common(_RATINGS_SHOWN):
        yield "These unknown ratings never refute or support, unless --ratings gives their meaning:"
        for rating, count in unknown:
            yield f"{count:>7,}  {rating[:70]}{'…' * (len(rating) > 70)}"
