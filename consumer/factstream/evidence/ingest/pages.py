"""Reads the prose of a Markdown or HTML page, with its title, address and date."""

import re
import warnings
from dataclasses import dataclass

import yaml
from bs4 import BeautifulSoup, Tag, UnusualUsageWarning
from markdown_it import MarkdownIt

_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(\w[\w -]*:.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|$)", re.S)

# Struck-out text is what a page no longer says.
_NOT_PROSE = (
    "head, script, style, noscript, template, svg, nav, button, select, del, s, strike, [hidden], "
    "body > footer, sup.reference"
)
_BLOCKS = (
    "p, div, section, article, main, aside, header, footer, blockquote, pre, li, dt, dd, tr, "
    "h1, h2, h3, h4, h5, h6, hr, table, caption, figcaption, summary, address"
)
_BREAK = "\0"  # Parsed HTML cannot hold it.


@dataclass(frozen=True)
class Page:
    text: str
    title: str = ""
    url: str = ""
    date: str = ""


def read_markdown(source: str) -> Page:
    """Raise ValueError if its front matter is not YAML."""
    fields: dict[str, object] = {}
    if front := _FRONT_MATTER.match(source):
        try:
            # This loader builds only strings, lists and tables.
            fields = dict(yaml.load(front[1], yaml.BaseLoader))
        except (yaml.YAMLError, ValueError):
            raise ValueError("its front matter is not valid YAML") from None
        source = source[front.end() :]
    given = {name: value for name, value in fields.items() if isinstance(value, str)}
    page = read_html(_MARKDOWN.render(source))
    return Page(
        page.text, given.get("title", page.title), given.get("url", ""), given.get("date", "")
    )


def read_html(source: str) -> Page:
    with warnings.catch_warnings(action="ignore", category=UnusualUsageWarning):
        page = BeautifulSoup(source, "lxml")
    heading = page.select_one("head > title") or page.select_one("h1")
    title = _squeezed(heading.get_text()) if heading else ""
    url = _attribute(page, "link[rel=canonical]", "href")
    date = _attribute(page, 'meta[property="article:published_time"], meta[name=date]', "content")

    for element in page.select(_NOT_PROSE):
        element.extract()
    for element in page.select("br"):
        element.replace_with(" ")
    for element in page.select("sup"):
        element.insert(0, "^")  # Or ten to the sixth would read as 106.
    for element in page.select(_BLOCKS):
        element.insert(0, _BREAK)
        element.append(_BREAK)
    for table in reversed(page.select("table")):
        _spell_out(table)
    paragraphs = map(_squeezed, page.get_text().split(_BREAK))
    return Page("\n\n".join(filter(None, paragraphs)), title, url, date)


def _spell_out(table: Tag) -> None:
    """Give each cell its column's heading, so that a row can be quoted by itself."""
    headings: list[str] = []
    for row in table.select(":scope > tr, :scope > * > tr"):
        cells = row.select(":scope > td, :scope > th")
        texts = [_squeezed(cell.get_text().replace(_BREAK, " ")) for cell in cells]
        if len(cells) > 1 and all(cell.name == "th" for cell in cells) and not headings:
            headings = texts
            row.clear()
            continue
        if len(texts) == len(headings):
            pairs = zip(headings, texts, strict=True)
            texts = [f"{name}: {text}" if name and text else text for name, text in pairs]
        elif len(cells) == 2 and cells[0].name == "th":
            texts = [": ".join(texts)]
        row.string = _BREAK + "; ".join(filter(None, texts)) + _BREAK


def _attribute(page: BeautifulSoup, selector: str, name: str) -> str:
    element = page.select_one(selector)
    return str(element.get(name, "")) if element else ""


def _squeezed(text: str) -> str:
    return " ".join(text.split())
