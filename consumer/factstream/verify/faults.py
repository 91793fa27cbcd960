"""The few words that make a sentence false or ungrounded, and where the author wrote them."""

from collections.abc import Iterable

from factstream.language.edits import locate
from factstream.language.en.words import Token, stems, tokenize
from factstream.language.spans import Span
from factstream.verify.steps import Fault, Finding
from factstream_schemas import Citation, Label, LabelledSpan

# "Bank of the West" is one fault, not two.
_MOST_WORDS_BETWEEN = 2


def spans_at_fault(finding: Finding, claim: str | None, text: str, at: Span) -> list[LabelledSpan]:
    """Return the whole sentence `at` that place if no fewer of its own words are to blame."""
    if finding.label not in (Label.REFUTED, Label.NOT_ENOUGH_INFO):
        return []
    source = at.of(text)
    faults = finding.faults or lacking(claim or source, finding)
    found = [span for fault in faults for span in locate(fault.span, fault.statement, source)]
    return [
        LabelledSpan(start=at.start + start, end=at.start + end, label=finding.label)
        for start, end in _joined(found, source) or [Span(0, len(source))]
    ]


def lacking(statement: str, finding: Finding) -> tuple[Fault, ...]:
    """For a verifier that names no words: those that the passages which it cites do not have."""
    known = cited_stems(finding.citations)
    words = (word for word in tokenize(statement) if word.is_content or word.is_negation)
    return blamed(statement, (w for w in words if known and not stems(w.text) <= known))


def cited_stems(citations: Iterable[Citation]) -> set[str]:
    return stems(" ".join(f"{citation.title} {citation.quote}" for citation in citations))


def blamed(statement: str, words: Iterable[Token]) -> tuple[Fault, ...]:
    return tuple(Fault(statement, Span(word.start, word.end)) for word in words)


def _joined(spans: Iterable[Span], source: str) -> list[Span]:
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and _is_filler(source[joined[-1].end : span.start]):
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, span.end))
        else:
            joined.append(span)
    return joined


def _is_filler(gap: str) -> bool:
    words = [token for token in tokenize(gap) if token.is_word]
    return len(words) <= _MOST_WORDS_BETWEEN and not any(word.is_content for word in words)
