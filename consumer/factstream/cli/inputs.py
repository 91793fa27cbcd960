"""The FILE arguments that `check` and `produce` share."""

import argparse
import asyncio
import threading
from collections import Counter
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, suppress
from pathlib import Path
from typing import TypeVar

from factstream.cli.terminal import report
from factstream.runtime.urls import with_shown_urls
from factstream_producers import InputError
from factstream_producers.errors import GarbledText
from factstream_producers.files import Entry, MessageFiles
from factstream_producers.readers import FormatSettings, Skip
from factstream_schemas import Message

ENCODING_HINT = (
    "If the file has another encoding, name it with --encoding, such as windows-1252, "
    "windows-1250 or mac-roman."
)
_READ_AHEAD = 64
_Item = TypeVar("_Item")


def add_files_argument(parser: argparse.ArgumentParser, also: str = "") -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="JSON Lines, a JSON array, CSV, TSV, or text with one message on each line, gzipped "
        f"or not; .xlsx or .parquet; - is standard input{also}",
    )
    parser.add_argument(
        "--format",
        choices=("json", "csv", "text"),
        help="what the files hold, if their names and first lines do not tell; csv includes TSV",
    )
    add_encoding_argument(parser)


def add_encoding_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoding",
        type=_encoding,
        metavar="NAME",
        help="the files' encoding, if it is not UTF-8, UTF-16 or Windows-1252",
    )


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise argparse.ArgumentTypeError(f"{name!r} is not the name of an encoding") from None
    return name


class Inputs:
    """The messages of some files. A bad line is reported, and the rest is kept."""

    def __init__(self, settings: FormatSettings, arguments: argparse.Namespace) -> None:
        self._names: list[str] = arguments.files
        for name in self._names:
            _require_readable(name)
        self._files = MessageFiles(settings, layout=arguments.format, encoding=arguments.encoding)
        self._skipped: Counter[Skip] = Counter()
        self._rejected = 0
        self._unfinished = 0
        self._garbled = False

    async def messages(self) -> AsyncGenerator[tuple[str, Message], None]:
        """Yield each message with its place, as it arrives."""
        async with aclosing(_in_a_thread(self._entries())) as entries:
            async for entry in entries:
                if isinstance(entry, InputError):
                    self._unfinished += 1
                    report(f"factstream: {entry}")
                elif isinstance(entry.content, InputError):
                    self.reject(entry.place, entry.content)
                elif isinstance(entry.content, Skip):
                    self._skipped[entry.content] += 1
                else:
                    yield entry.place, entry.content

    def reject(self, place: str, error: Exception) -> None:
        self._rejected += 1
        self._garbled |= isinstance(error, GarbledText)
        report(f"{place}: {error}")

    def finish(self, summary: str) -> int:
        """Report the summary, and return the exit status."""
        if self._skipped:
            reasons = (f"{n:,} {why.replace('_', ' ')}" for why, n in self._skipped.most_common())
            summary += f" Skipped {self._skipped.total():,}: {', '.join(reasons)}."
        if self._rejected:
            summary += f" Left out {counted(self._rejected, 'line')}."
        if self._unfinished:
            summary += f" Could not read all of {counted(self._unfinished, 'file')}."
        report(f"{summary} {ENCODING_HINT}" if self._garbled else summary)
        return 2 if self._unfinished else 1 if self._rejected else 0

    def _entries(self) -> Iterator[Entry | InputError]:
        for name in self._names:
            try:
                yield from self._files.read(name)
            except InputError as error:
                yield error


def _require_readable(name: str) -> None:
    """A typing error in the last name shows before any work is done."""
    try:
        if name != "-" and not Path(name).is_fifo():  # Opening a pipe would use it up.
            Path(name).open("rb").close()
    except OSError as error:
        raise InputError(f"cannot read {with_shown_urls(name)}: {error.strerror}.") from None


async def _in_a_thread(items: Iterator[_Item]) -> AsyncGenerator[_Item, None]:
    """A daemon thread: asyncio's own would keep the process alive while a pipe is silent."""
    loop = asyncio.get_running_loop()
    ready = asyncio.Queue[tuple[_Item] | Exception | None]()
    room = threading.Semaphore(_READ_AHEAD)
    closed = threading.Event()

    def hand_over(item: tuple[_Item] | Exception | None) -> None:
        room.acquire()
        with suppress(RuntimeError):  # The loop has ended.
            loop.call_soon_threadsafe(ready.put_nowait, item)

    def read() -> None:
        try:
            for item in items:
                hand_over((item,))
                if closed.is_set():
                    return
            hand_over(None)
        except Exception as error:
            hand_over(error)

    threading.Thread(target=read, name="input", daemon=True).start()
    try:
        while (item := await ready.get()) is not None:
            room.release()
            if isinstance(item, Exception):
                raise item
            yield item[0]
    finally:
        closed.set()
        room.release()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
