"""The FILE arguments that `check` and `produce` share."""

import argparse
from collections.abc import Iterable

from factstream.cli.terminal import report
from factstream_producers import InputError
from factstream_producers.files import read_file
from factstream_schemas import Message


def add_files_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="JSON Lines of messages, or text with one message on each line; - is standard input",
    )


class Inputs:
    """The messages of some files. A bad line is reported, and the rest is kept."""

    def __init__(self, files: Iterable[str]) -> None:
        self.messages: list[tuple[str, Message]] = []
        self.rejected = 0
        for file in files:
            for row in read_file(file):
                if isinstance(row.content, InputError):
                    self.reject(row.place, row.content)
                else:
                    self.messages.append((row.place, row.content))

    def reject(self, place: str, error: Exception) -> None:
        self.rejected += 1
        report(f"{place}: {error}")

    def finish(self, summary: str) -> int:
        """Report the summary, and return the exit status."""
        report(summary + (f" Left out {counted(self.rejected, 'line')}." if self.rejected else ""))
        return 1 if self.rejected else 0


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
