"""The text of a post's HTML, in time that is linear in its length."""

import re

from lxml import etree

from factstream_producers.limits import MAX_DEPTH, MAX_HTML_CHARACTERS, require_within, too_deep

_PARAGRAPHS = {"p", "div", "blockquote", "pre", "ul", "ol", "table", "hr"} | {
    f"h{level}" for level in range(1, 7)
}
_LINES = {"li", "tr"}
# Struck-out text is what the author no longer says.
_UNSAID = {"head", "script", "style", "template", "del", "s", "strike"}
_SPACES = re.compile(r"[ \t\r\n\f]+")
_PIECE = 4096


def html_to_text(html: str) -> str:
    require_within("the HTML", len(html), MAX_HTML_CHARACTERS, "characters")
    parser = etree.HTMLParser(target=_Text())
    # The parser's time grows with depth times length. In pieces, it is stopped as it gets deep.
    for start in range(0, len(html) or 1, _PIECE):
        parser.feed(html[start : start + _PIECE] or " ")
    return str(parser.close())


class _Text:
    def __init__(self) -> None:
        self._open: list[str] = []
        self._pieces: list[str] = []
        self._breaks = 0  # Line ends that are due before the next word.
        self._space = False

    def start(self, tag: str, _attributes: object) -> None:
        self._open.append(tag)
        if len(self._open) > MAX_DEPTH:
            raise too_deep("the HTML")
        if tag == "br":
            self._breaks += 1
        elif tag == "sup":
            self.data("^")  # Or ten to the sixth would read as 106.
        self._separate(tag)

    def end(self, tag: str) -> None:
        del self._open[-1:]
        self._separate(tag)

    def data(self, text: str) -> None:
        if not _UNSAID.isdisjoint(self._open):
            return
        text = text if "pre" in self._open else _SPACES.sub(" ", text)
        if words := text.strip(" "):
            if self._breaks or not self._pieces:
                self._pieces.append("\n" * self._breaks + "> " * ("blockquote" in self._open))
            elif self._space or text.startswith(" "):
                self._pieces.append(" ")
            self._pieces.append(words)
            self._breaks = 0
        self._space = text.endswith(" ")

    def close(self) -> str:
        return "".join(self._pieces).strip()

    def _separate(self, tag: str) -> None:
        self._breaks = max(self._breaks, 2 if tag in _PARAGRAPHS else int(tag in _LINES))
        self._space |= tag in ("td", "th")
