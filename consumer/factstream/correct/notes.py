"""The note that stands in for a correction: what the cited source itself says."""

from collections.abc import Sequence

from factstream.correct.steps import CorrectSteps
from factstream.evidence.protocols import Evidence
from factstream.language.layout import is_record
from factstream.language.markup import find_spans
from factstream_schemas import Citation, FactCheckMatch, Note
from factstream_schemas.results import web_link

_MAX_CHARACTERS = 400
_SEARCH_DEPTH, _SENTENCES_READ = 10, 4
_LEAST_WORDS = 4
_MIN_CONTRADICTION = 0.7


def from_fact_check(match: FactCheckMatch) -> Note:
    return Note(text=match.describe(), title=match.title, url=match.link, date=match.date)


async def from_evidence(
    claim: str, citations: Sequence[Citation], evidence: Evidence, steps: CorrectSteps
) -> Note | None:
    """Quote one sentence that contradicts the claim by itself, so never the rumour it debunks."""
    hits = await evidence.search(claim, _SEARCH_DEPTH) if citations else []
    sources: dict[str, Citation] = {}
    for citation in citations:
        whole = (hit.text for hit in hits if hit.id == citation.id and citation.quote in hit.text)
        for sentence in _statements(next(whole, citation.quote)):
            sources.setdefault(sentence, citation)
    scores = await steps.reranker.relevance([(claim, sentence) for sentence in sources])
    for _, sentence in sorted(zip(scores, sources, strict=True), reverse=True)[:_SENTENCES_READ]:
        [contradiction] = await steps.opposition.contradiction([(sentence, claim)])
        if contradiction >= _MIN_CONTRADICTION:
            return _note(sentence, sources[sentence])
    # Some refute only as a whole: a question and its "No.", or a table's header and row.
    quote = " ".join(c.quote for c in citations if c.id == citations[0].id)
    is_readable = 0 < len(quote) <= _MAX_CHARACTERS and not is_record(quote)
    return _note(quote, citations[0]) if is_readable else None


def _statements(text: str) -> list[str]:
    sentences = (span.of(text) for span, kind in find_spans(text) if not kind.startswith("table"))
    return [
        sentence
        for sentence in sentences
        if len(sentence.split()) >= _LEAST_WORDS and len(sentence) <= _MAX_CHARACTERS
        if not (sentence.endswith("?") or is_record(sentence))
    ]


def _note(text: str, source: Citation) -> Note:
    return Note(text=text, title=source.title, url=web_link(source.url), date=source.date)
