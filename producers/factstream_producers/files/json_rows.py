"""Reads JSON values one at a time: from lines, from an array, or as jq prints them."""

import re
from collections.abc import Iterator

from factstream_producers.errors import InputError
from factstream_producers.files.lines import Row, RowBuffer, TextFile
from factstream_producers.limits import MAX_DEPTH
from factstream_producers.readers.json_values import parse_json

_OUTSIDE_STRING = re.compile(r'["\[\]{},]|[^\s\ufeff\x1a"\[\]{},][^"\[\]{},\n]*')
_INSIDE_STRING = re.compile(r'["\\\n]')
_LINE_IN_ERROR = re.compile(r" at (?:line (\d+) )?column \d+")


def json_lines(file: TextFile) -> Iterator[Row]:
    for row in file.lines():
        if isinstance(row.value, InputError):
            yield row
        elif text := row.value.strip():
            yield _parsed(row.line, text)


def json_values(file: TextFile) -> Iterator[Row]:
    """Yield each value, or each item of those that are arrays. A broken one spoils only itself."""
    splitter = _Splitter()
    for piece in file.pieces():
        for line, item in splitter.feed(piece):
            yield _parsed(line, file.problem(text := item.text()) or text)
    if splitter.item is not None:
        yield _parsed(splitter.item_line, file.problem(text := splitter.item.text()) or text)
    elif splitter.in_array:
        yield Row(splitter.line, InputError("not valid JSON: the array is cut short"))


def _parsed(line: int, text: str | InputError) -> Row:
    if isinstance(text, InputError):
        return Row(line, text)
    try:
        return Row(line, parse_json(text))
    except InputError as error:
        if (found := _LINE_IN_ERROR.search(str(error))) and found[1]:
            cause = _LINE_IN_ERROR.sub(f" at line {line + int(found[1]) - 1}", str(error))
            return Row(line, InputError(cause))
        return Row(line, error)


class _Splitter:
    """Finds where values start and end. Parsers that stream cannot go on after a broken one."""

    def __init__(self) -> None:
        self.line = 1
        self.in_array = False
        self.item: RowBuffer | None = None
        self.item_line = 1
        self._depth = 0
        self._openers: dict[int, str] = {}
        self._in_string = False
        self._escaped = False
        self._at_line_start = True
        self._expects_value = False

    def feed(self, piece: str) -> Iterator[tuple[int, RowBuffer]]:
        """`piece` has no line feed but at its end."""
        if self.item and self._at_line_start and piece[0] == "{" and not self._expects_value:
            yield self._take("")  # It was cut short, and the next one starts here.
        start = 0
        for position, token in self._tokens(piece):
            in_list = self._openers.get(self._depth) == "["
            self._expects_value = token.rstrip().endswith(("[", ":")) or (token == "," and in_list)
            if self._depth == 0 and token in ",]":
                if self.item:
                    yield self._take(piece[start:position])
                self.in_array &= token == ","
                continue
            if self.item is None:
                if token == "[" and not self.in_array:
                    self.in_array = True
                    continue
                self.item, self.item_line, start = RowBuffer(), self.line, position
            if token in "[{":
                self._depth += 1
                self._openers[min(self._depth, MAX_DEPTH)] = token
            elif token in "]}":
                self._depth -= 1
                if self._depth <= 0:
                    yield self._take(piece[start : position + 1])
        self._at_line_start = piece.endswith("\n")
        if self.item:
            self.item.add(piece[start:])
            if self._at_line_start and self._depth == 0:
                yield self._take("")
        self.line += self._at_line_start

    def _take(self, last: str) -> tuple[int, RowBuffer]:
        item, self.item, self._depth = self.item or RowBuffer(), None, 0
        item.add(last)
        return self.item_line, item

    def _tokens(self, piece: str) -> Iterator[tuple[int, str]]:
        """Yield the punctuation and bare words. A string is only its opening quote."""
        position, self._escaped = int(self._escaped), False
        while found := (_INSIDE_STRING if self._in_string else _OUTSIDE_STRING).search(
            piece, position
        ):
            position = found.end()
            if not self._in_string:
                self._in_string = found[0] == '"'
                yield found.start(), found[0]
            elif found[0] != "\\":
                self._in_string = False
            elif not piece.startswith("\n", position):
                position += 1
                self._escaped = position > len(piece)
