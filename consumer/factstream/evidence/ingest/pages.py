"""Reads the prose of a Markdown or HTML page, with its title, address and date."""

import re
from dataclasses import dataclass

import yaml
from markdown_it import MarkdownIt

from factstream_producers.readers.framing import refuse_markup
from factstream_producers.readers.html import parse_html, text_of

_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(\w[\w -]*:.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|$)", re.S)
_MAX_DEPTH = 1000
_DATE = "//meta[@property='article:published_time' or @name='date']/@content"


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


def read_plain_text(source: str) -> Page:
    """Raise InputError if it is markup."""
    refuse_markup(source)
    return Page(source)


def read_html(source: str) -> Page:
    """Raise InputError if it is nested too deeply."""
    page = parse_html(source, _MAX_DEPTH)
    title = _squeezed(page.xpath("string(//head/title)") or page.xpath("string(//h1)"))
    url = page.xpath("string(//link[@rel='canonical']/@href)")
    for footer in page.xpath("//body/footer"):
        footer.set("hidden", "")
    # A passage is made of plain paragraphs: it has no list, quotation mark or line break.
    for block in page.iter("li", "blockquote"):
        block.tag = "p"
    paragraphs = filter(None, map(_squeezed, text_of(page).split("\n\n")))
    return Page("\n\n".join(paragraphs), title, str(url), str(page.xpath(f"string({_DATE})")))


def _squeezed(text: str) -> str:
    return " ".join(text.split())
