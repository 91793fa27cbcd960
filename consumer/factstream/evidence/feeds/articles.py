"""Turns what was downloaded into documents and fact-checks. Its calls block."""

import logging
import warnings
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from w3lib.encoding import html_to_unicode

from factstream.evidence.feeds.errors import Failed, Unreadable
from factstream.evidence.feeds.fetcher import Download
from factstream.evidence.feeds.listings import Entry
from factstream.evidence.ingest.claim_review import fact_checks_in_html
from factstream.evidence.ingest.corpus import Corpus, read_corpus
from factstream.evidence.ingest.fact_checks import fact_check_id
from factstream.evidence.ingest.pages import Page, parse_page, read_html
from factstream.evidence.protocols import Document, FactCheck
from factstream.language.en import webtext
from factstream_producers.errors import InputError
from factstream_producers.limits import require_within
from factstream_schemas import Passage

# It warns that it cannot use SOCKS, though it downloads nothing here.
with warnings.catch_warnings(action="ignore"):
    import trafilatura

# They log a page's address and words.
for _name in ("trafilatura", "htmldate"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)

_MAX_ELEMENTS, _MAX_ATTRIBUTES = 100_000, 500
_MAX_NOTICE_CHARACTERS = 500
_FILE_NAME = "download"
_FILE_KINDS = {
    "application/pdf": ".pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "text/plain": ".txt",
    "text/markdown": ".md",
}
_HTML_TYPES = ("text/html", "application/xhtml+xml", "")
# A block quote is someone else's words, such as an embedded post. A raised link is a footnote.
_NOT_THE_AUTHORS = "//blockquote | //del | //s | //noscript | //*[@hidden] | //sup[a] | //nav"
# Its wider search would take any date on the page, such as a copyright's.
_STATED_DATE = {"extensive_search": False, "original_date": True}


def read_article(
    download: Download, entry: Entry, document_id: str, url: str
) -> tuple[list[Document], list[str]]:
    """Return what it holds, and why any part was left out. Raises Unreadable or Failed."""
    media_type = download.content_type.partition(";")[0].strip().lower()
    kind = ".pdf" if download.body.startswith(b"%PDF-") else _FILE_KINDS.get(media_type)
    if kind:
        body = _decoded(download).encode() if kind in (".txt", ".md") else download.body
        page, problems = _file_page(body, kind)
        return [_passage(page, entry, document_id, url)], problems
    if media_type not in _HTML_TYPES:
        raise Unreadable(f"it is no article, but {media_type[:80]}")
    html = _decoded(download)
    try:
        _require_ordinary(html)
        found = fact_checks_in_html(html, url)
    except InputError as error:
        raise Unreadable(str(error)) from None
    if not found:
        return [_passage(_main_text(html, url), entry, document_id, url)], []
    corpus = Corpus()
    for place, check in found:
        try:
            if isinstance(check, Exception):
                raise check
            corpus.add(replace(check, date=check.date or entry.date), place, Path())
        except ValueError as error:
            corpus.problems.append(f"{place}: {error}")
    if not corpus.documents:
        raise Unreadable(corpus.problems[0])
    return corpus.documents, corpus.problems


def read_entry(entry: Entry, document_id: str) -> Passage:
    """Read an entry that links to nothing. Raises Unreadable."""
    try:
        return _passage(read_html(entry.html), entry, document_id, None)
    except InputError as error:
        raise Unreadable(str(error)) from None


def read_fact_checks(download: Download) -> tuple[list[FactCheck], list[str]]:
    """Read a ClaimReview feed, or other JSON that holds fact-checks. Raises Failed."""
    corpus, problems = _read_as_file(download.body, ".json")
    # A site must not choose ids, or it could replace other sources' documents.
    checks = [
        replace(check, id=fact_check_id(replace(check, id="")))
        for check in corpus.documents
        if isinstance(check, FactCheck)
    ]
    if not checks:
        raise Failed("; ".join(["its JSON holds no fact-checks", *problems[:1]]))
    return checks, problems


def _decoded(download: Download) -> str:
    """Read it as a browser does."""
    return html_to_unicode(download.content_type, download.body)[1]


def _read_as_file(body: bytes, kind: str) -> tuple[Corpus, list[str]]:
    with TemporaryDirectory(prefix="factstream-") as folder:
        file = Path(folder, _FILE_NAME + kind)
        file.write_bytes(body)
        corpus = read_corpus([file])
    causes = (cause.removeprefix(str(file)) for cause in (*corpus.problems, *corpus.notes))
    return corpus, [cause.lstrip(",: ") for cause in causes]


def _file_page(body: bytes, kind: str) -> tuple[Page, list[str]]:
    corpus, problems = _read_as_file(body, kind)
    if not corpus.documents:
        raise Unreadable(problems[0])
    first = corpus.documents[0]
    title = "" if first.title == _FILE_NAME else first.title
    return Page(first.text, title, "", first.date or ""), problems


def _require_ordinary(html: str) -> None:
    """Refuse, in linear time, the markup on which the extractor could spend hours."""
    attributes = [len(element.attrib) for element in parse_page(html).iter()]
    require_within("the page", len(attributes), _MAX_ELEMENTS, "elements")
    require_within("a tag", max(attributes), _MAX_ATTRIBUTES, "attributes")


def _main_text(html: str, url: str) -> Page:
    article = trafilatura.extract_with_metadata(
        html,
        url,
        output_format="html",
        include_formatting=True,
        include_comments=False,
        prune_xpath=_NOT_THE_AUTHORS,
        date_extraction_params=dict(_STATED_DATE),
    )
    if article is None:
        return Page("")
    text, title = read_html(article.text or "").text, article.title or ""
    if len(text) <= _MAX_NOTICE_CHARACTERS and webtext.heads_an_error(title):
        raise Failed("it answered with an error page")
    claims = _labelled_claims(html)
    text = "\n\n".join(paragraph for paragraph in text.split("\n\n") if paragraph not in claims)
    return Page(text, title, url, article.date or "")


def _labelled_claims(html: str) -> set[str]:
    """A fact-check with no markup still puts the false claim under "Claim", or after "Myth:"."""
    return {
        paragraph
        for before, paragraph in pairwise(["", *read_html(html).text.split("\n\n")])
        if webtext.labels_a_claim(before) or webtext.labels_a_claim(paragraph.split(":")[0])
    }


def _passage(page: Page, entry: Entry, document_id: str, url: str | None) -> Passage:
    if not page.text.strip():
        raise Unreadable("it has no text")
    title = " ".join((page.title or entry.title).split())
    return Passage(
        id=document_id, title=title, text=page.text, url=url, date=page.date or entry.date
    )
