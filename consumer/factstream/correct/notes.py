"""The note that stands in for a correction: what the cited source itself says."""

from collections.abc import Sequence

from factstream.correct.steps import CorrectSteps, VoiceJudge
from factstream.evidence.protocols import Evidence, Reranker
from factstream.language.en.overlap import names_subject
from factstream.language.en.references import has_unnamed_subject
from factstream.language.layout import is_field, is_record
from factstream.language.markup import find_spans
from factstream.verify.premises import MIN_RELEVANCE_TO_CITE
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
    prose = []
    for citation in citations:
        whole = (hit.text for hit in hits if hit.id == citation.id and citation.quote in hit.text)
        text = next(whole, citation.quote)
        if not (is_record(text) or is_field(citation.quote)):
            prose.append(citation)
            for excerpt in await _excerpts(claim, text, citation.title, steps.voice):
                sources.setdefault(excerpt, citation)
    pairs = [(claim, f"{source.title} {excerpt}".strip()) for excerpt, source in sources.items()]
    ranked = sorted(zip(await steps.reranker.relevance(pairs), sources, strict=True), reverse=True)
    # The NLI model often takes a sentence on another matter for a contradiction.
    for excerpt in [e for score, e in ranked if score >= MIN_RELEVANCE_TO_CITE][:_SENTENCES_READ]:
        [contradiction] = await steps.opposition.contradiction([(excerpt, claim)])
        if contradiction >= _MIN_CONTRADICTION:
            return _note(excerpt, sources[excerpt])
    return await _closest_quote(claim, prose, steps.reranker)


async def _closest_quote(
    claim: str, citations: Sequence[Citation], reranker: Reranker
) -> Note | None:
    """Some refute only as a whole: a question and its "No.", or a table's header and row."""
    own = [citation.quote for citation in citations if citation.id == citations[0].id]
    # Sentences from far apart would read as if the source had said them in one breath.
    is_table = any(kind.startswith("table") for _, kind in find_spans("\n".join(own)))
    quotes = [q for q in (["\n".join(own)] if is_table else own) if len(q) <= _MAX_CHARACTERS]
    scores = await reranker.relevance([(claim, quote) for quote in quotes])
    return _note(max(zip(scores, quotes, strict=True))[1], citations[0]) if quotes else None


async def _excerpts(claim: str, text: str, title: str, voice: VoiceJudge) -> list[str]:
    """Return what the text states in its own voice, each in words that can be read alone."""
    spans = [span for span, kind in find_spans(text) if not kind.startswith("table")]
    reported = await voice.reported([span.of(text) for span in spans])
    excerpts = []
    for place, span in enumerate(spans):
        sentence = span.of(text)
        is_statement = len(sentence.split()) >= _LEAST_WORDS and not sentence.endswith("?")
        if is_statement and not (reported[place] or is_record(sentence)):
            # A "she" or an "it" needs the sentence before, unless the title says who is meant.
            before = spans[max(place - 1, 0)]
            leans = has_unnamed_subject(sentence) and names_subject(claim, before.of(text))
            is_joined = leans and not names_subject(claim, title)
            excerpts.append(text[before.start : span.end] if is_joined else sentence)
    return [excerpt for excerpt in excerpts if len(excerpt) <= _MAX_CHARACTERS]


def _note(text: str, source: Citation) -> Note:
    return Note(text=text, title=source.title, url=web_link(source.url), date=source.date)
