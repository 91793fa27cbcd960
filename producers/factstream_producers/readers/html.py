"""The text of a post's or a page's HTML, as its reader sees it."""

import re
from collections.abc import Mapping
from xml.etree.ElementTree import Element, TreeBuilder

from lxml import etree

from factstream_producers.errors import LimitExceeded
from factstream_producers.limits import MAX_DEPTH, MAX_HTML_CHARACTERS, require_within

_PARAGRAPHS = {
    *("p", "div", "section", "article", "main", "aside", "header", "footer", "blockquote", "pre"),
    *("ul", "ol", "dt", "dd", "hr", "table", "tr", "caption", "figcaption", "summary", "address"),
    *(f"h{level}" for level in range(1, 7)),
}
_NOT_PROSE = {"head", "script", "style", "noscript", "template", "svg", "nav", "button", "select"}
# Struck-out text is what the author no longer says.
_STRUCK_OUT = {"del", "s", "strike"}
_SPACES = re.compile(r"[ \t\r\n\f]+")
_PIECE = 4096


def html_to_text(html: str) -> str:
    """Read a post, in time that is linear in its length. Raises LimitExceeded."""
    require_within("the HTML", len(html), MAX_HTML_CHARACTERS, "characters")
    return text_of(parse_html(html, MAX_DEPTH))


def parse_html(html: str, max_depth: int) -> Element:
    parser = etree.HTMLParser(target=_Tree(max_depth), huge_tree=True)
    # The parser's time grows with depth times length. In pieces, it is stopped as it gets deep.
    for start in range(0, len(html) or 1, _PIECE):
        parser.feed(html[start : start + _PIECE] or " ")
    root: Element = parser.close()
    return root


class _Tree:
    """Builds Python's own tree, since lxml's takes quadratic time on a tag's attributes."""

    def __init__(self, max_depth: int) -> None:
        self._max_depth = max_depth
        self._depth = 0
        self._builder = TreeBuilder()
        self._root = self._builder.start("document", {})  # Text can follow </html>.
        self.data = self._builder.data

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        if self._depth > self._max_depth:
            raise LimitExceeded(f"the HTML is nested more than {self._max_depth:,} levels deep")
        self._builder.start(tag, dict(attributes))

    def end(self, tag: str) -> None:
        self._depth -= 1
        self._builder.end(tag)

    def close(self) -> Element:
        self._builder.end("document")
        return self._root


def text_of(root: Element) -> str:
    """Paragraphs and table rows end in an empty line, and the lines of a quotation start with >."""
    rows: dict[Element, str] = {}
    for table in reversed(list(root.iter("table"))):  # Inner ones first.
        rows |= _spelled_out(table, rows)
    return _text(root, rows)


def _text(root: Element, rows: Mapping[Element, str]) -> str:
    writer = _Writer()
    to_visit = [(root, False)]
    while to_visit:
        element, is_end = to_visit.pop()
        if is_end:
            writer.end(element.tag)
            writer.write("" if element is root else element.tail or "")
            continue
        writer.start(element.tag)
        to_visit.append((element, True))
        if element in rows:
            writer.write(rows[element])
        elif not _is_left_out(element):
            writer.write("^" * (element.tag == "sup") + (element.text or ""))  # 10^6 is not 106.
            to_visit += ((child, False) for child in reversed(element))
    return "".join(writer.pieces).strip()


def _is_left_out(element: Element) -> bool:
    tag = element.tag
    is_footnote = tag == "sup" and "reference" in element.get("class", "").split()
    return tag in _NOT_PROSE or tag in _STRUCK_OUT or "hidden" in element.attrib or is_footnote


def _spelled_out(table: Element, inner_rows: Mapping[Element, str]) -> dict[Element, str]:
    """Give each cell its column's heading, so that a row can be quoted by itself."""
    rows = {}
    headings: list[str] = []
    groups = [table, *(child for child in table if child.tag != "table")]
    for row in (row for group in groups for row in _shown(group, "tr")):
        cells = _shown(row, "td", "th")
        texts = [" ".join(_text(cell, inner_rows).split()) for cell in cells]
        if len(cells) > 1 and all(cell.tag == "th" for cell in cells) and not headings:
            headings, texts = texts, []
        elif len(texts) == len(headings):
            pairs = zip(headings, texts, strict=True)
            texts = [f"{name[:200]}: {text}" if name and text else text for name, text in pairs]
        elif len(cells) == 2 and cells[0].tag == "th":
            texts = [": ".join(texts)]
        rows[row] = "; ".join(filter(None, texts))
    return rows


def _shown(parent: Element, *tags: str) -> list[Element]:
    return [child for child in parent if child.tag in tags and not _is_left_out(child)]


class _Writer:
    """Folds white space as a browser does."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self._open = {"pre": 0, "blockquote": 0}
        self._breaks = 0  # Line ends that are due before the next word.
        self._space = False

    def start(self, tag: str) -> None:
        self._breaks += tag == "br"
        self._separate(tag, 1)

    def end(self, tag: str) -> None:
        self._separate(tag, -1)

    def write(self, text: str) -> None:
        text = text if self._open["pre"] else _SPACES.sub(" ", text)
        if words := text.strip(" "):
            if self._breaks or not self.pieces:
                self.pieces.append("\n" * self._breaks + "> " * (self._open["blockquote"] > 0))
            elif self._space or text.startswith(" "):
                self.pieces.append(" ")
            self.pieces.append(words)
            self._breaks = 0
        self._space = text.endswith(" ") if text else self._space

    def _separate(self, tag: str, step: int) -> None:
        if tag in self._open:
            self._open[tag] += step
        self._breaks = max(self._breaks, 2 if tag in _PARAGRAPHS else int(tag == "li"))
        self._space |= tag in ("td", "th")
