"""Cuts the reader's Markdown into chunks of what the page says in its own voice."""

from itertools import groupby

import regex
from markdown_it import MarkdownIt
from markdown_it.token import Token

from factstream.evidence.passages import split_passages
from factstream.evidence.web.snippets import is_whole, visible
from factstream.language.en import denials, webtext

MAX_PAGE_CHARACTERS = 200_000
_CHUNK_CHARACTERS = 1000
_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_LISTS = ("bullet_list_open", "ordered_list_open")
_LABELLED = regex.compile(r"[\w ]{1,20}:")


def chunks_of(markdown: str) -> tuple[str, ...]:
    """Blocks. A chunk is neighbouring paragraphs as a visitor reads them, less footnote marks."""
    if len(markdown) > MAX_PAGE_CHARACTERS:
        markdown = markdown[:MAX_PAGE_CHARACTERS].rpartition("\n")[0]
    chunks: list[str] = []
    for kept, paragraphs in groupby(_paragraphs(markdown), bool):
        if kept:
            chunks += _split("\n\n".join(paragraphs))
    return tuple(chunks)


def _split(text: str) -> list[str]:
    starts: list[int] = []
    for span in split_passages(text, _CHUNK_CHARACTERS):
        # "That is false." stays with the sentence that it takes back.
        if not starts or not denials.denies_previous(span.of(text).partition("\n")[0]):
            starts.append(span.start)
    ends = [*starts[1:], len(text)]
    return [text[start:end].strip() for start, end in zip(starts, ends, strict=True)]


def _paragraphs(markdown: str) -> list[str]:
    """Return each block's words, or "" for menus, headings, tables, code and others' words."""
    paragraphs = [""]
    inside: list[str] = []
    lead_in = ""
    for token in _MARKDOWN.parse(markdown):
        if token.nesting > 0:
            inside.append(token.type)
        elif token.nesting < 0:
            inside.pop()
        elif token.type != "inline":
            paragraphs.append("")
        elif text := _wording(token):
            if inside[-1] == "heading_open" and webtext.heads_comments(text):
                break
            listed = inside[0] in _LISTS
            disowned = webtext.labels_a_claim(lead_in) or (
                listed and denials.announces_falsehoods(lead_in)
            )
            is_prose = inside[-1] == "paragraph_open" and "blockquote_open" not in inside
            is_own = is_prose and is_whole(text) and not disowned
            if denials.denies_previous(text) and (not is_own or _LABELLED.match(text)):
                # A bare "False" may rate what stands before it or after it, so neither is used.
                paragraphs[-1], is_own = "", False
            paragraphs.append(text if is_own else "")
            lead_in = lead_in if listed else text
    return paragraphs


def _wording(inline: Token) -> str:
    words = []
    struck = False
    for token in inline.children or []:
        if token.tag == "s":
            struck = token.nesting > 0
        elif token.type.endswith("break") or token.content.startswith("<br"):
            words.append(" ")
        elif token.content == "<sup>":
            words.append("^")  # Or ten to the sixth would read as 106.
        elif token.type in ("text", "code_inline") and not struck:
            words.append(token.content)
    return visible(webtext.without_note_marks("".join(words).replace("^[", "[")))
